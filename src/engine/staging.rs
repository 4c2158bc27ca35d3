//! Git's branch, index and commits are no files, and are never rewound. Where the person has
//! changed them, a call that asked git about them is out of date.

use super::history::{Change, History};
use super::records::Records;
use crate::model::facts::{Author, Fact};
use crate::model::files::{Contents, FilePath, Place, Staging};

/// The commands of git whose output depends on more than the files.
const QUESTIONS: &str = "archive blame branch cat-file cherry describe diff diff-files diff-index \
    diff-tree for-each-ref format-patch grep log ls-files ls-tree merge-base name-rev range-diff \
    reflog rev-list rev-parse shortlog show show-branch show-ref status symbolic-ref";

pub fn asks_git(command: &str) -> bool {
    let words = command.split(|letter: char| !letter.is_alphanumeric() && letter != '-');
    let mut from_git = words.skip_while(|word| *word != "git");
    from_git.any(|word| QUESTIONS.split_whitespace().any(|question| question == word))
}

/// Takes what is seen while an attempt is live for the work of its calls.
pub fn note(history: &mut History, seen: &Staging) {
    let seen = without_the_runs_files(seen, history);
    if history.staging.as_ref() != Some(&seen) {
        history.add(Fact::Staging(seen));
    }
}

/// Between attempts, before the changes that no call explains have been given to the person.
pub fn take_in(history: &mut History, records: &Records, contents: &dyn Contents, now: &Staging) {
    let is_restaged = history.staging.as_ref().is_some_and(|then| {
        without_the_runs_files(then, history) != without_the_runs_files(now, history)
    });
    let latest = history.since(history.latest_attempt_start());
    let is_changed = is_restaged || latest.iter().any(|it| moves_head(it, history, contents));
    let askers = records.all().filter(|call| call.journal.asked_git);
    if is_changed && let Some(last_asker) = askers.map(|call| call.id).max() {
        history.add(Fact::GitChanged { last_asker });
    }
    note(history, now);
}

/// To commit the run's work, or to take the run's commits off, does not count.
fn moves_head(change: &Change, history: &History, contents: &dyn Contents) -> bool {
    if change.edit.path.place() != Place::Head || change.by != Author::Unknown {
        return false;
    }
    match contents.files_committed(&change.edit) {
        Some(files) => files.is_empty() || files.iter().any(|path| !is_the_runs(path, history)),
        None => !is_the_runs(&change.edit.path, history),
    }
}

/// To stage the run's work does not count either.
fn without_the_runs_files(staging: &Staging, history: &History) -> Staging {
    let mut staging = staging.clone();
    staging.files.retain(|path, _| !is_the_runs(path, history));
    staging
}

fn is_the_runs(path: &FilePath, history: &History) -> bool {
    let mut own = history.of_path(path).filter(|change| change.version >= history.start());
    own.any(|change| !change.calls().is_empty())
}
