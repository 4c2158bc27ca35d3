//! Resumes that once passed a stale answer off as current, paid twice, or repeated an effect.

use serde_json::json;

use super::world::Trouble::{Failure, Kill, Quota};
use super::world::{Cue, KILLED, World, output, source};
use crate::support::Finished;

const EACH: &str = "const files = await listFiles('src');\n";
const NOTHING: [&str; 0] = [];

/// Files `src/00` and so on, of which every `buggy`th has a bug.
fn world(count: usize, buggy: usize) -> World {
    let bugs = |number: usize| if number.is_multiple_of(buggy) { &[0][..] } else { &[] };
    World::new((0..count).map(|number| (format!("src/{number:02}"), source(bugs(number)))))
}

fn has_bug(world: &World) -> bool {
    world.files().iter().any(|(name, text)| name.starts_with("src") && text.contains("BUG"))
}

fn say_yes(world: &World, command: &[&str], question: &str) -> Finished {
    std::thread::scope(|threads| {
        let run =
            threads.spawn(|| world.attempt(&[command, &["--wait-for-answers"]].concat(), None));
        let is_waiting = || world.sandbox.moonflow(&["answer"]).stdout.contains(question);
        crate::support::wait_until("it asks", is_waiting);
        world.sandbox.moonflow(&["answer", "w", "yes"]).exits(0);
        run.join().unwrap()
    })
}

const REVIEWS: &str = "const files = await listFiles('src');
    const reviews = await Promise.all(files.map((f) => agent(`review ${f}`)));
    return agent(`say ${reviews.filter((r) => r[0] !== '0').length} files have bugs`)";

#[test]
fn only_the_reviews_that_read_a_changed_file_run_again() {
    for commits in [false, true] {
        let world = world(3, 9);
        world.at("say", Kill).run(REVIEWS).exits(KILLED);
        world.replace("src/01", "fine", "BUG");
        if commits {
            world.sandbox.commit_all();
        }
        world.paid();
        assert_eq!(output(world.resume(&[])), "2 files have bugs");
        assert_eq!(world.paid(), ["review src/01", "say 2 files have bugs"]);
    }
}

#[test]
fn an_answer_holds_again_when_its_file_is_changed_back() {
    let world = world(3, 9);
    assert_eq!(output(world.run(REVIEWS)), "1 files have bugs");
    let resume_after = |old, new| {
        world.replace("src/01", old, new);
        world.paid();
        let resumed = world.resume(&["--force"]);
        let is_foretold = !resumed.stderr.contains("Not reused");
        (output(resumed), world.paid().len(), is_foretold)
    };
    assert_eq!(resume_after("fine", "BUG"), (json!("2 files have bugs"), 2, false));
    for _ in 0..2 {
        assert_eq!(resume_after("BUG", "fine"), (json!("1 files have bugs"), 0, true));
        assert_eq!(resume_after("fine", "BUG"), (json!("2 files have bugs"), 0, true));
    }
}

#[test]
fn an_agent_that_ran_commands_does_not_go_back_to_an_older_answer() {
    let world = world(1, 9);
    world.run("return agent('shell bash tests.sh || true', { once: false })").exits(0);
    for (old, new, answer) in
        [("slot0=BUG", "slot0=fine", "0 fail"), ("slot0=fine", "slot0=BUG", "1 fail")]
    {
        world.replace("src/00", old, new);
        world.paid();
        assert_eq!(output(world.resume(&["--force"])), answer);
        assert_eq!(world.paid().len(), 1);
    }
}

#[test]
fn a_yes_to_a_later_answer_does_not_hold_for_an_older_one() {
    let world = world(1, 9);
    let script = "await agent('review src/00');
        return ask('Go on?', { kind: 'confirm' }).catch(() => 'not answered')";
    assert_eq!(world.run(script).json()["output"], "not answered");
    world.replace("src/00", "slot0=BUG", "slot0=fine");
    assert_eq!(say_yes(&world, &["resume", "--force"], "Go on?").json()["output"], true);
    assert_eq!(world.resume(&["--force"]).json()["output"], true);
    world.replace("src/00", "slot0=fine", "slot0=BUG");
    world.paid();
    assert_eq!(world.resume(&["--force"]).json()["output"], "not answered");
    assert_eq!(world.paid(), NOTHING);
}

