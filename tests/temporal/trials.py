"""Runs on workers, through a real Temporal server. Each worker has a network of its own, and cannot see the run's files."""

import json
import os
import signal
import subprocess
import threading
import unittest

import cluster
from cluster import MOONFLOW, ROOT, environment, git, stop, wait_until

COLLECTOR_PORT, TRACKER_PORT, TLS_PORT = 4318, 8001, 7443
asked, gates, spans, issues = [], {}, [], []


def before_reply(name, turn):
    if turn == 0:
        asked.append(name)
    if (name, turn) in gates and asked.count(name) == 1:
        gates[name, turn].wait()


def collect(request):
    spans.extend(request["resourceSpans"][0]["scopeSpans"][0]["spans"])
    return "{}"


def setUpModule():
    cluster.open_cluster()
    cluster.serve_model(before_reply)
    cluster.serve_http(COLLECTOR_PORT, collect)
    cluster.serve_http(TRACKER_PORT, lambda issue: issues.append(issue) or "opened")


def open_issue(number):
    request = f"POST / HTTP/1.0\\r\\ncontent-length: 1\\r\\n\\r\\n{number}"
    return f'exec 3<>/dev/tcp/127.0.0.1/{TRACKER_PORT} && printf "{request}" >&3 && tail -1 <&3'


class Trial(unittest.TestCase):
    def setUp(self):
        self.team = cluster.Team(self.id().rsplit(".")[-1][:40])
        notes = "".join(f"{line}\n" for line in range(1, 10))
        self.project = self.team.new_project({"notes.txt": notes})
        for happenings in [asked, gates, issues]:
            happenings.clear()

    def write(self, name, text):
        (self.project / name).write_text(text)

    def read(self, name):
        return (self.project / name).read_text()

    def worker(self, name, slots=2, **more):
        worker = cluster.Worker(self.team, name, slots, ports=[TRACKER_PORT, TLS_PORT], **more)
        self.addCleanup(worker.kill)
        return worker

    def run_remote(self, script, *flags, **variables):
        self.write(".pi/workflows/w.js", script)
        run = cluster.launch(self.project, "run", "w", "--remote", *flags, **variables)
        self.addCleanup(stop, run)
        return run

    def resume(self, *flags):
        return cluster.launch(self.project, "resume", *flags)

    def moonflow(self, *words):
        return subprocess.check_output([MOONFLOW, *words], cwd=self.project, env=environment(self.project.parent), text=True)

    def output(self, run, code=0):
        printed, self.said = run.communicate(timeout=180)
        self.assertEqual(run.returncode, code, printed + self.said)
        self.assertEqual(self.team.refs(), [])
        self.assertEqual(git(self.project, "for-each-ref", "refs/moonflow/remote"), "")
        return json.loads(printed).get("output")

    def hold(self, name, turn=0):
        """The model keeps the first call of that name waiting."""
        gates[name, turn] = threading.Event()
        return gates[name, turn]


