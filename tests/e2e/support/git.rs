//! A sandbox's project as a git repository.

use super::{Finished, Sandbox};

impl Sandbox {
    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
        let mut git = self.program(self.outside("bin/git"));
        Finished::from(git.args(identity).args(arguments).output().unwrap()).exits(0).stdout
    }

    pub fn commit_all(&self) {
        self.git(&["init", "--quiet"]);
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--message", "test"]);
    }
}