#[test]
fn what_git_was_asked_is_asked_again_once_its_answer_may_differ() {
    for (question, persons_command, answer) in [
        ("git diff --cached --name-only", "add src/01", "src/01"),
        ("git -C . branch --show-current", "switch -c other", "other"),
        ("git log -1 --format=%s", "commit --allow-empty -m mine", "mine"),
        ("git diff-tree -r --no-commit-id --name-only HEAD", "commit -am mine", "src/01"),
    ] {
        for is_incremental in [false, true] {
            let world = world(2, 9);
            world.replace("src/01", "fine", "BUG");
            let script = format!(
                "await agent('review src/00');
                const answers = [(await bash('{question}')).stdout.trim(), await agent('shell {question}; echo .')];
                await agent('say last');
                return answers"
            );
            world.at("say last", Quota).run(&script).exits(4);
            world.sandbox.git(&Vec::from_iter(persons_command.split(' ')));
            world.paid();
            let command =
                if is_incremental { &["run", "w", "--incremental"][..] } else { &["resume"] };
            let answers = output(world.attempt(command, None));
            assert_eq!(answers, json!([answer, format!(".\n{answer}")]));
            assert_eq!(world.paid(), ["say last".into(), format!("shell {question}; echo .")]);
        }
    }
}

#[test]
fn the_runs_own_work_can_be_staged_and_committed_for_free() {
    let world = world(2, 9);
    world.replace("src/01", "fine", "BUG");
    let script = "await agent('shell git status --short');
        await agent('fix src/00');
        await bash('git add src/01');
        return agent('say last')";
    world.at("say last", Kill).run(script).exits(KILLED);
    world.paid();
    world.sandbox.git(&["add", "src/00"]);
    world.at("say last", Quota).resume(&[]).exits(4);
    world.sandbox.git(&["commit", "-m", "mine", "src/00"]);
    assert_eq!(output(world.resume(&[])), "last");
    assert_eq!(world.paid(), ["say last"]);
}

#[test]
fn a_run_that_only_reads_copies_only_what_git_lacks() {
    for is_committed in [true, false] {
        let world = world(2, 9);
        if !is_committed {
            world.replace("src/01", "fine", "BUG");
        }
        let record = world.run("return readFile('src/01')").exits(0).json();
        let journal = world.sandbox.journal(record["runId"].as_str().unwrap());
        let packs = journal.with_file_name("contents").read_dir().into_iter().flatten().flatten();
        let packs = packs.filter(|file| file.file_name().to_string_lossy().starts_with("pack-"));
        assert_eq!(packs.count(), usize::from(!is_committed));
    }
}

#[test]
fn new_instructions_make_every_review_run_again() {
    let world = world(3, 9);
    world.at("say", Kill).run(REVIEWS).exits(KILLED);
    world.sandbox.write("AGENTS.md", "Be strict.");
    world.paid();
    world.resume(&[]).exits(0);
    assert_eq!(world.paid().len(), 4);
}

#[test]
fn a_file_that_the_script_read_is_read_again() {
    let world = World::new([("spec.txt", "old")]);
    let script = "const spec = await readFile('spec.txt');
        return [await agent(`say first ${spec}`), await agent(`say second ${spec}`)]";
    world.at("say second", Quota).run(script).exits(4);
    world.sandbox.write("spec.txt", "new");
    assert_eq!(output(world.resume(&[])), json!(["first new", "second new"]));
}

#[test]
fn fixes_that_the_person_stashed_are_asked_about() {
    for (choice, calls) in [("--reapply", 1), ("--redo", 4)] {
        let world = world(3, 1);
        let script = "await Promise.all(files.map((f) => agent(`fix ${f}`)));
            const tests = await bash('bash tests.sh');
            return agent(`say ${tests.stdout}`)";
        world.at("say", Quota).run(&format!("{EACH}{script}")).exits(4);
        world.sandbox.git(&["stash"]);
        world.paid();
        world.resume(&[]).exits(2).says("--reapply").says("--redo");
        assert_eq!(output(world.resume(&[choice])), "0 fail");
        assert_eq!((world.paid().len(), has_bug(&world)), (calls, false));
    }
}