class Files(Trial):
    def test_files_and_large_texts_travel_and_keys_do_not(self):
        self.worker("one", settings="setup = 'echo ready > made-by-setup'")
        self.write("new.txt", "untracked")
        self.write(".env", "DB_PASSWORD=hunter2hunter2")
        run = self.run_remote("""
            await parallel([() => agent('a bash sed -i s/1/one/ notes.txt; echo ok'),
                            () => agent('b bash sed -i s/9/nine/ notes.txt; rm new.txt; echo ok')]);
            const there = await bash('ls -A; echo $OPENAI_API_KEY; head -1 notes.txt', {remote: true});
            const large = await agent('large \\uffff' + 'x'.repeat(5e6));
            const refused = await agent('secret ' + 'hunter2'.repeat(2)).catch(error => error.message);
            return [there.stdout.split('\\n'), large.length, refused];""", "--max-cost", "none")
        there, length, refused = self.output(run, 3)
        self.assertEqual(there, [".git", ".pi", "made-by-setup", "notes.txt", "[secret]", "one", ""])
        self.assertEqual(length, 5_000_007)
        self.assertIn("holds a secret", refused)
        self.assertEqual(self.read("notes.txt").split(), ["one", *"2345678", "nine"])
        self.assertEqual(sorted(os.listdir(self.project)), [".env", ".git", ".pi", "notes.txt"])

    def test_a_worker_has_the_history_and_what_is_not_committed(self):
        self.worker("one")
        self.write(".gitignore", "*.log\n.pi\n")
        self.write("kept.log", "added by force")
        git(self.project, "add", "--force", "kept.log")
        self.write("notes.txt", "changed")
        os.symlink("notes.txt", self.project / "ä link")
        status = git(self.project, "status", "--short")
        git(self.project, "checkout", "-q", "-b", "my/work")
        prompt = "look bash git log --format=%s%d; git status --short; cat kept.log 'ä link'"
        run = self.run_remote(f"return agent({json.dumps(prompt)})")
        self.assertEqual(self.output(run), f"first (HEAD -> my/work)\n{status}added by forcechanged")
        self.assertEqual(git(self.project, "status", "--short"), status)
        git(self.project, "add", "notes.txt")
        git(self.project, "checkout", "-q", "--detach")
        self.assertIn("first (HEAD)\nA  kept.log\nM  notes.txt\n", self.output(self.resume("--force")))

    def test_edits_that_conflict_are_not_made_at_all(self):
        self.worker("one")
        gate = self.hold("conflict")
        run = self.run_remote("return agent('conflict bash sed -i s/1/theirs/ notes.txt; echo x | tee other')")
        wait_until("the call", lambda: asked)
        self.write("notes.txt", self.read("notes.txt").replace("1", "mine"))
        gate.set()
        self.output(run, 1)
        self.assertIn("conflict with changes made meanwhile to notes.txt", self.said)
        self.assertTrue(self.read("notes.txt").startswith("mine"))
        self.assertFalse((self.project / "other").exists())

    def test_shells_never_replace_each_others_edits_to_an_untracked_file(self):
        self.worker("one")
        self.write("draft.js", "one\ntwo\nthree\n")
        held = [self.hold("one"), self.hold("two")]
        run = self.run_remote("""
            await agent('first bash sed -i s/three/THREE/ draft.js; echo ok');
            const edit = word => agent(`${word} bash sed -i s/${word}/new/ draft.js; echo ${word} | tee -a draft.js`);
            return parallel(['one', 'two'].map(word => () => edit(word)));""", "--max-cost", "none")
        wait_until("both calls", lambda: len(asked) == 3)
        held[0].set()
        wait_until("the first's edit", lambda: "new" in self.read("draft.js"))
        held[1].set()
        self.output(run, 3)
        self.assertIn("made meanwhile to draft.js. What came back is kept in", self.said)
        self.assertEqual(self.read("draft.js"), "new\ntwo\nTHREE\none\n")

    def test_only_whole_paths_lead_to_the_workers_folder(self):
        self.worker("one")
        others = [f"{lead}{self.project}/x" for lead in ["src", ".", "~", "**", "${A}", '"$A"', "<a>", "http:/"]]
        self.write("expected", "\n".join(others) + "\n")
        notes = f"{self.project}/notes.txt"
        command = f"cat >{self.project}/got <<'END'\n" + "\n".join(others) + f"\nEND\nA={notes}; cat $A {notes} '{notes}' \"{notes}\" | wc -l"
        self.assertEqual(self.output(self.run_remote(f"return (await bash({json.dumps(command)}, {{remote: true}})).stdout")), "36\n")
        self.assertEqual(self.read("got"), self.read("expected"))

    def test_an_ignored_file_is_recorded_as_absent(self):
        self.worker("one", slots=3)
        self.write(".gitignore", "data\n")
        (self.project / "data").mkdir()
        self.write("data/in.txt", "rows")
        script = "return parallel(['file read data/in.txt', 'folder bash ls data', 'same read notes.txt'].map(it => () => agent(it)))"
        self.assertNotIn("rows", self.output(self.run_remote(script))[0])
        asked.clear()
        model = {"OPENAI_BASE_URL": f"http://127.0.0.1:{cluster.MODEL_PORT}/v1", "OPENAI_API_KEY": "sk-key-of-the-run"}
        self.assertIn("rows", self.output(cluster.launch(self.project, "run", "w", "--incremental", **model))[0])
        self.assertEqual(sorted(asked), ["file", "folder"])

    def test_a_file_with_a_secret_travels_in_neither_direction(self):
        self.worker("one", variables={"DEPLOY_TOKEN": "token-of-the-worker", "DOOR": "word-of-the-worker"})
        self.write(".env", "DB_PASSWORD=hunter2hunter2")
        run = self.run_remote("""
            const errors = [], note = error => errors.push(error.message);
            await bash('echo $DEPLOY_TOKEN | tee npmrc.txt >> notes.txt; echo paid for > work.txt', {remote: true}).catch(note);
            await agent('door bash echo $DOOR | tee door.txt', {keys: ['DOOR']}).catch(note);
            await bash('touch cache-$DEPLOY_TOKEN', {remote: true}).catch(note);
            await bash('touch .env.$DEPLOY_TOKEN', {remote: true});
            await bash('. ./.env; touch named-$DB_PASSWORD');
            await bash('echo named', {remote: true}).catch(note);
            await bash('rm named-*; cat .env > env.bak');
            await bash('true', {remote: true}).catch(note);
            await bash('git add env.bak; rm env.bak');
            await bash('echo staged', {remote: true}).catch(note);
            return errors;""")
        errors = self.output(run, 3)
        causes = ["secret in notes.txt, npmrc.txt,", "secret in door.txt,", "secret in cache-[secret],"]
        causes += ["named-[secret] holds a secret", "env.bak holds a secret", "env.bak holds a secret"]
        for cause, error in zip(causes, errors, strict=True):
            self.assertIn(cause, error)
        self.assertFalse((self.project / "work.txt").exists())
        git(self.project, "apply", errors[0].split()[-1])
        self.assertEqual(git(self.project, "status", "--short", "*.txt"), "?? work.txt\n")
        everything = subprocess.check_output(["git", "cat-file", "--batch-all-objects", "--batch"], cwd=self.team.remote)
        self.assertNotRegex(everything, b"hunter2|token-of-the|word-of-the")

    def test_a_resume_sends_a_call_once_the_secret_is_ignored(self):
        self.worker("one")
        for name in [".env", "env.bak"]:
            self.write(name, "DB_PASSWORD=hunter2hunter2")
        self.output(self.run_remote("return (await bash('echo sent', {remote: true})).stdout"), 1)
        self.write(".gitignore", "env.bak\n")
        self.assertEqual(self.output(self.resume()), "sent\n")

    def test_a_secret_that_the_setup_writes_stops_a_call_before_it_is_paid_for(self):
        self.worker("one", settings="setup = 'echo $OPENAI_API_KEY > key.txt'")
        self.output(self.run_remote("return agent('unpaid')"), 4)
        self.assertIn("puts a secret in key.txt", self.said)
        self.assertEqual(asked, [])

    def test_a_persona_is_the_one_on_the_runs_machine(self):
        self.worker("one")
        self.write(".gitignore", ".pi\n")
        for folder in [".pi/personas", "../.claude/agents"]:
            (self.project / folder).mkdir(parents=True)
        self.write(".pi/personas/implementer.json", '{"tools": ["read"]}')
        self.write("../.claude/agents/mine.md", "---\nname: mine\ndescription: d\ntools: Grep\n---\nBe mine.\n")
        run = self.run_remote("""
            const results = await agents(['implementer', 'mine'].map(agentType => ({prompt: agentType, agentType})));
            return results.map(it => [it.agentType, it.tools]);""")
        self.assertEqual(self.output(run), [["implementer", ["read"]], ["mine", ["grep"]]])

    def test_only_the_projects_ignore_rules_hold_a_file_back_and_it_is_named(self):
        worker = self.worker("one", settings="setup = 'touch setup.log'")
        (worker.home / ".config/git").mkdir()
        (worker.home / ".config/git/ignore").write_text("*.sql\n")
        self.write(".gitignore", "*.log\n")
        self.output(self.run_remote("return agent('writer bash echo x | tee new.sql report.log')"))
        self.assertEqual(self.read("new.sql"), "x\n")
        self.assertIn("do not come back: report.log\n", self.said)

    def test_test_reports_neither_conflict_nor_count_as_edits(self):
        self.worker("one")
        script = "return parallel([1, 2].map(n => () => agent(`${n} bash (echo ${n}; head -1 notes.txt) | tee junit.xml`)))"
        self.output(self.run_remote(script))
        self.write("notes.txt", "new")
        self.assertEqual([it.split() for it in self.output(self.resume("--force", "--commands", "again"))], [["1", "new"], ["2", "new"]])

    def test_an_incremental_run_knows_what_workers_read(self):
        self.worker("one")
        self.write("other.txt", "old")
        script = "return parallel([() => agent('notes read notes.txt'), () => agent('other read other.txt')])"
        self.output(self.run_remote(script))
        self.write("other.txt", "new")
        self.assertIn("new", self.output(self.run_remote(script, "--incremental"))[1])
        self.assertEqual(sorted(asked), ["notes", "other", "other"])

    def test_a_record_holds_the_files_that_were_sent(self):
        self.worker("one", slots=5)
        self.write("other.txt", "old text")
        prompts = ["read read other.txt", "grep grep text", "shell bash env cat other.txt", "new read new.txt", "same read notes.txt"]
        script = f"return parallel({prompts}.map(prompt => () => agent(prompt)))"
        held = [self.hold(prompt.split()[0]) for prompt in prompts]
        run = self.run_remote(script, "--concurrency", "5")
        wait_until("the calls", lambda: len(asked) == 5)
        self.write("other.txt", "new text")
        self.write("new.txt", "new text")
        for gate in held:
            gate.set()
        self.assertNotIn("new text", str(self.output(run)))
        for command in [["run", "w", "--remote", "--incremental"], ["resume", "--force", self.first_run()]]:
            asked.clear()
            answers = self.output(cluster.launch(self.project, *command))
            self.assertEqual(["new text" in it for it in answers], [True] * 4 + [False], answers)
            self.assertEqual(sorted(asked), ["grep", "new", "read", "shell"])

    def first_run(self):
        return min(it.name for it in (self.project / ".pi/workflows/runs").iterdir() if it.is_dir())

    def test_remote_calls_mix_with_local_ones_and_can_be_undone(self):
        self.worker("one")
        run = self.run_remote("""
            await bash('echo local > here.txt');
            await agent('copy bash cp here.txt there.txt');
            const data = await agent('{"n":1}', {schema: {type: 'object', required: ['n']}});
            return [await readFile('there.txt'), data, (await bash('pwd', {remote: true})).stdout];""")
        self.assertEqual(self.output(run), ["local\n", {"n": 1}, f"{self.project}\n"])
        self.output(self.resume("--force"))
        self.assertEqual(asked.count("copy"), 1)
        self.assertIn("+local", self.moonflow("diff", "--agent", "1"))
        self.moonflow("undo", "--yes")
        self.assertFalse((self.project / "there.txt").exists())


