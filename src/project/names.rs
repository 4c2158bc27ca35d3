//! Names that are safe in a path.

use crate::model::format::iso_time;

const MAX_SLUG: usize = 80;

/// The lower-cased name, with each stretch outside `[a-z0-9._-]` as one `-`. Never empty.
pub fn slug(name: &str) -> String {
    let name = name.to_lowercase();
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c));
    let mut slug = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    slug.truncate(MAX_SLUG);
    if slug.trim_matches('.').is_empty() { "workflow".to_owned() } else { slug }
}

/// Ids sort by their start.
pub fn run_id(workflow: &str, started_at: i64) -> String {
    let start = iso_time(started_at).replace([':', '.'], "-");
    format!("{start}-{}-{:08x}", slug(workflow), fastrand::u32(..))
}

/// The start and the workflow's slug in a [`run_id`].
pub fn parts_of_run_id(id: &str) -> Option<(i64, &str)> {
    let (start, rest) = id.split_once("Z-")?;
    let (seconds, milliseconds) = start.rsplit_once('-')?;
    let time = jiff::civil::DateTime::strptime("%FT%H-%M-%S", seconds).ok()?;
    let time = jiff::tz::Offset::UTC.to_timestamp(time).ok()?.as_millisecond();
    Some((time + i64::from(milliseconds.parse::<u16>().ok()?), rest.rsplit_once('-')?.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slugs_stay_inside_a_directory() {
        let slugs = ["Team/Audit  v1.2", "..", "日本", "../x"].map(slug);
        assert_eq!(slugs, ["team-audit-v1.2", "workflow", "workflow", "..-x"]);
        assert_eq!(slug(&"a".repeat(200)).len(), 80);
    }

    #[test]
    fn a_run_id_starts_with_its_time_and_name() {
        let id = run_id("Hello", 1_000);
        assert_eq!(&id[..id.len() - 8], "1970-01-01T00-00-01-000Z-hello-");
        assert_eq!(parts_of_run_id(&id), Some((1_000, "hello")));
    }
}
