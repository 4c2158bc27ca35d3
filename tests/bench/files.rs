//! Knowing the files of a large repository, beside `git status`.

use crate::measure::{median, row};
use crate::support::{MOONFLOW, Sandbox};

const READERS: &str = "return parallel(Array.from({ length: 20 }, (_, n) => async () =>
    agent(`${await readFile(`0/0/${n}`)} [[quiet]]`, { tools: ['read'] })))";
const EDITS: &str = "for (let n = 0; n < args.n; n++) {
      await writeFile('0/0/0', `${runId} ${n}`);
      await bash('env true');
    }
    return 1";

fn repository(folders: u32) -> Sandbox {
    let sandbox = Sandbox::new();
    for folder in 0..folders {
        for file in 0..100 {
            let name = format!("{}/{}/{file}", folder / 30, folder % 30);
            sandbox.write(&name, name.repeat(20));
        }
    }
    sandbox.workflow("read", READERS);
    sandbox.workflow("edit", EDITS);
    sandbox.workflow("none", "return 1");
    sandbox.git(&["init", "--quiet"]);
    sandbox.git(&["config", "gc.auto", "0"]);
    sandbox.commit_all();
    sandbox.git(&["repack", "-adq"]);
    sandbox
}

/// What the size adds is the difference from the same run among 100 files.
pub fn files() {
    let (small, large) = (repository(1), repository(1000));
    let status = median(&large, 9, "git", &["status", "--porcelain"]);
    let added = |arguments: &[&str]| {
        let [small, large] = [&small, &large].map(|it| median(it, 5, MOONFLOW, arguments).wall_ms);
        large - small
    };
    let edits = |count: u32| added(&["run", "edit", &format!(r#"{{"n": {count}}}"#)]);
    for (work, added_ms, most) in [
        ("a run that touches no file", added(&["run", "none"]), 0.1),
        ("a run of 20 read-only agents", added(&["run", "read"]), 3.0),
        ("an edit and a command", (edits(11) - edits(1)) / 10.0, 1.5),
    ] {
        let times = added_ms / status.wall_ms;
        row(
            format!("100,000 files: {work}"),
            format!("{added_ms:.0} ms more, {times:.2} times"),
            format!("`git status`: {status}"),
            &format!("{most} times"),
            times <= most,
        );
    }
    large.commit_all();
    let before = stored_bytes(&large);
    large.moonflow(&["run", "read"]).exits(0);
    let kept = stored_bytes(&large) - before;
    row("100,000 files: copied by a read-only run", format!("{kept} bytes"), "", "none", kept == 0);
}

fn stored_bytes(sandbox: &Sandbox) -> u64 {
    let mut walk = ignore::WalkBuilder::new(sandbox.project().state_dir);
    let entries = walk.standard_filters(false).build().flatten();
    let packs = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with("pack-"));
    packs.map(|pack| pack.metadata().unwrap().len()).sum()
}
