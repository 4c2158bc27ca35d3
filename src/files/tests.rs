use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use moonflow_vm::Data;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::Files;

struct Fixture {
    root: TempDir,
}

impl Fixture {
    fn with(files: &[&str]) -> Self {
        let fixture = Self { root: TempDir::new().unwrap() };
        fs::create_dir_all(fixture.path("runs/1")).unwrap();
        for name in files {
            fixture.real().write(&fixture.real().file(name).unwrap(), b"old").unwrap();
        }
        fixture
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join("project").join(name)
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn real(&self) -> Files {
        Files::new(&self.path(""), &self.path("runs/1"))
    }

    fn dry(&self) -> Files {
        Files::dry(&self.path(""), &self.path("runs/1"))
    }
}

fn list(files: &Files, dir: &str, options: Value) -> Vec<String> {
    files.list(dir, options.as_object().unwrap()).unwrap().files
}

#[test]
fn paths_stay_in_the_project() {
    let fixture = Fixture::with(&["a"]);
    symlink("..", fixture.path("up")).unwrap();
    symlink("../missing/file", fixture.path("dangling")).unwrap();
    symlink("dangling", fixture.path("chained")).unwrap();
    symlink("new/file", fixture.path("inside")).unwrap();
    symlink("loop", fixture.path("loop")).unwrap();
    let files = fixture.real();
    for path in ["../x", "/x", "a/../../x", "../project2/x", "up/x", "dangling", "chained/x"] {
        let error = files.file(path).unwrap_err().to_string();
        assert!(error.starts_with("Path escapes workflow cwd"), "{path}: {error}");
    }
    assert!(files.file("loop").is_err());
    assert_eq!(
        files.file(fixture.path("b/../a").to_str().unwrap()).unwrap().path,
        fixture.path("a")
    );
    files.write(&files.file("inside").unwrap(), b"through").unwrap();
    assert_eq!(fixture.text("new/file"), "through");
}

#[test]
fn artifacts_stay_in_the_run_and_off_its_own_files() {
    let fixture = Fixture::with(&[]);
    symlink("../..", fixture.path("runs/1/out")).unwrap();
    let files = fixture.real();
    assert_eq!(files.artifact(" a\\b.md ").unwrap().path, fixture.path("runs/1/a/b.md"));
    for name in ["result.json", "./input.json", "agents/x"] {
        let beside = fixture.path("runs/1/script-artifacts").join(name);
        assert_eq!(files.artifact(name).unwrap().path, beside);
    }
    for name in ["", " ", ".", "/x", "a/../b", "out/x"] {
        assert!(files.artifact(name).is_err(), "{name}");
    }
}

#[test]
fn a_write_keeps_the_mode_and_says_whether_it_changed_anything() {
    let fixture = Fixture::with(&["run.sh"]);
    fs::set_permissions(fixture.path("run.sh"), fs::Permissions::from_mode(0o751)).unwrap();
    let files = fixture.real();
    let target = files.file("run.sh").unwrap();
    files.write(&target, b"new").unwrap();
    assert_eq!(fixture.text("run.sh"), "new");
    assert_eq!(target.real.metadata().unwrap().permissions().mode() & 0o777, 0o751);
}

#[test]
fn listings_are_sorted_and_leave_out_what_is_not_the_projects() {
    let fixture = Fixture::with(&["b", "a.txt", "a/z", "a/node_modules/x", "runs/1/x", "out/x"]);
    fs::write(fixture.path(".gitignore"), "out/\r\nz\n").unwrap();
    symlink("b", fixture.path("link")).unwrap();
    let files = fixture.real();
    assert_eq!(list(&files, ".", json!({})), [".gitignore", "a/z", "a.txt", "b", "out/x"]);
    assert_eq!(list(&files, ".", json!({"gitignore": true})), [".gitignore", "a.txt", "b"]);
    assert_eq!(list(&files, "a", json!({})), ["a/z"]);
    assert!(list(&files, "a", json!({"gitignore": true})).is_empty());
    assert_eq!(list(&files, "runs/1", json!({})), ["runs/1/x"]);
    assert!(files.list("missing", &Default::default()).is_err());
}

#[test]
fn a_listing_says_when_it_was_cut() {
    let fixture = Fixture::with(&["a", "b"]);
    let listing = |most| fixture.real().list(".", json!({"maxFiles": most}).as_object().unwrap());
    assert_eq!(listing(2).unwrap().notice, None);
    assert_eq!(listing(1).unwrap().files, ["a"]);
    assert!(listing(1).unwrap().notice.unwrap().contains("1 files"));
}

#[test]
fn a_dry_run_sees_its_writes_and_the_disk_does_not() {
    let fixture = Fixture::with(&["a"]);
    let files = fixture.dry();
    files.append(&files.file("a").unwrap(), b"er").unwrap();
    files.write(&files.file("new/b").unwrap(), &[0xff]).unwrap();
    files.write(&files.artifact("notes.md").unwrap(), b"noted").unwrap();
    assert_eq!(
        files.read(&files.file("new/b").unwrap(), false).unwrap(),
        Data::Base64("/w==".into())
    );
    assert_eq!(list(&files, ".", json!({})), ["a", "new/b"]);
    assert_eq!(list(&files, "new", json!({})), ["new/b"]);
    assert_eq!(files.dry_files()["a"], "older");
    assert_eq!(json!(files.dry_artifacts()), json!({"notes.md": "noted"}));
    assert_eq!(fixture.text("a"), "old");
    assert!(!fixture.path("new").exists() && !fixture.path("runs/1/notes.md").exists());
}