#[test]
fn a_template_is_not_written_over_its_fix() {
    let world = world(1, 1);
    let script =
        "await agent('review src/00'); await writeFile('f', 'a=BUG'); await agent('fix f')";
    world.at("review", Failure).run(script).exits(3);
    world.paid();
    world.resume(&[]).exits(0);
    assert_eq!(world.paid(), ["review src/00"]);
    assert_eq!(world.sandbox.read("f"), "a=FIXED");
}

#[test]
fn a_work_list_is_made_from_the_files_as_they_were() {
    let world = world(3, 1);
    let script = "await agent('say plan');
        const list = (await bash('grep -l BUG src/*')).stdout.trim().split('\\n');
        return Promise.all(list.map((f) => agent(`fix ${f}`)))";
    world.at("say", Failure).at("fix src/01", Failure).run(script).exits(3);
    world.paid();
    assert_eq!(output(world.resume(&[])), json!(["fixed 1", "fixed 1", "fixed 1"]));
    assert_eq!(world.paid(), ["fix src/01", "say plan"]);
    assert!(!has_bug(&world));
}

#[test]
fn a_retried_review_sees_the_bug_that_a_later_call_fixed() {
    let world = world(1, 1);
    let script =
        "const before = await agent('review src/00'); await agent('fix src/00'); return before";
    world.at("review", Failure).run(script).exits(3);
    assert_eq!(output(world.resume(&[])), "1 bugs in src/00, version 1");
    assert!(!has_bug(&world));
}

#[test]
fn one_failed_fixer_among_fifty_files_costs_one_call() {
    let mend = "let bugs = 0;
        const mend = async (f) => {
          if ((await agent(`review ${f}`))[0] === '0') return;
          bugs++;
          await agent(`fix ${f}`);
        };";
    for work in [
        "for (const f of files) await mend(f);",
        "for (let i = 0; i < 50; i += 10) await Promise.all(files.slice(i, i + 10).map(mend));",
        "await pipeline(files, mend); await agents(files.map((f) => `say ${f}`), { tools: [] });",
    ] {
        let world = world(50, 5);
        world.at("fix src/00", Failure).run(&format!("{EACH}{mend}{work} return bugs")).exits(3);
        world.paid();
        assert_eq!(output(world.resume(&[])), 10);
        assert_eq!(world.paid(), ["fix src/00"], "{work}");
        assert!(!has_bug(&world));
    }
}

#[test]
fn an_agent_killed_between_two_edits_makes_each_once() {
    let world = world(2, 9);
    world.expect(Cue::Order("bump".into(), 2), Kill);
    world.run("return agent('bump src/00 src/01')").exits(KILLED);
    world.resume(&[]).exits(0);
    assert!(["src/00", "src/01"].iter().all(|it| world.sandbox.read(it).starts_with("version=2;")));
}

#[test]
fn issues_are_opened_once_though_the_first_review_is_retried() {
    let world = world(5, 1);
    let script = "for (const f of files) {
          await agent(`review ${f}`);
          await bash(`bash open-issue.sh ${f}`);
        }";
    world.at("review", Failure).run(&format!("{EACH}{script}")).exits(3);
    world.resume(&[]).exits(0);
    assert_eq!(world.issues(), ["src/00", "src/01", "src/02", "src/03", "src/04"]);
}

#[test]
fn a_second_pull_request_needs_consent() {
    for options in ["{}", "{ cache: true }", "{ throwOnError: true }"] {
        let world = world(3, 1);
        let script = format!(
            "{EACH}await Promise.all(files.map((f) => agent(`fix ${{f}}`)));
            await bash('git commit -qam Fix', {options});
            await bash('bash open-issue.sh pull-request', {options});"
        );
        world.at("fix src/01", Failure).run(&script).exits(3);
        world.resume(&[]).exits(4).says("open-issue.sh pull-request").says("--commands keep");
        world.resume(&["--commands", "keep"]).exits(0);
        assert_eq!(world.issues(), ["pull-request"]);
        assert_eq!(world.sandbox.git(&["log", "--format=%s"]), "Fix\ntest\n");
        assert_eq!((&*world.sandbox.git(&["status", "--short"]), has_bug(&world)), ("", false));
    }
}

