//! `worktree()`, `isolation: "worktree"` and `checkpoint()`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Stdio;

use super::*;
use crate::support::wait_until;

const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";

/// With uncommitted work, dependencies and ignored settings.
fn repository() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".gitignore", "node_modules\n.env\nreports\n*.sqlite\n.pi\n");
    for file in ["sub/file", "gone", "deleted"] {
        sandbox.write(file, "first");
    }
    sandbox.write("lines", LINES);
    sandbox.commit_all();
    sandbox.write("sub/file", "uncommitted");
    fs::remove_file(sandbox.path("deleted")).unwrap();
    sandbox.write("untracked", "new");
    sandbox.write(".env", "PORT=1");
    sandbox.write("node_modules/tool/cli", "#!/bin/sh\necho tool ran");
    let executable = fs::Permissions::from_mode(0o755);
    fs::set_permissions(sandbox.path("node_modules/tool/cli"), executable).unwrap();
    fs::create_dir(sandbox.path("node_modules/.bin")).unwrap();
    symlink("../tool/cli", sandbox.path("node_modules/.bin/tool")).unwrap();
    symlink(sandbox.path("sub"), sandbox.path("node_modules/own")).unwrap();
    sandbox
}

/// Defines `sh(tree, command)`, which gives what the command prints.
fn script(source: &str) -> String {
    let sh = "const sh = async (tree, command) =>
        (await bash(command, { cwd: tree?.path, throwOnError: true, once: false })).stdout;";
    format!("{sh}\n{source}")
}

fn branches(sandbox: &Sandbox) -> Vec<String> {
    let listed = sandbox.git(&["branch", "--list", "moonflow/*", "--format=%(refname:short)"]);
    listed.lines().map(str::to_owned).collect()
}

#[track_caller]
fn has_no_worktree(sandbox: &Sandbox) {
    assert_eq!(sandbox.git(&["worktree", "list"]).lines().count(), 1);
    assert_eq!(branches(sandbox), [""; 0]);
    let homes = sandbox.outside("home/.local/state/moonflow/worktrees");
    assert_eq!(homes.read_dir().into_iter().flatten().count(), 0);
}

fn read_in(worktree: &Value, file: &str) -> String {
    fs::read_to_string(Path::new(worktree["path"].as_str().unwrap()).join(file)).unwrap()
}

#[test]
fn it_is_the_project_as_it_is_and_cannot_harm_it() {
    let sandbox = repository();
    let status = sandbox.git(&["status", "--porcelain"]);
    let source = script(
        r#"
        const look = "cat sub/file untracked .env; node_modules/.bin/tool; ls; git status --porcelain";
        const first = await worktree();
        const seen = [await sh(null, look), await sh(first, look)];
        await sh(first, "echo x >> node_modules/tool/cli; echo x > node_modules/own/file; echo x > .env; rm gone; touch stray");
        await first.discard();
        return [...seen, await sh(await worktree(), look), await sh(null, look), await caught(first.merge())];"#,
    );
    let seen = output(&sandbox, 0, &source);
    mentions(&seen[0], "uncommittednewPORT=1tool ran");
    assert_eq!([&seen[1], &seen[2], &seen[3]], [&seen[0]; 3]);
    mentions(&seen[4], "merged or discarded");
    assert_eq!(sandbox.git(&["status", "--porcelain"]), status);
    has_no_worktree(&sandbox);
}

