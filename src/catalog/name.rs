//! Workflow names, which are relative paths that cannot leave their folder.

use anyhow::Result;

use crate::usage;

const EXTENSIONS: [&str; 3] = [".js", ".mjs", ".cjs"];

pub struct Name(String);

impl Name {
    pub fn parse(text: &str) -> Result<Self> {
        let name = text.trim().replace('\\', "/");
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._/-".contains(c);
        let is_plain = |part: &str| !matches!(part, "" | "." | "..");
        if !name.chars().all(is_allowed) || !without_extension(&name).split('/').all(is_plain) {
            return Err(usage!(
                "{text:?} is not a workflow name: use letters, digits, '.', '_' and '-', \
                 with '/' between folders"
            ));
        }
        Ok(Self(name))
    }

    pub fn stem(&self) -> &str {
        without_extension(&self.0)
    }

    /// The file that a new workflow of this name gets.
    pub fn file(&self) -> String {
        if is_script(&self.0) { self.0.clone() } else { format!("{}.js", self.0) }
    }

    /// The files that the name may mean, best first.
    pub fn candidates(&self) -> Vec<String> {
        if is_script(&self.0) {
            return vec![self.0.clone()];
        }
        EXTENSIONS.iter().map(|extension| format!("{}{extension}", self.0)).collect()
    }
}

pub fn is_script(file: &str) -> bool {
    without_extension(file).len() < file.len()
}

pub fn without_extension(file: &str) -> &str {
    EXTENSIONS.iter().find_map(|extension| file.strip_suffix(extension)).unwrap_or(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_cannot_leave_their_folder() {
        for name in ["", "/etc/x", "../x", "a/../../x", "a\\..\\x", "a b", "a/", ".js", "a/.."] {
            assert!(Name::parse(name).is_err(), "{name}");
        }
        assert_eq!(Name::parse(" team\\audit ").unwrap().file(), "team/audit.js");
        assert_eq!(Name::parse("v1.2.mjs").unwrap().stem(), "v1.2");
    }
}