const DEPLOY: &str = "const version = await readFile('version');
    await bash(`bash open-issue.sh ${version}`, {})";

fn resume_at(world: &World, version: &str, flags: &[&str]) -> Finished {
    world.sandbox.write("version", version);
    world.resume(&[&["--force"], flags].concat())
}

#[test]
fn a_command_is_not_reused_once_another_has_run_in_its_place() {
    let world = World::new([("version", "a")]);
    world.run(DEPLOY).exits(0);
    for version in ["b", "a", "b"] {
        resume_at(&world, version, &[]).exits(4);
        resume_at(&world, version, &["--commands", "again"]).exits(0);
        resume_at(&world, version, &[]).exits(0);
    }
    assert_eq!(world.issues(), ["a", "a", "b", "b"]);

    let world = World::new([("version", "a")]);
    world.run(&DEPLOY.replace("{})", "{ once: false })")).exits(0);
    for version in ["b", "c", "a", "a", "b"] {
        resume_at(&world, version, &[]).exits(0);
    }
    assert_eq!(world.issues(), ["a", "a", "b", "b", "c"]);
}

fn resume_with(world: &World, script: &str, flags: &[&str]) -> Finished {
    world.sandbox.workflow("w", script);
    world.resume(&[&["--force"], flags].concat())
}

/// Resumes with a script in which the command for `version` comes after so many other steps.
fn resume_edited(world: &World, version: &str, steps: usize, flags: &[&str]) -> Finished {
    let before = "log('a step');".repeat(steps);
    resume_with(world, &format!("{before} await bash('bash open-issue.sh {version}')"), flags)
}

#[test]
fn a_command_that_an_edit_moves_and_changes_may_still_be_a_repeat() {
    let world = World::new([("version", "a")]);
    world.run("await bash('bash open-issue.sh a')").exits(0);
    for (before, version, steps) in [("a", "b", 1), ("b", "a", 0), ("a", "c", 2), ("c", "b", 1)] {
        let paused = resume_edited(&world, version, steps, &[]);
        paused.exits(4).says(&format!("before: bash open-issue.sh {before}"));
        resume_edited(&world, version, steps, &["--commands", "again"]).exits(0);
        resume_edited(&world, version, steps, &[]).exits(0);
    }
    assert_eq!(world.issues(), ["a", "a", "b", "b", "c"]);

    resume_edited(&world, "d", 3, &[]).exits(4);
    resume_edited(&world, "e", 4, &[]).exits(4).says("before: bash open-issue.sh b");
    resume_edited(&world, "e", 4, &["--commands", "keep"]).exits(0);
    assert_eq!(world.issues().len(), 5);
}

#[test]
fn a_pause_names_the_command_that_ran_last() {
    let world = World::new([("version", "a")]);
    let pauses_after = |before: &str, version: &str, steps: usize| {
        let paused = resume_edited(&world, version, steps, &[]);
        paused.exits(4).says(&format!("before: bash open-issue.sh {before}"));
    };
    world.run("await bash('bash open-issue.sh a')").exits(0);
    pauses_after("a", "b", 1);
    pauses_after("a", "c", 2);
    resume_edited(&world, "c", 2, &["--commands", "again"]).exits(0);
    pauses_after("c", "a", 0);
    pauses_after("c", "b", 1);
    resume_edited(&world, "b", 1, &["--commands", "keep"]).exits(0);
    pauses_after("c", "d", 3);
    assert_eq!(world.issues(), ["a", "c"]);
}