class Deaths(Trial):
    def kill_run_and_let_workers_finish(self, script, names):
        held = [self.hold(name) for name in names]
        run = self.run_remote(script)
        wait_until("the calls", lambda: set(names) <= set(asked))
        stop(run)
        for gate in held:
            gate.set()
        wait_until("the replies", lambda: self.team.replies() >= len(names))

    def test_a_resume_collects_what_workers_finished(self):
        self.worker("one")
        self.write("other.txt", "old")
        script = "return parallel([() => agent('kept read notes.txt'), () => agent('outdated read other.txt')])"
        self.kill_run_and_let_workers_finish(script, ["kept", "outdated"])
        self.write("other.txt", "new")
        self.assertIn("new", self.output(self.resume())[1])
        self.assertEqual(sorted(asked), ["kept", "outdated", "outdated"])
        self.assertEqual(self.said.count("runs again"), 1, self.said)
        self.assertNotIn("Not reused", self.said)

    def test_a_resume_makes_again_what_failed_on_a_worker_meanwhile(self):
        self.worker("one")
        cluster.refused.add(("flaky", 1))
        self.kill_run_and_let_workers_finish("return agent('flaky bash echo x | tee -a notes.txt')", ["flaky"])
        cluster.refused.clear()
        self.assertEqual(self.output(self.resume()).strip(), "x")
        self.assertIn("it failed; its earlier edits are saved in", self.said)
        self.assertEqual((self.project / "notes.txt").read_text().count("x\n"), 1)

    def test_a_reply_is_not_collected_after_the_script_has_changed_what_it_read(self):
        self.worker("one")
        self.kill_run_and_let_workers_finish("return agent('reader read notes.txt')", ["reader"])
        self.write(".pi/workflows/w.js", "await agent('writer bash echo new | tee notes.txt'); return agent('reader read notes.txt')")
        self.assertIn("new", self.output(self.resume()))

    def test_a_repeat_is_confined_on_its_worker(self):
        self.worker("one")
        self.kill_run_and_let_workers_finish(f"return agent({json.dumps('opener bash ' + open_issue(1))})", ["opener"])
        self.write("notes.txt", "new")
        self.output(self.resume(), 4)
        self.assertIn("--commands again", self.said)
        self.assertEqual(issues, [1])
        self.assertIn("opened", self.output(self.resume("--commands", "again")))
        self.assertEqual(issues, [1, 1])

    def test_a_killed_workers_call_ends_with_it_and_goes_to_another(self):
        first = self.worker("one")
        self.hold("killed")
        run = self.run_remote("return agent('killed bash echo once | tee -a log')")
        wait_until("the call", lambda: asked and first.pids_of("run"))
        os.kill(first.pids_of("worker")[0], signal.SIGKILL)
        wait_until("its end", lambda: not first.pids_of("run"))
        self.worker("two")
        self.output(run)
        self.assertEqual(self.read("log"), "once\n")

    def test_a_call_that_runs_once_goes_to_no_second_worker(self):
        first = self.worker("one")
        run = self.run_remote(f"return bash({json.dumps(open_issue(2) + '; sleep 600')}, {{remote: true, once: true}})")
        wait_until("the issue", lambda: issues)
        self.worker("two")
        first.kill()
        self.output(run, 4)
        self.assertEqual(issues, [2])

    def test_a_frozen_worker_that_comes_back_changes_nothing(self):
        first = self.worker("one")
        frozen_call, last_call = self.hold("frozen"), self.hold("last")
        run = self.run_remote("await agent('frozen bash echo once | tee -a log'); return agent('last')")
        wait_until("the call", lambda: asked)
        go_on = first.freeze()
        frozen_call.set()
        self.worker("two")
        wait_until("the next call", lambda: "last" in asked)
        go_on()
        wait_until("the end of the late try", lambda: first.says("/1-"))
        last_call.set()
        self.output(run)
        self.assertEqual(self.read("log"), "once\n")

    def test_a_call_that_ends_while_the_server_is_down_is_not_made_again(self):
        self.worker("one")
        gate = self.hold("during")
        run = self.run_remote("return [await agent('before'), await agent('during'), await agent('after')]")
        wait_until("the second call", lambda: "during" in asked)
        cluster.stop_server()
        gate.set()
        wait_until("its reply", self.team.replies)
        cluster.start_server()
        self.assertEqual(self.output(run), ["before", "during", "after"])
        self.assertEqual(asked, ["before", "during", "after"])

    def test_a_run_pauses_in_a_long_outage_and_a_resume_needs_no_memory_of_the_server(self):
        self.worker("one")
        gate = self.hold("outage")
        run = self.run_remote("return agent('outage')", "--outage-timeout", "1s")
        wait_until("the call", lambda: asked)
        cluster.stop_server()
        gate.set()
        _, said = run.communicate(timeout=120)
        wait_until("its reply", self.team.replies)
        for file in ROOT.glob("temporal.db*"):
            file.unlink()
        cluster.start_server()
        self.assertEqual(run.returncode, 4, said)
        self.assertIn("Temporal cannot be reached", said)
        self.assertEqual(self.output(self.resume()), "outage")
        self.assertEqual(asked, ["outage"])

    def test_an_interrupted_worker_finishes_its_call(self):
        worker, gate = self.worker("one"), self.hold("slow")
        run = self.run_remote("return agent('slow')")
        wait_until("the call", lambda: asked)
        os.kill(worker.pids_of("worker")[0], signal.SIGTERM)
        wait_until("its word", lambda: worker.says("Finishing"))
        gate.set()
        self.assertEqual(self.output(run), "slow")
        wait_until("its end", lambda: worker.says("the worker has ended"))
        self.assertEqual(os.listdir(worker.home / "tmp"), [])


