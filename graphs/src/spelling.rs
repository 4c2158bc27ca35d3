//! "Did you mean".

/// Longer names are not slips of anything, and would be slow to compare.
const LONGEST: usize = 64;

/// How many edits apart two names are, if few enough for one to be a slip for the other. Case,
/// `_` and `-` count for nothing.
pub fn slips(written: &str, meant: &str) -> Option<usize> {
    let most = (written.len().min(meant.len()) / 3).min(3);
    if written.len() > LONGEST || written.len().abs_diff(meant.len()) > most + 1 {
        return None;
    }
    let plain = |name: &str| name.replace(['_', '-'], "").to_lowercase();
    Some(strsim::osa_distance(&plain(written), &plain(meant))).filter(|&edits| edits <= most)
}

pub fn nearest<'a>(written: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let others = known.into_iter().filter(|&name| name != written);
    let scored = others.filter_map(|name| Some((slips(written, name)?, name)));
    scored.min_by_key(|&(edits, _)| edits).map(|(_, name)| name)
}

pub fn did_you_mean(name: &str) -> String {
    format!("did you mean `{name}`?")
}

/// The nearest of a few choices, or else all of them.
pub fn suggest<'a>(written: &str, choices: impl IntoIterator<Item = &'a str> + Clone) -> String {
    let longer = || choices.clone().into_iter().find(|choice| choice.starts_with(written));
    let meant = nearest(written, choices.clone()).or_else(longer);
    meant.map_or_else(|| format!("use one of {}", list(choices)), did_you_mean)
}

pub fn list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    const MOST: usize = 20;
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(MOST).map(|name| format!("`{name}`")).collect();
    shown.join(", ") + if names.next().is_some() { ", ..." } else { "" }
}
