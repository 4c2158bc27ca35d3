//! The manual's page of primitives is made from their table.

use moonflow_graphs::primitives::reference_page;

#[test]
fn the_reference_page_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/primitives.md");
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        std::fs::write(path, reference_page()).unwrap();
    }
    let page = std::fs::read_to_string(path).unwrap();
    assert!(page == reference_page(), "docs/primitives.md is stale; its head says how to renew it");
}