class Control(Trial):
    def test_the_budget_stops_further_calls_and_a_call_at_work(self):
        self.worker("one")
        self.output(self.run_remote("return parallel([...'1234'].map(n => () => agent(n)))", "--max-tokens", "150"), 4)
        self.assertEqual(asked, ["1", "2"])
        self.assertIn("has used 200 tokens", self.said)
        self.assertEqual(self.output(self.resume("--max-tokens", "none")), [*"1234"])
        self.assertEqual(len(asked), 4)
        self.output(self.run_remote("return agent('turns read notes.txt')", "--max-cost", "0.05"), 4)
        self.assertIn("has cost $0.10", self.said)

    def test_timeouts_reach_a_worker(self):
        worker = self.worker("one")
        self.assertIs(self.output(self.run_remote("return (await bash('sleep 600', {remote: true, timeoutMs: 200})).killed")), True)
        self.hold("agent")
        self.output(self.run_remote("return agent('agent')", "--agent-timeout", "1s"), 3)
        self.assertIn("timed out", self.said)
        self.output(self.run_remote("return bash('sleep 600', {remote: true})", "--timeout", "3s"), 1)
        self.assertIn("The run timed out", self.said)
        self.assertEqual(worker.pids_of("run"), [])

    def test_skip_retry_and_cancel_reach_a_worker(self):
        worker = self.worker("one")
        for name in ["skipped", "retried", "cancelled"]:
            self.hold(name)
        run = self.run_remote("""
            await agent('skipped bash touch skipped').catch(() => null);
            await agent('retried bash echo once | tee -a log');
            return agent('cancelled');""")
        for name, command in [("skipped", "skip latest 1"), ("retried", "retry latest 2"), ("cancelled", "cancel latest")]:
            wait_until(name, lambda name=name: name in asked)
            self.assertEqual(len(worker.pids_of("run")), 1)
            self.moonflow(*command.split())
        self.output(run, 130)
        self.assertEqual(worker.pids_of("run"), [])
        self.assertEqual(asked, ["skipped", "retried", "retried", "cancelled"])
        self.assertEqual(self.read("log"), "once\n")

    def test_a_pause_lets_work_finish_and_withdraws_what_waits(self):
        self.worker("one", slots=1)
        held = [self.hold(name) for name in "12"]
        run = self.run_remote("return parallel([...'12'].map(n => () => agent(n)))", "--max-cost", "none")
        wait_until("one call at work, and one waiting", lambda: asked and len(self.team.refs()) == 2)
        cluster.launch(self.project, "pause")
        wait_until("the other's withdrawal", lambda: "cancelled" in self.moonflow("view", "--json"))
        for gate in held:
            gate.set()
        self.output(run, 4)
        self.assertEqual(len(asked), 1)
        self.assertEqual(self.output(self.resume()), ["1", "2"])
        self.assertEqual(len(asked), 2)