#[test]
fn a_merge_lands_beside_uncommitted_work() {
    let sandbox = repository();
    sandbox.write("db.sqlite", "mine");
    sandbox.git(&["add", "untracked"]);
    let index = sandbox.git(&["ls-files", "--stage"]);
    let source = script(
        r#"
        const tree = await worktree({ setup: "echo made > by-setup", ignore: ["junit.xml"] });
        await sh(tree, "cat by-setup; sed -i s/1/one/ lines; rm gone; printf '\\0' > é; echo x > junit.xml");
        await sh(tree, "mkdir reports; echo r > reports/a; echo test > db.sqlite");
        await writeFile(`${tree.path}/sub/file`, await readFile(`${tree.path}/sub/file`) + " and more");
        await sh(null, "sed -i s/9/nine/ lines");
        return [await tree.diff(), await tree.merge()];"#,
    );
    let record = run(&sandbox, &source, &[]).exits(0).json();
    mentions(&record["output"][0], "-1\n+one\n");
    let files = ["gone", "lines", "sub/file", "é", "reports/a"];
    let merged = json!({"ok": true, "conflicts": [], "files": files, "setAside": ["db.sqlite"]});
    assert_eq!(record["output"][1], merged);
    assert_eq!(
        ["lines", "sub/file", "reports/a", "db.sqlite"].map(|file| sandbox.read(file)),
        ["one\n2\n3\n4\n5\n6\n7\n8\nnine\n", "uncommitted and more", "r\n", "mine"]
    );
    assert!(["gone", "by-setup", "junit.xml"].iter().all(|file| !sandbox.path(file).exists()));
    let aside = Path::new(record["runDir"].as_str().unwrap()).join("worktrees/item/db.sqlite");
    assert_eq!(fs::read_to_string(aside).unwrap(), "test\n");
    assert_eq!(sandbox.git(&["ls-files", "--stage"]), index);
    has_no_worktree(&sandbox);
}

#[test]
fn a_conflict_harms_nothing_and_can_be_resolved() {
    for sandbox in [repository(), Sandbox::new()] {
        sandbox.write("lines", LINES);
        sandbox.write("gone", "first");
        let source = script(
            r#"
            const [a, b] = [await worktree(), await worktree()];
            await sh(a, "sed -i s/5/A/ lines; echo changed > gone; echo a > from-a");
            await sh(b, "sed -i s/5/B/ lines; rm gone; echo b > from-b");
            await a.merge();
            const refused = [await b.merge(), await b.merge()];
            const seen = [await sh(null, "cat lines gone from-*"), await sh(b, "cat lines from-*")];
            await sh(b, "sed -i -e /^[\\<=\\>]/d lines; rm gone");
            return [refused.map((it) => it.conflicts), ...seen, (await b.merge()).files];"#,
        );
        let marked = "<<<<<<< the project\nA\n=======\nB\n>>>>>>> this worktree";
        let expected = json!([
            [["gone", "lines"], ["gone", "lines"]],
            LINES.replace('5', "A") + "changed\na\n",
            LINES.replace('5', marked) + "a\nb\n",
            ["from-b", "gone", "lines"],
        ]);
        assert_eq!(output(&sandbox, 0, &source), expected);
        assert_eq!(sandbox.read("lines"), LINES.replace('5', "A\nB"));
    }
}

#[test]
fn a_failed_set_up_is_an_error() {
    let sandbox = repository();
    let source =
        "return caught(worktree({ setup: 'touch half; echo no such package >&2; false' }))";
    mentions(&output(&sandbox, 0, source), "no such package");
    has_no_worktree(&sandbox);
}

#[test]
fn many_start_at_once_and_only_the_touched_ones_are_kept() {
    let sandbox = repository();
    let source = r#"
        const commit = "[[bash git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m x]]";
        const prompts = ["[[write ../lines edited]]", "[[touch new]] [[fail]]", commit, "[[bash mkdir reports; echo kept > reports/audit.md]]"];
        return agents([...prompts, ...Array(8).fill("[[cat file]]")], { isolation: "worktree", cwd: "sub" });"#;
    let ran = run(&sandbox, source, &["--concurrency", "12", "--sandbox", "off"]).exits(3);
    let results = ran.says("moonflow/").json()["output"].take();
    let (touched, untouched) = results.as_array().unwrap().split_at(4);
    assert!(untouched.iter().all(|it| it["output"] == "uncommitted" && it["worktree"].is_null()));
    assert_eq!(read_in(&touched[3]["worktree"], "sub/reports/audit.md"), "kept\n");
    assert_eq!(branches(&sandbox).len(), 4);
    let number = touched[0]["id"].to_string();
    assert!(sandbox.moonflow(&["diff", "--agent", &number]).exits(0).stdout.contains("+edited"));

    sandbox.git(&["merge", touched[0]["worktree"]["branch"].as_str().unwrap()]);
    assert_eq!(["lines", "sub/file"].map(|it| sandbox.read(it)), ["edited", "uncommitted"]);
    let deleted = sandbox.moonflow(&["delete-run", "latest", "--yes"]).exits(0).stdout;
    let listed = |text: &str| {
        let paths = touched.iter().map(|it| it["worktree"]["path"].as_str().unwrap());
        paths.map(|path| text.contains(path)).collect::<Vec<_>>()
    };
    assert_eq!(listed(&deleted), [false, true, true, true]);
    fs::write(sandbox.path("sub/new"), "").unwrap();
    let cleaned = sandbox.moonflow(&["cleanup", "--yes"]).exits(0).stdout;
    assert_eq!(listed(&cleaned), [false, false, true, true]);
    assert_eq!(sandbox.git(&["worktree", "list"]).lines().count(), 3);
}

