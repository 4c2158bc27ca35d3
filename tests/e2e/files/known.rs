//! `KnownFiles` on real folders and repositories, with git as the judge.

use std::fs;
use std::path::PathBuf;

use moonflow::files::{KnownFiles, copy_contents};
use moonflow::model::files::{Conflict, Contents, Edit, FilePath, Found, Snapshot};

use crate::support::{Finished, Sandbox};

const RUN: &str = ".pi/workflows/runs/1";
const GIT: &str = "git() { command git -c user.name=test -c user.email=test@example.com \"$@\"; }";
const COMMIT: &str =
    "git init -q; git -c core.safecrlf=false add -A; git -c core.safecrlf=false commit -qm first";

struct Project {
    sandbox: Sandbox,
    root: PathBuf,
    files: KnownFiles,
    snapshot: Snapshot,
    log: Vec<Edit>,
}

fn shell(sandbox: &Sandbox, script: &str) -> String {
    let mut bash = sandbox.program(sandbox.outside("bin/bash"));
    bash.env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
    Finished::from(bash.args(["-ec", &format!("{GIT}\n{script}")]).output().unwrap())
        .exits(0)
        .stdout
}

fn reversed(edits: &[Edit]) -> Vec<Edit> {
    let reverse = |Edit { path, before, after }| Edit { path, before: after, after: before };
    edits.iter().rev().cloned().map(reverse).collect()
}

fn shown(edits: &[Edit]) -> String {
    let show = |edit: &Edit| match (&edit.before, &edit.after) {
        (before, after) if before == after => format!("={}", edit.path),
        (None, _) => format!("+{}", edit.path),
        (_, None) => format!("-{}", edit.path),
        _ => format!("~{}", edit.path),
    };
    edits.iter().map(show).collect::<Vec<_>>().join(" ")
}

impl Project {
    fn new(set_up: &str) -> Self {
        Self::in_folder("", set_up)
    }

    fn in_folder(folder: &str, set_up: &str) -> Self {
        let sandbox = Sandbox::bare();
        shell(&sandbox, set_up);
        let (root, contents) = (sandbox.path(folder), sandbox.outside("contents"));
        fs::create_dir_all(root.join(RUN)).unwrap();
        let files = KnownFiles::open(&root, &root.join(RUN), &contents, None, [].iter()).unwrap();
        let snapshot = files.take_snapshot().unwrap().unwrap();
        assert_eq!(files.take_snapshot().unwrap(), None);
        Self { sandbox, root, files, snapshot, log: Vec::new() }
    }

    fn reopen(&mut self, contents: &str) {
        let (run, contents) = (self.root.join(RUN), self.sandbox.outside(contents));
        let (snapshot, log) = (Some(&self.snapshot), self.log.iter());
        self.files = KnownFiles::open(&self.root, &run, &contents, snapshot, log).unwrap();
    }

    fn shell(&self, script: &str) -> String {
        shell(&self.sandbox, script)
    }

    fn logged(&mut self, found: Vec<Found>) -> Vec<Edit> {
        let edits: Vec<_> = found.into_iter().map(|found| found.edit).collect();
        self.log.extend(edits.clone());
        edits
    }

    fn after(&mut self, script: &str) -> Vec<Edit> {
        self.shell(script);
        self.logged(self.files.scan().unwrap())
    }

    fn refresh(&mut self, name: &str, may_write: bool) -> Vec<Edit> {
        self.logged(self.files.refresh(&[FilePath::project(name)], may_write).unwrap())
    }

    #[track_caller]
    fn write(&mut self, edits: &[Edit]) {
        let written = self.files.write(edits).unwrap();
        assert_eq!(written.found, []);
        self.log.extend(written.made);
    }

    /// Every name, kind, mode and byte outside `.git` and `.pi`.
    fn disk(&self) -> String {
        let all = r"find . -name .git -prune -o -name .pi -prune -o";
        self.shell(&format!(
            r"{{ {all} -printf '%p %y %m %l\n'; {all} -type f -exec cksum {{}} +; }} | sort | cat -v"
        ))
    }

    fn kept(&self) -> Vec<u8> {
        let entries = fs::read_dir(self.sandbox.outside("contents")).into_iter().flatten();
        entries.flat_map(|entry| fs::read(entry.unwrap().path()).unwrap()).collect()
    }
}