class Watching(Trial):
    def test_the_dashboard_shows_the_worker_its_progress_and_the_cost(self):
        self.worker("builder")
        run = self.run_remote("return agent('slow bash sleep 600', {name: 'slow'})")
        wait_until("the call", lambda: asked)
        screen = ["tmux", "-S", str(ROOT / "tmux")]
        home = environment(self.project.parent, LANG="C.UTF-8")
        session = ["new-session", "-d", "-x", "200", "-y", "50", f"{MOONFLOW} dashboard latest"]
        subprocess.check_call([*screen, *session], cwd=self.project, env=home)
        self.addCleanup(subprocess.call, [*screen, "kill-server"])
        for text in ["on builder: bash sleep 600", "$0.10"]:
            wait_until(text, lambda text=text: text in subprocess.check_output([*screen, "capture-pane", "-p"], env=home, text=True))
        run.send_signal(signal.SIGINT)
        self.output(run, 130)
        self.assertIn("builder", self.moonflow("view", "--agent", "1"))

    def test_a_trace_holds_the_turns_and_tools_on_workers(self):
        self.worker("builder")
        collector = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{COLLECTOR_PORT}", "OTEL_EXPORTER_OTLP_TIMEOUT": "60000"}
        self.output(self.run_remote("return agent('reader read notes.txt', {name: 'reader'})", **collector))
        agent = next(it for it in spans if it["name"] == "invoke_agent reader")
        attributes = {it["key"]: next(iter(it["value"].values())) for it in agent["attributes"]}
        self.assertEqual((attributes["moonflow.worker"], attributes["gen_ai.usage.input_tokens"]), ("builder", "180"))
        self.assertAlmostEqual(attributes["moonflow.cost.usd"], 0.2)
        steps = [it for it in spans if it["parentSpanId"] == agent["spanId"] and it["traceId"] == agent["traceId"]]
        self.assertEqual([it["name"] for it in steps], ["chat m", "execute_tool read", "chat m"])
        self.assertLessEqual(int(agent["startTimeUnixNano"]), int(steps[0]["startTimeUnixNano"]))
        self.assertNotIn("notes.txt", json.dumps(spans))