#[test]
fn a_command_that_an_edit_only_adds_is_no_repeat() {
    let world = World::new([("version", "a")]);
    let open = |name: &str| format!("await bash('bash open-issue.sh {name}', {{ reads: [] }});");
    world.run(&open("a")).exits(0);
    resume_with(&world, &format!("log(1); {}{}", open("b"), open("a")), &[]).exits(0);
    // Only the first new command may be the one that is gone.
    let script = format!("log(1); log(2); log(3); {}{}{}", open("b"), open("c"), open("d"));
    resume_with(&world, &script, &[]).exits(4).says("before: bash open-issue.sh a");
    resume_with(&world, &script, &["--commands", "keep"]).exits(0);
    assert_eq!(world.issues(), ["a", "b", "d"]);
}

#[test]
fn a_command_stands_if_the_one_in_its_place_never_ran() {
    let world = World::new([("version", "a")]);
    world.run(DEPLOY).exits(0);
    resume_at(&world, "b", &[]).exits(4);
    resume_at(&world, "a", &[]).exits(0);
    resume_at(&world, "c", &[]).exits(4);
    resume_at(&world, "c", &["--commands", "keep"]).exits(0);
    resume_at(&world, "a", &[]).exits(0);
    assert_eq!(world.issues(), ["a"]);
}

#[test]
fn a_changed_command_can_keep_the_result_of_the_one_that_ran() {
    for held_back in [&["b"][..], &["b", "b"], &["b", "c"]] {
        let world = World::new([("version", "a")]);
        world.run(DEPLOY).exits(0);
        for version in held_back {
            resume_at(&world, version, &[]).exits(4).says("before: bash open-issue.sh a");
        }
        world.resume(&["--commands", "keep"]).exits(0);
        world.resume(&["--force"]).exits(0);
        assert_eq!(world.issues(), ["a"]);
    }
}

#[test]
fn a_new_item_in_a_loop_takes_the_place_of_no_command_that_is_still_asked_for() {
    let world = World::new([("version", "b c")]);
    let script = "for (const name of (await readFile('version')).split(' '))
        await bash(`bash open-issue.sh ${name}`, { once: false, reads: [] })";
    world.run(script).exits(0);
    for names in ["a b c", "a b c", "c b a"] {
        resume_at(&world, names, &[]).exits(0);
    }
    assert_eq!(world.issues(), ["a", "b", "c"]);
}

#[test]
fn a_failure_on_another_version_does_not_count_after_going_back() {
    let world = World::new([("version", "a")]);
    world.run("return agent(`say ${await readFile('version')}`)").exits(0);
    resume_at(world.at("say b", Failure), "b", &[]).exits(3);
    assert_eq!(output(resume_at(&world, "a", &[])), "a");
}

#[test]
fn a_tester_that_left_a_report_runs_again_after_a_retried_edit() {
    let world = world(1, 9);
    let script = "await agent('write src/new a=BUG'); return agent('shell bash tests.sh || true')";
    assert_eq!(world.at("write", Failure).run(script).exits(3).json()["output"], "1 fail");
    assert_eq!(output(world.resume(&[])), "2 fail");
}

#[test]
fn a_yes_does_not_hold_for_another_plan() {
    let world = World::new([("plan.md", "old")]);
    let script = "await agent('write plan.md new');
        return ask('Apply plan.md?', { kind: 'confirm' }).catch(() => 'asked again')";
    world.sandbox.workflow("w", script);
    world.at("write", Failure);
    assert_eq!(say_yes(&world, &["run", "w"], "Apply plan.md?").exits(3).json()["output"], true);
    assert_eq!(world.resume(&[]).json()["output"], "asked again");
}

#[test]
fn a_kill_during_a_command_costs_no_later_review() {
    let world = world(20, 1);
    let script = "await agent('fix src/00');
        await bash('if [ -e ../kill ]; then echo > ../tmp/running; sleep 90; fi', { cache: false, once: false });
        return agents(files.slice(1).map((f) => `review ${f}`), { tools: ['read'] })";
    world.at("fix", Failure).run(&format!("{EACH}{script}")).exits(3);
    std::fs::write(world.sandbox.outside("kill"), "").unwrap();
    std::thread::scope(|threads| {
        let resume = threads.spawn(|| world.resume(&[]));
        crate::support::wait_until("it runs", || world.sandbox.outside("tmp/running").exists());
        world.kill();
        resume.join().unwrap().exits(KILLED);
    });
    std::fs::remove_file(world.sandbox.outside("kill")).unwrap();
    world.paid();
    world.resume(&[]).exits(0);
    assert_eq!(world.paid(), NOTHING);
}