const FILES: &str = r#"
    mkdir -p src/deep docs; seq 20 > src/a.txt; echo b > src/deep/b.txt; echo d > docs/d.txt
    printf 'one\r\ntwo\nthree\r\n' > mixed.txt; printf 'one\r\n' > dos.txt; echo unix > unix.txt
    printf '\0\1\2' > binary; echo run > run.sh; ln -s src/a.txt link; echo '*.log' > .gitignore
    echo odd > $'sp ace\n"q"\xff.txt'; echo dash > ./-n; echo magic > ':(top)x'; : > empty
"#;
const CHANGES: &str = r#"
    sed -i 's/^5$/five/' src/a.txt; rm -r src/deep docs; echo file > docs; chmod +x run.sh
    rm link empty; echo plain > link; rm ./-n; mkdir ./-n; printf end > './-n/in side'; : > new
    for file in mixed.txt dos.txt unix.txt binary sp* :*; do printf '\nmore\n' >> "$file"; done
    ln -s docs other; printf 'caf\xe9\n' > latin.txt
"#;

#[test]
fn any_change_can_be_taken_off_and_made_again_byte_for_byte() {
    let filter = "git init -q; git config filter.up.clean 'tr a-z A-Z'; echo '*.txt filter=up' > .gitattributes";
    for set_up in [
        FILES.to_owned(),
        format!("{FILES}\ngit init -q"),
        format!("{FILES}\n{COMMIT}"),
        format!("{FILES}\ngit init -q --object-format=sha256; {COMMIT}"),
        format!("{FILES}\n{COMMIT}; echo staged >> dos.txt; git add dos.txt; echo not >> dos.txt"),
        format!(
            "{FILES}\n{COMMIT}; git update-index --assume-unchanged unix.txt; echo x >> unix.txt"
        ),
        format!("{FILES}\ngit init -q; git config core.autocrlf true; {COMMIT}"),
        format!("{FILES}\necho '* text=auto' > .gitattributes; {COMMIT}"),
        format!("{FILES}\n{filter}; {COMMIT}"),
    ] {
        let mut project = Project::new(&set_up);
        let (first, index) = (project.disk(), fs::read(project.root.join(".git/index")).ok());
        assert_eq!(project.after(""), []);
        let edits = project.after(CHANGES);
        let last = project.disk();
        project.reopen("contents");
        project.write(&reversed(&edits));
        assert_eq!(project.disk(), first, "{set_up}");
        assert_eq!(project.after(""), []);
        project.write(&edits);
        assert_eq!(project.disk(), last, "{set_up}");
        assert_eq!(fs::read(project.root.join(".git/index")).ok(), index);
    }
}

#[test]
fn git_applies_a_patch_both_ways() {
    let mut project = Project::new(&format!("{FILES}\nseq 30000 > long; {COMMIT}"));
    let first = project.disk();
    let edits = project.after(&format!("{CHANGES}\nseq 50000 80000 > long"));
    let last = project.disk();
    fs::write(project.sandbox.outside("patch"), project.files.patch(&edits).unwrap()).unwrap();
    project.write(&reversed(&edits));
    project.shell("git apply ../patch");
    assert_eq!(project.disk(), last);
    project.shell("git apply --reverse ../patch; rm link; ln -s src/a.txt link");
    assert_eq!(project.disk(), first);
}

#[test]
fn a_subfolder_obeys_all_the_rules_and_copies_nothing_that_git_holds() {
    let set_up = format!(
        "mkdir app; echo a > app/a; echo b > b; echo '*.log' > .gitignore; {COMMIT}
        echo '*.tmp' > .git/info/exclude"
    );
    let mut project = Project::in_folder("app", &set_up);
    assert_eq!(project.refresh("a", true), []);
    assert_eq!((project.snapshot.files.len(), project.kept().len()), (0, 0));
    let edits = project.after(&format!(
        "echo x | tee -a b app/a app/x.log app/x.tmp app/new app/{RUN}/note app/{RUN}/result.json"
    ));
    assert_eq!(shown(&edits), "+the artifact note ~a +new");
    for outside in ["../b", ".git/config", ".pi/workflows/runs/2/note", ".pi/worktrees/w/a"] {
        assert_eq!(project.files.path_of(&project.root.join(outside)), None);
    }
}

