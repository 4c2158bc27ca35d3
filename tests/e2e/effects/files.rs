//! The file and artifact helpers.

use super::*;

#[test]
fn files_hold_text_or_bytes() {
    let sandbox = Sandbox::new();
    let source = r#"
        const { path } = await writeFile("new/é x.txt", "a😀");
        await Promise.all([appendFile(path, "!"), appendFile(path, "!"), appendFile(path, new Uint8Array([33]))]);
        await writeFile("bytes", new Uint8Array([0, 255]));
        return [path, await readFile(path), await readFile("bytes", "hex"), await listFiles("new")];"#;
    let path = sandbox.path("new/é x.txt");
    assert_eq!(output(&sandbox, 0, source), json!([path, "a😀!!!", "00ff", ["new/é x.txt"]]));
}

#[test]
fn artifacts_are_text_or_json() {
    let source = r#"
        const { path } = await writeArtifact("deep/data.json", { a: 1 });
        await appendArtifact("deep\\data.json", "more");
        return [path === `${runDir}/deep/data.json`, await readFile(path)];"#;
    assert_eq!(output(&Sandbox::new(), 0, source), json!([true, "{\n  \"a\": 1\n}\nmore"]));
}

#[test]
fn errors_reject_and_name_their_cause() {
    let sandbox = Sandbox::new();
    let source = r#"return Promise.all([readFile("gone"), writeFile("../x", ""), listFiles(".."), writeArtifact("../x", "")].map(caught))"#;
    let errors = run(&sandbox, source, &[]).json()["output"].take();
    for (index, words) in
        ["gone: No such file", "Path escapes workflow cwd", "Path escapes", "must be relative"]
            .into_iter()
            .enumerate()
    {
        mentions(&errors[index], words);
    }
    assert!(!sandbox.outside("x").exists());
}

#[test]
fn a_cut_listing_is_logged() {
    let sandbox = Sandbox::new();
    sandbox.write("a", "");
    run(&sandbox, r#"return listFiles(".", { maxFiles: 1 })"#, &[])
        .exits(0)
        .says("listFiles stopped at 1");
}

#[test]
fn a_store_inside_the_project_is_out_of_a_scripts_reach() {
    let source = r#"const store = (await bash("ls state/moonflow/runs/*/*/journal.db")).stdout.trim();
        return Promise.all([writeFile(store, ""), appendFile(store + "-wal", "x"), readFile(store + "-shm")].map(caught))"#;
    let sandbox = Sandbox::new();
    let state = sandbox.path("state");
    let sandbox = sandbox.with("XDG_STATE_HOME", state.to_str().unwrap());
    let errors = run(&sandbox, source, &[]).json()["output"].take();
    (0..3).for_each(|index| mentions(&errors[index], "moonflow's own store"));
}

#[test]
fn a_great_deal_of_what_is_not_text_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("zeros", vec![0; 5 << 20]);
    let source = "const { ok, stdout, stderr } = await bash('cat zeros');
        return [await caught(readFile('zeros')), stderr, ok, stdout, (await bash('head -c 2 zeros')).stdout]";
    let given = run(&sandbox, source, &[]).json()["output"].take();
    mentions(&given[0], "is not text");
    mentions(&given[1], "is not text");
    assert_eq!(given.as_array().unwrap()[2..], [json!(false), json!(""), json!("\0\0")]);
}

#[test]
fn a_listing_passes_over_a_folder_that_it_cannot_read() {
    let sandbox = Sandbox::new();
    sandbox.write("tree/a", "");
    // Not even root can read a folder whose path is too long.
    let deepen = "cd tree; for n in {1..20}; do d=$(printf %0250d $n); mkdir $d; cd $d; done";
    assert!(
        sandbox
            .program(sandbox.outside("bin/bash"))
            .args(["-c", deepen])
            .status()
            .unwrap()
            .success()
    );
    let finished = run(&sandbox, "return listFiles('tree')", &[]).says("passed over 1 folder");
    assert_eq!(finished.json()["output"], json!(["tree/a"]));
}