#[test]
fn a_reading_command_gives_the_new_text() {
    for options in ["{}", "{ cache: false }"] {
        let world = World::new([("a.txt", "old")]);
        world.run(&format!("return (await bash('cat a.txt', {options})).stdout")).exits(0);
        world.sandbox.write("a.txt", "new");
        assert_eq!(output(world.resume(&["--force"])), "new");
    }
}

#[test]
fn a_command_that_timed_out_runs_with_a_longer_limit() {
    let world = world(1, 1);
    let script = "const { ok } = await bash('sleep 0.3', { timeoutMs: 50 }); await agent('say x'); return ok";
    assert_eq!(world.run(script).json()["output"], false);
    world.replace(".pi/workflows/w.js", "50", "90000");
    assert_eq!(output(world.resume(&["--force"])), true);
}

#[test]
fn a_fork_starts_from_the_files_as_they_were() {
    let world = world(2, 1);
    let script = "phase('Look'); await agent('review src/00');
        phase('Fix'); return Promise.all([agent('bump src/00'), agent('fix src/01')])";
    world.run(script).exits(0);
    world.paid();
    let forked = world.attempt(&["fork", "w", "--before", "Fix"], None);
    assert_eq!(output(forked), json!(["bumped", "fixed 1"]));
    assert_eq!(world.paid(), ["bump src/00", "fix src/01"]);
    assert!(world.sandbox.read("src/00").starts_with("version=2;"));
}

#[test]
fn a_dry_resume_foretells_the_calls_and_changes_nothing() {
    let world = world(20, 1);
    let script = "await agent('bump ' + files.join(' '));
        return agents(files.map((f) => `review ${f}`))";
    world.at("bump", Failure).run(&format!("{EACH}{script}")).exits(3);
    let (files, _) = (world.files(), world.paid());
    let foretold = world.resume(&["--dry-run"]);
    assert_eq!((world.files(), world.paid().len()), (files, 0));
    world.resume(&[]).exits(0);
    assert_eq!(world.paid().len(), 21);
    assert!(foretold.stdout.contains("21"), "{foretold:?}");
}

#[test]
fn an_incremental_run_pays_for_what_changed() {
    let world = world(20, 99);
    world.run(REVIEWS).exits(0);
    world.replace("src/03", "fine", "BUG");
    world.sandbox.write("src/new", source(&[1]));
    world.sandbox.commit_all();
    world.paid();
    assert_eq!(output(world.attempt(&["run", "w", "--incremental"], None)), "3 files have bugs");
    assert_eq!(world.paid(), ["review src/03", "review src/new", "say 3 files have bugs"]);
}

#[test]
fn a_folder_that_a_command_moved_is_moved_back_for_a_retry() {
    let world = world(1, 1);
    let script = "const found = await agent('review src/00');
        await bash('sleep 0.1; mv src lib');
        return [found, await listFiles('lib')]";
    std::thread::sleep(std::time::Duration::from_millis(50));
    world.at("review", Failure).run(script).exits(3);
    assert_eq!(output(world.resume(&[])), json!(["1 bugs in src/00, version 1", ["lib/00"]]));
    assert!(!world.sandbox.path("src").exists());
}

#[test]
fn a_lost_commit_stops_a_resume_but_not_an_incremental_run() {
    let world = world(3, 9);
    world.run(REVIEWS).exits(0);
    std::fs::remove_dir_all(world.sandbox.path(".git")).unwrap();
    world.replace("src/01", "fine", "BUG");
    world.sandbox.commit_all();
    world.resume(&["--force"]).exits(1).says("no longer has");
    assert_eq!(output(world.attempt(&["run", "w", "--incremental"], None)), "2 files have bugs");
}