class Connecting(Trial):
    def test_a_run_says_what_to_start(self):
        run = self.run_remote("return agent('waits')")
        next(line for line in run.stderr if "Start one with: moonflow worker" in line)
        self.worker("one")
        self.assertEqual(self.output(run), "waits")
        self.output(self.run_remote("return agent('waits')", MOONFLOW_TEMPORAL_ADDRESS="127.0.0.1:7234"), 1)
        self.assertIn("Start it with `temporal server start-dev`", self.said)
        self.output(self.run_remote("return agent('waits')", MOONFLOW_GIT_REMOTE="git://127.0.0.1/missing.git"), 1)
        self.assertIn("cannot read the git remote", self.said)
        self.team.configure(self.project.parent, "namespace = 'misspelt'")
        self.output(self.run_remote("return agent('waits')"), 4)
        self.assertIn("misspelt", self.said)

    def test_tls_and_api_keys(self):
        keys = start_front_end(api_key="the-teams-api-key")
        settings = {
            "address": f"127.0.0.1:{TLS_PORT}",
            "server_name": "temporal.test",
            "ca_file": keys / "authority.pem",
            "cert_file": keys / "client.pem",
            "key_file": keys / "client.key",
            "api_key": "the-teams-api-key",
        }

        def text(**changes):
            return "".join(f"{name} = '{value}'\n" for name, value in {**settings, **changes}.items() if value)

        for changes, words in [
            ({"api_key": "another-teams-api-key"}, "Check `api_key`"),
            ({"ca_file": None}, "certificate"),
            ({"server_name": "other.test"}, "certificate"),
            ({"cert_file": None, "key_file": None}, "settings for TLS"),
            ({"key_file": None}, "go together"),
        ]:
            with self.subTest(changes=changes):
                self.team.configure(self.project.parent, text(**changes))
                self.output(self.run_remote("return agent('refused')"), 1)
                self.assertIn(words, self.said)
                self.assertNotIn("teams-api-key", self.said)
        self.team.configure(self.project.parent, text())
        worker = self.worker("one", settings=text())
        answer = self.output(self.run_remote("return agent('curious bash env cat ~/.config/moonflow/config.toml')"))
        self.assertNotIn("teams-api-key", answer)
        self.assertTrue(worker.says(str(TLS_PORT)))
        self.assertEqual(asked, ["curious"])