#[test]
fn an_ignored_file_is_known_once_named_and_kept_only_if_it_may_be_written() {
    for repository in ["", COMMIT] {
        let set_up = format!("echo '.env*' > .gitignore; echo hush > .env; {repository}");
        let mut project = Project::new(&set_up);
        assert_eq!(shown(&project.refresh(".env", false)), "=.env");
        assert_eq!(shown(&project.refresh(".env.local", false)), "=.env.local");
        let edits = project.after("echo hush hush | tee .env .env.local .env.other");
        assert_eq!(shown(&edits), "~.env +.env.local");
        assert!(!String::from_utf8_lossy(&project.kept()).contains("hush"));

        assert_eq!(project.refresh(".env", true), []);
        let edits = project.after("echo other > .env");
        project.write(&reversed(&edits));
        assert_eq!(project.sandbox.read(".env"), "hush hush\n");
        // A file that was there all along is not new just because a rule has gone.
        let mut project = Project::new(&format!("{set_up}\nsleep 0.05"));
        assert_eq!(shown(&project.after(": > .gitignore")), "=.env ~.gitignore");
    }
}

#[test]
fn nothing_is_written_if_one_file_is_not_as_expected() {
    let mut project = Project::new(&format!("echo 1 | tee a b; {COMMIT}"));
    let edits = project.after("echo 2 | tee a b");
    project.shell("echo 3 > b");
    let written = project.files.write(&reversed(&edits)).unwrap();
    assert_eq!(written.made, []);
    assert_eq!(shown(&project.logged(written.found)), "~b");
    assert_eq!(project.shell("cat a b"), "2\n3\n");
}

#[test]
fn a_dry_write_changes_only_what_is_known() {
    let mut project = Project::new("echo 1 > a");
    let edits = project.after("echo 2 > a");
    let (files, disk) = (project.files.dry(), project.sandbox);
    assert_eq!(files.write(&reversed(&edits)).unwrap().made.len(), 1);
    assert_eq!((disk.read("a"), files.scan().unwrap()), ("2\n".into(), vec![]));
}

#[test]
fn commits_are_taken_off_and_made_again_beside_what_is_staged() {
    let mut project = Project::new(&format!("echo 1 | tee a b mine; {COMMIT}"));
    let first = project.after("echo 2 > a; git commit -qam 'Change a'");
    let second =
        project.after("echo 2 > b; git commit -qam 'Change b' --author 'B <b@example.com>'");
    assert_eq!(shown(&second), "~the current commit ~b");
    assert_eq!(project.files.files_committed(&second[0]), Some(vec![FilePath::project("b")]));
    assert_eq!(project.files.files_committed(&reversed(&second)[1]), None);
    let tip = second[0].after.clone().unwrap();
    assert_eq!(project.files.committed(&tip, &FilePath::project("b")), second[1].after);
    assert!(!project.files.is_pushed(&tip));

    project.after("echo 2 > mine; git add mine");
    project.write(&reversed(&[first.clone(), second.clone()].concat()));
    assert_eq!(project.shell("git log --format=%s; git status -suno"), "first\nM  mine\n");
    let before = first[0].before.clone();
    let after = project.files.commit_again(&second[0], before.as_ref()).ok();
    project.write(&[Edit { path: FilePath::head(), before, after }, second[1].clone()]);
    let shown = project.shell("git log --format='%an %s'; git status -suno; git fsck; cat a b");
    assert!(shown.starts_with("B Change b\ntest first\nM  mine\n") && shown.ends_with("1\n2\n"));
    project.shell(&format!("git for-each-ref refs/moonflow | grep {}", tip.0));
    project.shell(&format!("git update-ref refs/remotes/origin/main {}", tip.0));
    assert!(project.files.is_pushed(&tip));
}

