//! `export` and `import`.

use std::fs;
use std::io::Read;
use std::path::Path;

use serde_json::json;

use crate::support::Sandbox;

const AUDIT: &str = "await writeArtifact('notes/a.md', 'kept');
    const reviews = await parallel(['a', 'b', 'c'].map((file) => () => agent(`[[tool read ${file}]] [[cat ${file}]]`, {tools: ['read']})));
    return [reviews, await agent('report', {tools: []})]";

/// Each has a history of its own, so none has another's commits.
fn checkout(message: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.workflow("audit", AUDIT);
    ["a", "b", "c"].into_iter().for_each(|file| sandbox.write(file, file));
    let git = format!(
        "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm {message}"
    );
    assert!(
        sandbox.program(sandbox.outside("bin/sh")).args(["-c", &git]).status().unwrap().success()
    );
    sandbox
}

fn export(sandbox: &Sandbox) -> String {
    let file = sandbox.outside("run.tgz").display().to_string();
    sandbox.moonflow(&["export", "-o", &file]).exits(0);
    file
}

#[test]
fn an_imported_run_does_not_pay_again_for_its_worktrees() {
    let (theirs, ours) = (checkout("theirs"), checkout("ours"));
    let script = "const tree = await worktree();
        await agent(`[[append a edit]] on ${tree.branch}`, { cwd: tree.path });
        await agent('report', { tools: [] });
        return (await tree.merge()).files";
    [&theirs, &ours].into_iter().for_each(|sandbox| sandbox.workflow("audit", script));
    theirs.steer(&[("report", "[[quota-from 1]]")]);
    theirs.moonflow(&["run", "audit", "--sandbox", "off"]).exits(4);
    ours.moonflow(&["import", &export(&theirs)]).exits(0);
    assert_eq!(ours.json_of(&["resume", "--reapply"])["output"], json!(["a"]));
    assert_eq!(ours.prompts(), ["report"]);
    assert!(ours.read("a").contains("edit"));
}

#[test]
fn an_export_has_the_files_that_a_run_without_a_snapshot_left_to_git() {
    let (theirs, ours) = (checkout("theirs"), checkout("ours"));
    theirs.write("a", "only theirs\n");
    theirs.commit_all();
    theirs.workflow("audit", "await writeFile('a', 'new\\n'); return 1");
    theirs.moonflow(&["run", "audit"]).exits(0);
    ours.moonflow(&["import", &export(&theirs)]).exits(0);
    assert!(ours.moonflow(&["diff"]).exits(0).stdout.contains("-only theirs\n+new"));
}

#[test]
fn an_imported_run_resumes_in_another_checkout_and_home() {
    let (theirs, ours) = (checkout("theirs"), checkout("ours"));
    theirs.steer(&[("report", "[[quota-from 1]]")]);
    theirs.moonflow(&["run", "audit", "--sandbox", "off"]).exits(4);
    let file = export(&theirs);
    let run = ours.json_of(&["import", &file]);
    let artifact = Path::new(run["runDir"].as_str().unwrap()).join("notes/a.md");
    assert!(artifact.starts_with(ours.path("")) && fs::read(artifact).unwrap() == b"kept");
    assert!(ours.moonflow(&["import", &file]).exits(0).stdout.contains("already has"));
    assert!(
        moonflow::store::Store::new(&ours.project()).find(None).unwrap().launch.sandbox.is_none()
    );
    assert_eq!(ours.json_of(&["resume"])["output"], json!([["a", "b", "c"], "echo: report"]));
    assert_eq!(ours.launches().len(), 1);
}

#[test]
fn an_imported_run_serves_an_incremental_one() {
    let (yesterday, today) = (checkout("yesterday"), checkout("today"));
    yesterday.moonflow(&["run", "audit"]).exits(0);
    today.write("b", "changed");
    today.moonflow(&["import", &export(&yesterday)]).exits(0);
    let record = today.json_of(&["run", "audit", "--incremental"]);
    assert_eq!(record["output"][0], json!(["a", "changed", "c"]));
    assert_eq!(today.launches().len(), 1);
}

type Files = Vec<(String, tar::EntryType, Vec<u8>)>;