def start_front_end(api_key):
    """Puts nginx before Temporal, to demand what a real cluster does. Gives the folder of the certificates."""
    keys = ROOT / "keys"
    keys.mkdir()
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
    signed = "-CA authority.pem -CAkey authority.key -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:temporal.test"
    for name, more in [("authority", ""), ("server", signed), ("client", signed)]:
        subprocess.check_call(f"{new} -subj /CN={name} -keyout {name}.key -out {name}.pem {more}".split(), cwd=keys, **cluster.QUIET)
    scratch = "".join(f"{kind}_temp_path .;" for kind in ["client_body", "proxy", "fastcgi", "scgi", "uwsgi"])
    (keys / "nginx.conf").write_text(f"""
        daemon off; master_process off; user root; pid nginx.pid; events {{}}
        http {{ access_log off; {scratch} server {{
            listen 127.0.0.1:{TLS_PORT} ssl; http2 on;
            ssl_certificate server.pem; ssl_certificate_key server.key;
            ssl_client_certificate authority.pem; ssl_verify_client on;
            location / {{
                default_type "";
                if ($http_authorization != "Bearer {api_key}") {{
                    add_header content-type application/grpc; add_header grpc-status 16; return 200;
                }}
                grpc_set_header authorization "";
                grpc_read_timeout 120s;
                grpc_pass 127.0.0.1:{cluster.TEMPORAL_PORT};
            }}
        }} }}""")
    cluster.start([cluster.TOOLS / "nginx/sbin/nginx", "-p", keys, "-c", "nginx.conf", "-e", "stderr"])
    wait_until("nginx", lambda: cluster.is_listening(TLS_PORT))
    return keys


if __name__ == "__main__":
    unittest.main()