#[test]
fn a_persona_or_another_runtimes_word_can_ask_for_one() {
    let sandbox = repository();
    sandbox.write(".claude/agents/loner.md", "---\nname: loner\nisolation: worktree\n---\nWork.");
    let source =
        r#"return (await agents(["[[write lines x]]"], { agentType: "loner" }))[0].worktree"#;
    assert_eq!(read_in(&output(&sandbox, 0, source), "lines"), "x");
    output(&sandbox, 0, r#"return agent("[[write lines x]]", { worktree: true })"#);
    assert_eq!(sandbox.read("lines"), LINES);
}

#[test]
fn each_starts_from_the_project_as_it_is_then() {
    let source = r#"
        await agent("[[cat sub/file]]", { isolation: "worktree" });
        await bash("echo second > sub/file; git -c user.name=a -c user.email=a@example.com commit -qam x");
        return agent("[[cat sub/file]]", { isolation: "worktree" });"#;
    assert_eq!(output(&repository(), 0, source), "second");
}

#[test]
fn a_resume_goes_on_in_the_same_one() {
    let sandbox = repository();
    let source = r#"
        const tree = await worktree();
        await agent("[[append lines once]]", { cwd: tree.path });
        await agents(["looker", { prompt: "editor", isolation: null, cwd: tree.path }], { isolation: "worktree" });
        return (await tree.merge()).files;"#;
    sandbox.workflow("w", source);
    sandbox.steer(&[("looker", "[[hang]]"), ("editor", "[[append lines half]] [[hang]]")]);
    let mut first = sandbox.command(&["run", "w"]).stderr(Stdio::null()).spawn().unwrap();
    let has_edited = || {
        let launches = sandbox.launches();
        let lines = || fs::read_to_string(launches[0].cwd.join("lines")).unwrap();
        launches.len() == 3 && lines().contains("half")
    };
    wait_until("both are at work", has_edited);
    sandbox.moonflow(&["cancel", "latest"]).exits(0);
    first.wait().unwrap();
    sandbox.steer(&[("editor", "[[append lines whole]]")]);
    sandbox.moonflow(&["resume"]).exits(0);
    let mut places: Vec<_> = sandbox.launches().into_iter().map(|launch| launch.cwd).collect();
    assert_eq!(places.len(), 5);
    places.sort();
    places.dedup();
    assert_eq!(places.len(), 2);
    assert_eq!(sandbox.read("lines").matches("once").count(), 1);
    has_no_worktree(&sandbox);
}

/// Each of two agents edits a worktree, which is merged, but `b` fails the first time.
fn half_done() -> Sandbox {
    let sandbox = repository();
    let source = r#"
        const trees = await pipeline(["a", "b"], async (name) => {
            const tree = await worktree({ name });
            return await agent(`[[append ${name} edit]] from ${name}`, { cwd: tree.path }) && tree;
        });
        if (trees.includes(null)) return "unfinished";
        for (const tree of trees) await tree.merge();
        return await readFile("a") + await readFile("b");"#;
    sandbox.steer(&[("from b", "[[append b failed]] [[fail]]")]);
    run(&sandbox, source, &[]).exits(3);
    sandbox.steer(&[]);
    sandbox
}

#[track_caller]
fn finishes_with_one_call(sandbox: &Sandbox, mut command: std::process::Command) {
    let finished = Finished::from(command.output().unwrap()).exits(0);
    assert_eq!(finished.stdout.split_whitespace().collect::<String>(), "editedit");
    assert_eq!(sandbox.launches().len(), 3, "{}", finished.stderr);
}

#[test]
fn a_retried_agent_starts_clean_and_a_change_elsewhere_repays_nobody() {
    let sandbox = half_done();
    sandbox.write("untracked", "changed meanwhile");
    finishes_with_one_call(&sandbox, sandbox.command(&["resume", "latest"]));
    has_no_worktree(&sandbox);
}

#[test]
fn a_fork_and_a_moved_project_reuse_the_edits() {
    let sandbox = half_done();
    finishes_with_one_call(&sandbox, sandbox.command(&["fork", "latest"]));

    let sandbox = half_done();
    fs::rename(sandbox.outside("project"), sandbox.outside("moved")).unwrap();
    let mut resume = sandbox.command(&["resume", "latest"]);
    resume.current_dir(sandbox.outside("moved"));
    finishes_with_one_call(&sandbox, resume);
    fs::rename(sandbox.outside("moved"), sandbox.outside("project")).unwrap();
    has_no_worktree(&sandbox);
}

#[test]
fn a_copied_project_leaves_the_originals_worktrees_alone() {
    let sandbox = half_done();
    let copy = std::process::Command::new("cp")
        .arg("-a")
        .args([sandbox.outside("project"), sandbox.outside("copy")])
        .status();
    assert!(copy.unwrap().success());
    let mut resume = sandbox.command(&["resume", "latest", "--reapply"]);
    let paid = sandbox.launches().len();
    Finished::from(resume.current_dir(sandbox.outside("copy")).output().unwrap()).exits(0);
    assert_eq!(sandbox.launches().len(), paid + 1, "only the failed agent runs again");
    let finished = sandbox.moonflow(&["resume", "latest"]).exits(0);
    assert_eq!(finished.stdout.split_whitespace().collect::<String>(), "editedit");
}

#[test]
fn a_resume_brings_the_persons_change_into_a_kept_worktree() {
    let sandbox = repository();
    let source = r#"
        const tree = await worktree({ name: "kept" });
        await agent("[[append lines edit]]", { cwd: tree.path });
        const seen = await sh(tree, "cat untracked");
        return await agent("last") && seen;"#;
    sandbox.steer(&[("last", "[[fail]]")]);
    run(&sandbox, &script(source), &[]).exits(3);
    sandbox.steer(&[]);
    sandbox.write("untracked", "changed meanwhile");
    assert_eq!(sandbox.moonflow(&["resume", "latest"]).exits(0).stdout, "changed meanwhile\n");
    assert_eq!(sandbox.launches().len(), 3);
}

#[test]
fn a_file_against_a_folder_is_a_conflict_that_can_be_mended() {
    for (in_worktree, in_project, conflict) in [
        ("echo w > new", "mkdir new; echo p > new/file", "new"),
        ("mkdir new; echo w > new/file", "echo p > new", "new/file"),
    ] {
        let sandbox = repository();
        let source = script(&format!(
            r#"const tree = await worktree();
            await sh(tree, "{in_worktree}; echo w > other");
            await sh(null, "{in_project}");
            const {{ ok, conflicts }} = await tree.merge(), had = await sh(null, "ls");
            await sh(tree, "mv new renamed");
            await tree.merge();
            return [ok, conflicts, had.includes("other"), await sh(null, "grep -rh . new renamed other")];"#
        ));
        assert_eq!(output(&sandbox, 0, &source), json!([false, [conflict], false, "p\nw\nw\n"]));
    }
}

#[test]
fn what_is_in_the_way_of_a_merge_stays_and_so_does_the_work() {
    for (in_worktree, in_project, conflicts, set_aside) in [
        ("rm gone; mkdir gone; echo w > gone/x", "echo p >> gone", &["gone/x"][..], &[][..]),
        ("rm -r sub; echo w > sub", "echo p >> sub/file", &["sub"], &[]),
        ("echo w > new", "mkdir -p new/empty", &["new"], &[]),
        ("mkdir new; echo w > new/.env", "echo p > new", &[], &["new/.env"]),
    ] {
        let sandbox = repository();
        let source = script(&format!(
            r#"const tree = await worktree();
            await sh(tree, "{in_worktree}");
            await sh(null, "{in_project}");
            const {{ conflicts, setAside }} = await tree.merge({{ keep: true }});
            return [conflicts, setAside, await sh(tree, "grep -rhx w .")];"#
        ));
        assert_eq!(output(&sandbox, 0, &source), json!([conflicts, set_aside, "w\n"]));
    }
}

#[test]
fn a_worktree_can_turn_a_folder_into_a_file_and_a_file_into_a_folder() {
    let source = script(
        r#"const tree = await worktree();
        await sh(tree, "rm -r sub gone; echo a > sub; mkdir gone; echo b > gone/file");
        return [(await tree.merge()).ok, await sh(null, "cat sub gone/file")];"#,
    );
    assert_eq!(output(&repository(), 0, &source), json!([true, "a\nb\n"]));
}

#[test]
fn a_worktree_that_a_crash_left_half_made_is_made_again() {
    let sandbox = half_done();
    let launch = sandbox.launches().into_iter().find(|it| it.prompt.contains("from a")).unwrap();
    fs::remove_file(Path::new(&launch.cwd).with_extension("json")).unwrap();
    fs::remove_file(Path::new(&launch.cwd).join("lines")).unwrap();
    finishes_with_one_call(&sandbox, sandbox.command(&["resume", "latest"]));
}

#[test]
fn a_deleted_worktree_is_asked_about() {
    let sandbox = half_done();
    let launch = sandbox.launches().into_iter().find(|it| it.prompt.contains("from a")).unwrap();
    fs::remove_dir_all(launch.cwd).unwrap();
    sandbox.moonflow(&["resume", "latest"]).exits(2).says("--reapply");
    finishes_with_one_call(&sandbox, sandbox.command(&["resume", "latest", "--reapply"]));
}

#[test]
fn a_dry_run_goes_through_and_makes_nothing() {
    let sandbox = repository();
    let source = r#"
        const mark = await checkpoint();
        const [{ worktree: own }] = await agents(["edit"], { isolation: "worktree" });
        const tree = await worktree({ setup: "false" });
        await bash("true", { cwd: `${tree.path}/sub` });
        await mark.restore();
        return [own.branch.length > 0, (await own.merge()).ok, await readFile(`${tree.path}/sub/file`)];"#;
    let dry = run(&sandbox, source, &["--dry-run"]).exits(0).json();
    assert_eq!(dry["output"], json!([true, true, "uncommitted"]));
    has_no_worktree(&sandbox);
    let graph = sandbox.moonflow(&["graph", "w"]).exits(0).stdout;
    assert!(
        ["worktree merge", "checkpoint restore", "bash false"].iter().all(|it| graph.contains(it))
    );
}

#[test]
fn a_restore_takes_back_only_what_the_run_changed_and_nothing_ignored() {
    let sandbox = repository();
    sandbox.write("db.sqlite", "before");
    let source = script(
        r#"
        await writeFile("earlier", "stays");
        const mark = await checkpoint();
        await agent("[[write sub/file broken]] [[write db.sqlite after]]");
        await sh(null, "rm untracked; mkdir made reports; touch made/x reports/upload");
        const seen = [await mark.files(), await mark.diff()];
        return [...seen, await mark.restore(["made/x"]), await mark.restore(), await mark.diff()];"#,
    );
    let seen = output(&sandbox, 0, &source);
    assert_eq!(seen[0], json!(["made/x", "sub/file", "untracked"]));
    mentions(&seen[1], "+broken");
    assert_eq!(seen[2]["files"], json!(["made/x"]));
    assert_eq!((&seen[3]["files"], &seen[4]), (&json!(["sub/file", "untracked"]), &json!("")));
    assert_eq!(
        ["earlier", "sub/file", "untracked", "db.sqlite"].map(|file| sandbox.read(file)),
        ["stays", "uncommitted", "new", "after"]
    );
    assert!(sandbox.path("reports/upload").exists() && !sandbox.path("made").exists());
}

#[test]
fn a_restore_after_a_resume_spares_what_the_person_did_meanwhile() {
    let sandbox = repository();
    let source = r#"
        const mark = await checkpoint();
        await agent("[[bash sed -i s/1/one/ lines]]", { reads: [] });
        if (!await agent("judge", { tools: [] })) return "unfinished";
        return (await mark.restore()).files;"#;
    sandbox.steer(&[("judge", "[[fail]]")]);
    run(&sandbox, source, &[]).exits(3);
    sandbox.write("lines", sandbox.read("lines").replace('9', "nine"));
    sandbox.write("untracked", "mine");
    sandbox.steer(&[]);
    sandbox.moonflow(&["resume", "latest"]).exits(0);
    assert_eq!(
        [sandbox.read("lines"), sandbox.read("untracked")],
        [&LINES.replace('9', "nine"), "mine"]
    );
}
