//! What a run stores.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use super::*;
use crate::support::mock::{Mock, Reply};
use crate::support::{Finished, wait_until};

#[test]
fn a_secret_answer_in_a_url_is_stored_in_no_spelling() {
    let server = Mock::in_turn([Reply::text("")]);
    let sandbox = Sandbox::bare();
    let source = format!(
        "const key = await ask('Key?', {{ secret: true }});
        const queries = [`k=${{key}}`, `k=${{encodeURIComponent(key)}}`, new URLSearchParams({{ k: key }})];
        const responses = await Promise.all(queries.map((query) => fetch(`{}/x?${{query}}`)));
        log(responses.map((it) => it.url));
        return responses.map((it) => it.status);",
        server.url()
    );
    sandbox.workflow("w", &source);
    sandbox.write("answer", "madeup (a/b+c) it's é!");
    let mut run = sandbox.command(&["run", "w", "--wait-for-answers"]);
    let run = run.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until("it asks", || sandbox.moonflow(&["answer"]).stdout.contains("Key?"));
    shell(&sandbox, &format!("{} answer w - <answer", crate::support::MOONFLOW));
    let finished = Finished::from(run.wait_with_output().unwrap()).exits(0);
    assert!(finished.stdout.contains("404") && !finished.stderr.contains("madeup"), "{finished:?}");
    assert_not_stored(&sandbox, "madeup");
}

#[test]
fn what_a_run_shows_is_masked_and_what_it_stores_is_for_its_owner_alone() {
    let sandbox = Sandbox::new().with("service_pwd", "madeup-from-the-shell");
    sandbox.write(".env", "API_SECRET=madeup-from-a-file\n");
    let source = "const seen = [await readFile('.env'), (await bash('echo $service_pwd')).stdout];
        await writeArtifact('notes.md', 'plain');
        log(seen);
        await agent(`Look at ${seen}`);
        return seen.join().length;";
    sandbox.workflow("w", source);
    sandbox.moonflow(&["run", "w"]).exits(0);
    sandbox.moonflow(&["report"]).exits(0);
    assert_has(&sandbox.moonflow(&["view"]).exits(0).stdout, "API_SECRET=[secret]");
    assert_eq!(shell(&sandbox, "grep -rl madeup .pi/workflows/runs; true"), "");

    let stored =
        [sandbox.path(".pi/workflows/runs"), sandbox.outside("home/.local/state/moonflow")];
    let walk = |dir| ignore::WalkBuilder::new(dir).standard_filters(false).build().flatten();
    let entries: Vec<_> = stored.iter().flat_map(walk).filter(|it| it.depth() > 0).collect();
    assert!(entries.iter().any(|it| it.file_name() == "result.json"));
    for entry in entries.iter().filter(|it| it.file_name() != ".gitignore") {
        let mode = entry.metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o077, 0, "{} is open to others", entry.path().display());
    }
}

#[test]
fn a_killed_run_leaves_no_scratch_folder() {
    let (_, sandbox) = projects().next().unwrap();
    let command = "echo x >$TMPDIR/x; touch started; sleep 600";
    sandbox.workflow("w", &format!("return await bash('{command}', {{ sandbox: 'workspace' }});"));
    let mut run = sandbox.command(&["run", "w"]).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the command starts", || sandbox.path("started").exists());
    let is_clear = || sandbox.outside("tmp").read_dir().unwrap().next().is_none();
    assert!(!is_clear());
    run.kill().and_then(|()| run.wait()).unwrap();
    wait_until("the guardian has removed it", is_clear);
}

#[test]
fn a_subfolders_env_file_counts_before_any_call_reads_a_file() {
    let sandbox = Sandbox::new();
    sandbox.write("apps/api/.env", "API_TOKEN=4f9a1c7e5b2d8a63\n");
    sandbox.workflow("w", "log(`given ${args.token}`); return 1");
    let finished = sandbox.moonflow(&["run", "w", r#"{"token": "4f9a1c7e5b2d8a63"}"#]);
    finished.exits(0).says("given [secret]");
}