#[test]
fn edits_merge_by_lines_and_appends_take_only_their_own_room() {
    let mut project = Project::new(&format!("seq 9 > a; {COMMIT}"));
    let early = project.after("sed -i s/1/one/ a").remove(0);
    let late = project.after("sed -i s/9/nine/ a").remove(0);
    let merged = project.files.merge(&late, early.before.as_ref()).unwrap().unwrap();
    assert_eq!(
        project.files.bytes(&late.path, &merged).unwrap(),
        b"1\n2\n3\n4\n5\n6\n7\n8\nnine\n"
    );
    assert!(project.files.matches(&late.path, &merged, "^nine$"));
    assert!(!project.files.matches(&late.path, &merged, "one"));
    let other = project.after("sed -i s/one/uno/ a").remove(0);
    assert_eq!(project.files.merge(&early, other.after.as_ref()), Err(Conflict));

    let mut text = String::new();
    for number in 0..200 {
        text += &format!("{number:099}\n");
        project.sandbox.write("notes", &text);
        project.refresh("notes", true);
    }
    assert!(project.kept().len() < 3 * text.len());
    project.reopen("contents");
    let last = project.log.last().unwrap();
    assert_eq!(
        project.files.bytes(&last.path, last.after.as_ref().unwrap()).unwrap(),
        text.as_bytes()
    );
    let alone = project.files.append(last, None).unwrap();
    assert_eq!(
        project.files.bytes(&last.path, &alone).unwrap(),
        format!("{:099}\n", 199).as_bytes()
    );
}

#[test]
fn an_artifact_keeps_the_time_of_its_write_when_the_store_links_it() {
    let project = Project::new(&format!("touch a; {COMMIT}"));
    project.shell(&format!("echo 1 > {RUN}/note"));
    let found = project.files.scan().unwrap();
    let written = project.files.times_of(&found);
    assert!(matches!(written[..], [Some(_)]));
    project.shell(&format!("sleep 0.05; chmod 600 {RUN}/note; ln {RUN}/note ../kept"));
    assert_eq!(project.files.times_of(&found), written);
}

#[test]
fn artifacts_come_back_with_a_new_run_folder_but_not_if_deleted_alone() {
    let mut project = Project::new("");
    project.after(&format!("echo 1 | tee {RUN}/a {RUN}/b"));
    assert_eq!(shown(&project.after(&format!("rm {RUN}/a"))), "-the artifact a");
    project.reopen("contents");
    assert_eq!(project.after(&format!("rm -r .pi; sleep 0.02; mkdir -p {RUN}")), []);
    assert_eq!(project.shell(&format!("ls {RUN}")), "b\n");
}

#[test]
fn a_very_large_file_is_copied_only_when_it_is_taken_off() {
    let mut project = Project::new("");
    let edits = project.after("truncate -s 65M large");
    assert!(project.kept().is_empty());
    project.write(&reversed(&edits));
    project.write(&edits);
    assert_eq!(project.after(""), []);
}

#[test]
fn a_portable_snapshot_serves_in_a_shallow_clone_of_a_later_commit() {
    let mut project = Project::new(&format!("mkdir d; seq 9 | tee d/a d/b d/c; {COMMIT}"));
    let edit = project.after("sed -i s/1/one/ d/a").remove(0);
    project.files.make_portable().unwrap();
    copy_contents(&project.sandbox.outside("contents"), &project.sandbox.outside("copy")).unwrap();
    project.shell(
        "git checkout -q d/a; sed -i s/9/nine/ d/a d/b; git commit -qam later
        git clone -q --depth 1 file://$PWD ../clone",
    );
    project.root = project.sandbox.outside("clone");
    project.reopen("copy");
    let edits = project.after("");
    assert_eq!(shown(&edits), "~the current commit ~d/a ~d/b");
    let merged = project.files.merge(&edit, edits[1].after.as_ref()).unwrap().unwrap();
    assert!(project.files.matches(&edit.path, &merged, r"(?s)\Aone.*nine"));
    let folder = FilePath::project("d");
    assert!(project.files.any_file_in(&folder, &|path| path.to_string() == "d/c"));
    assert!(!project.files.any_file_in(&folder, &|_| false));
}

#[test]
fn a_folder_too_large_to_scan_says_so_and_knows_named_files() {
    let mut project = Project::new("seq 20001 | xargs touch");
    assert!(project.snapshot.notice().unwrap().contains("too large"));
    project.refresh("1", true);
    assert_eq!(shown(&project.after("echo x | tee 1 2")), "~1");
}