fn unpack(archive: &[u8]) -> Files {
    let mut tar = tar::Archive::new(flate2::read::GzDecoder::new(archive));
    let read = |mut entry: tar::Entry<_>| {
        let mut bytes = Vec::new();
        entry.read_to_end(&mut bytes).unwrap();
        (entry.path().unwrap().display().to_string(), tar::EntryType::Regular, bytes)
    };
    tar.entries().unwrap().map(Result::unwrap).map(read).collect()
}

/// With a manifest that agrees, and names that the library would refuse to write.
fn pack(mut files: Files, run_id: &str) -> Vec<u8> {
    let bytes: usize = files[1..].iter().map(|(_, _, bytes)| bytes.len()).sum();
    let manifest =
        json!({ "format": 1, "runId": run_id, "files": files.len() - 1, "bytes": bytes });
    files[0].2 = manifest.to_string().into();
    let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), Default::default()));
    for (name, kind, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(kind);
        header.set_mode(0o600);
        header.set_size(bytes.len() as u64);
        header.set_cksum();
        tar.append(&header, bytes.as_slice()).unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}

#[test]
fn a_cut_or_hostile_archive_is_refused_and_leaves_nothing() {
    let (theirs, ours) = (checkout("theirs"), checkout("ours"));
    let id = theirs.json_of(&["run", "audit"])["runId"].as_str().unwrap().to_owned();
    let whole = fs::read(export(&theirs)).unwrap();
    let adding = |name: &str, kind, bytes: Vec<u8>| {
        pack([unpack(&whole), vec![(name.into(), kind, bytes)]].concat(), &id)
    };
    let file = |name: &str| adding(name, tar::EntryType::Regular, b"x".to_vec());
    let altering = |sql: &str| {
        let (mut files, journal) = (unpack(&whole), theirs.outside("journal.db"));
        fs::write(&journal, &files[1].2).unwrap();
        rusqlite::Connection::open(&journal).unwrap().execute_batch(sql).unwrap();
        files[1].2 = fs::read(journal).unwrap();
        pack(files, &id)
    };
    let writing = |path: &str| {
        let fact = json!({ "changed": { "edit": { "path": path, "before": null, "after": "a" }, "by": "unknown" } });
        altering(&format!("INSERT INTO facts (fact) VALUES ('{fact}')"))
    };
    let mut flipped = whole.clone();
    flipped[whole.len() - 6] ^= 1;
    let escaped = ours.outside("escaped");
    for (archive, cause) in [
        (Vec::new(), "not a file that"),
        (whole[..whole.len() / 2].to_vec(), "cut short"),
        (whole[..whole.len() - 1].to_vec(), "cut short"),
        (flipped, "damaged"),
        (file("folder/../../../../../../../../escaped"), "does not belong"),
        (file(escaped.to_str().unwrap()), "does not belong"),
        (file("private/journal.db-wal"), "does not belong"),
        (file("folder/input.json"), "twice"),
        (adding("folder/link", tar::EntryType::Symlink, Vec::new()), "not a regular file"),
        (adding("././@LongLink", tar::EntryType::GNULongName, vec![b'a'; 1 << 20]), "too long"),
        (pack(unpack(&whole), "../escaped"), "no run's id"),
        (
            altering("CREATE TRIGGER t AFTER INSERT ON logs BEGIN DELETE FROM facts; END"),
            "other tables",
        ),
        (altering("DELETE FROM texts; UPDATE call_values SET value = '{'"), "damaged"),
        (writing("../escaped"), "outside the project"),
        (writing(".git/hooks/pre-commit"), "outside the project"),
    ] {
        fs::write(ours.outside("bad"), archive).unwrap();
        ours.moonflow(&["import", "../bad"]).exits(2).says(cause);
    }
    assert_eq!(ours.json_of(&["runs"]), json!([]));
    let left = ignore::WalkBuilder::new(ours.outside("home")).standard_filters(false).build();
    let left: Vec<_> = left.flatten().filter(|it| it.path().is_file()).collect();
    assert!(left.iter().all(|it| it.file_name() == ".origin") && !escaped.exists(), "{left:?}");

    let own_script = format!(
        "{}/.pi/workflows/runs/{id}/workflow-source.js",
        theirs.outside("project").display()
    );
    let archive = altering(&format!(
        "UPDATE launches SET launch = json_set(launch, '$.file', '{own_script}')"
    ));
    fs::write(ours.outside("bad"), archive).unwrap();
    let file = ours.json_of(&["import", "../bad"])["file"].take();
    assert_eq!(file, ours.path(".pi/workflows/audit.js").to_str().unwrap());
}
