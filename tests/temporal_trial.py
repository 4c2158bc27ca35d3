"""Runs on workers, through a real Temporal server. `.ci/temporal` starts it in an empty network.

Each worker has a network of its own, in which three ports lead to the server, git and the model.
The run's folder is hidden from it.
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
import unittest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

MOONFLOW = os.environ["MOONFLOW"]
TEMPORAL_PORT, GIT_PORT, MODEL_PORT = PORTS = (7233, 9418, 8000)
ROOT = Path(tempfile.mkdtemp(prefix="trial-"))
WORKER_KEY = "sk-only-the-workers-have-this-key"
processes, asked, gates = [], [], {}
server = None


def wait_until(what, holds):
    deadline = time.time() + 90
    while not holds():
        assert time.time() < deadline, f"waited in vain for {what}"
        time.sleep(0.05)


def environment(home, **more):
    return {"HOME": str(home), "PATH": "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin", **more}


def start(command, env=None, **options):
    env = env or environment(ROOT)
    processes.append(subprocess.Popen(command, env=env, start_new_session=True, text=True, **options))
    return processes[-1]


def git(folder, *words):
    command = ["git", "-c", "user.name=trial", "-c", "user.email=trial@localhost", *words]
    return subprocess.check_output(command, cwd=folder, env=environment(ROOT), text=True)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Model(BaseHTTPRequestHandler):
    """A prompt is `NAME`, `NAME read PATH` or `NAME bash COMMAND`. It answers with the tool's result."""

    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"]
        prompt = next(it["content"] for it in messages if it["role"] == "user")
        name, tool, argument = (prompt.split(" ", 2) + ["", ""])[:3]
        results = [it["content"] for it in messages if it["role"] == "tool"]
        if not results:
            asked.append(name)
            if name in gates and asked.count(name) == 1:
                gates[name].wait()
        if tool in ("read", "bash") and not results:
            arguments = json.dumps({"path" if tool == "read" else "command": argument})
            call = {"index": 0, "id": "call_1", "function": {"name": tool, "arguments": arguments}}
            choice = {"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}
        else:
            choice = {"delta": {"content": results[0] if results else prompt}, "finish_reason": "stop"}
        event = {"choices": [choice], "usage": {"prompt_tokens": 90, "completion_tokens": 10}}
        try:
            self.send_response(200)
            self.end_headers()
            self.wfile.write(f"data: {json.dumps(event)}\n\ndata: [DONE]\n\n".encode())
        except ConnectionError:
            pass

    def log_message(self, *_):
        pass


def start_server():
    global server
    flags = f"--ip 127.0.0.1 --port {TEMPORAL_PORT} --headless --db-filename {ROOT}/temporal.db"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    server = start([os.environ["TEMPORAL"], "server", "start-dev", *flags.split()], **quiet)
    health = [os.environ["TEMPORAL"], "operator", "namespace", "describe", "-n", "default"]
    wait_until("Temporal", lambda: is_listening(TEMPORAL_PORT))
    wait_until("its namespace", lambda: subprocess.call(health, env=environment(ROOT), **quiet) == 0)


def setUpModule():
    subprocess.check_call(["ip", "link", "set", "lo", "up"])
    (ROOT / "hidden").mkdir()
    start(f"git daemon --listen=127.0.0.1 --export-all --enable=receive-pack --base-path={ROOT}/hidden".split())
    for port in PORTS:
        start(["socat", f"UNIX-LISTEN:{ROOT}/{port},fork", f"TCP:127.0.0.1:{port}"], stderr=subprocess.DEVNULL)
    threading.Thread(target=ThreadingHTTPServer(("127.0.0.1", MODEL_PORT), Model).serve_forever, daemon=True).start()
    start_server()


def tearDownModule():
    for process in processes:
        stop(process)
    shutil.rmtree(ROOT, ignore_errors=True)


def stop(process):
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def family(pid):
    children = "".join(it.read_text() for it in Path(f"/proc/{pid}/task").glob("*/children"))
    return [pid] + [it for child in children.split() for it in family(int(child))]


class Trial(unittest.TestCase):
    def setUp(self):
        self.name = self.id().rsplit(".")[-1]
        self.home, self.remote = ROOT / "hidden" / self.name, ROOT / "hidden" / f"{self.name}.git"
        self.project = self.home / "project"
        self.configure(self.home)
        (self.project / ".pi/workflows").mkdir(parents=True)
        self.write("notes.txt", "".join(f"{line}\n" for line in range(1, 10)))
        git(ROOT, "init", "-q", "--bare", self.remote)
        for words in ["init -q", "add .", "commit -qm first"]:
            git(self.project, *words.split())
        asked.clear()

    def configure(self, home, more=""):
        (home / ".config/moonflow").mkdir(parents=True)
        (home / ".config/moonflow/config.toml").write_text(
            f"model = 'openai/m'\n[remote]\ngit = 'git://127.0.0.1/{self.name}.git'\n"
            f"queue = '{self.name}'\nlost_after_seconds = 6\n{more}"
        )

    def write(self, name, text):
        (self.project / name).write_text(text)

    def read(self, name):
        return (self.project / name).read_text()

    def worker(self, name, slots=2, settings=""):
        home = ROOT / f"{self.name}-{name}"
        self.configure(home, settings)
        lines = ["ip link set lo up", f"mount -t tmpfs none {ROOT}/hidden"]
        lines += [f"(socat TCP-LISTEN:{port},bind=127.0.0.1,fork UNIX:{ROOT}/{port} 2>&- &)" for port in PORTS]
        lines += ["until [ $(ss -Hltn | wc -l) = 3 ]; do sleep 0.1; done"]
        lines += [f"{MOONFLOW} worker --name {name} --slots {slots}"]
        model = {"OPENAI_BASE_URL": f"http://127.0.0.1:{MODEL_PORT}/v1", "OPENAI_API_KEY": WORKER_KEY}
        apart = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc", "bash", "-c"]
        worker = start([*apart, "\n".join(lines)], environment(home, TMPDIR=str(home), **model), cwd=home)
        self.addCleanup(stop, worker)
        return worker

    def launch(self, *words, script=None):
        if script:
            self.write(".pi/workflows/w.js", script)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return start([MOONFLOW, *words, "--json"], environment(self.home), cwd=self.project, **pipes)

    def run_remote(self, script, *flags):
        return self.launch("run", "w", "--remote", *flags, script=script)

    def output(self, run, code=0):
        printed, self.said = run.communicate(timeout=120)
        self.assertEqual(run.returncode, code, printed + self.said)
        self.assertEqual(git(self.remote, "for-each-ref") + git(self.project, "for-each-ref", "refs/moonflow/remote"), "")
        return json.loads(printed).get("output")

    def hold(self, name):
        gates[name] = threading.Event()
        return gates[name]

    def test_files_and_large_texts_travel_and_keys_do_not(self):
        self.worker("one", settings="setup = 'echo ready > made-by-setup'")
        self.write("new.txt", "untracked")
        self.write(".env", "DB_PASSWORD=hunter2hunter2")
        run = self.run_remote("""
            await parallel([() => agent('a bash sed -i s/1/one/ notes.txt; echo ok'),
                            () => agent('b bash sed -i s/9/nine/ notes.txt; rm new.txt; echo ok')]);
            const there = await bash('ls -A; echo $OPENAI_API_KEY; head -1 notes.txt', {remote: true});
            const large = await agent('large ' + 'x'.repeat(5e6));
            const refused = await agent('secret hunter2hunter2').catch(error => error.message);
            return [there.stdout.split('\\n'), large.length, refused];""")
        there, length, refused = self.output(run, 3)
        self.assertEqual(there, [".git", ".pi", "made-by-setup", "notes.txt", "[secret]", "one", ""])
        self.assertEqual(length, 5_000_006)
        self.assertIn("holds a secret", refused)
        self.assertEqual(self.read("notes.txt").split(), ["one", *"2345678", "nine"])
        self.assertEqual(sorted(os.listdir(self.project)), [".env", ".git", ".pi", "notes.txt"])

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

    def test_an_incremental_run_knows_what_workers_read(self):
        self.worker("one")
        self.write("other.txt", "old")
        script = "return parallel([() => agent('notes read notes.txt'), () => agent('other read other.txt')])"
        self.output(self.run_remote(script))
        self.write("other.txt", "new")
        self.assertIn("new", self.output(self.run_remote(script, "--incremental"))[1])
        self.assertEqual(sorted(asked), ["notes", "other", "other"])

    def test_remote_calls_mix_with_local_ones_and_can_be_undone(self):
        self.worker("one")
        run = self.run_remote("""
            await bash('echo local > here.txt');
            await agent('copy bash cp here.txt there.txt');
            const data = await agent('{"n":1}', {schema: {type: 'object', required: ['n']}});
            return [await readFile('there.txt'), data, (await bash('pwd', {remote: true})).stdout];""")
        self.assertEqual(self.output(run), ["local\n", {"n": 1}, f"{self.project}\n"])
        self.output(self.launch("resume", "--force"))
        self.assertEqual(asked.count("copy"), 1)
        subprocess.check_call([MOONFLOW, "undo", "--yes"], cwd=self.project, env=environment(self.home))
        self.assertFalse((self.project / "there.txt").exists())

    def test_a_resume_collects_what_workers_finished(self):
        self.worker("one")
        gates = [self.hold("kept"), self.hold("outdated")]
        self.write("other.txt", "old")
        run = self.run_remote("""return parallel([
            () => agent('kept read notes.txt'), () => agent('outdated read other.txt')])""")
        wait_until("both calls", lambda: len(asked) == 2)
        stop(run)
        for gate in gates:
            gate.set()
        wait_until("both replies", lambda: git(self.remote, "for-each-ref").count("reply") == 2)
        self.write("other.txt", "new")
        self.assertIn("new", self.output(self.launch("resume"))[1])
        self.assertEqual(sorted(asked), ["kept", "outdated", "outdated"])

    def test_a_killed_workers_call_goes_to_another(self):
        first = self.worker("one")
        self.hold("killed")
        run = self.run_remote("return agent('killed bash echo once | tee -a log')")
        wait_until("the call", lambda: asked)
        stop(first)
        self.worker("two")
        self.output(run)
        self.assertEqual(self.read("log"), "once\n")

    def test_a_frozen_worker_that_comes_back_changes_nothing(self):
        first = self.worker("one")
        frozen_call, last_call = self.hold("frozen"), self.hold("last")
        run = self.run_remote("await agent('frozen bash echo once | tee -a log'); return agent('last')")
        wait_until("the call", lambda: asked)
        frozen = family(first.pid)
        for pid in frozen:
            os.kill(pid, signal.SIGSTOP)
        frozen_call.set()
        self.worker("two")
        wait_until("the next call", lambda: "last" in asked)
        for pid in frozen:
            os.kill(pid, signal.SIGCONT)
        wait_until("the late reply", lambda: git(self.remote, "for-each-ref").count("reply") == 2)
        last_call.set()
        self.output(run)
        self.assertEqual(self.read("log"), "once\n")

    def test_a_run_outlasts_a_restart_of_the_server(self):
        self.worker("one")
        gate = self.hold("during")
        run = self.run_remote("return [await agent('before'), await agent('during'), await agent('after')]")
        wait_until("the second call", lambda: "during" in asked)
        stop(server)
        start_server()
        gate.set()
        self.assertEqual(self.output(run), ["before", "during", "after"])
        self.assertEqual(asked.count("before"), 1)

    def test_the_budget_timeouts_and_cancelling_reach_a_worker(self):
        self.worker("one")
        self.output(self.run_remote("for (const n of '1234') await agent(n); return 1", "--max-tokens", "150"), 4)
        self.assertEqual(asked, ["1", "2"])
        script = "return (await bash('sleep 600', {remote: true, timeoutMs: 200})).killed"
        self.assertIs(self.output(self.run_remote(script)), True)
        self.hold("cancelled")
        run = self.run_remote("return agent('cancelled')")
        wait_until("the call", lambda: "cancelled" in asked)
        run.send_signal(signal.SIGINT)
        self.output(run, 130)

    def test_a_run_says_what_to_start(self):
        run = self.run_remote("return agent('waits')")
        next(line for line in run.stderr if "Start one with: moonflow worker" in line)
        self.worker("one")
        self.assertEqual(self.output(run), "waits")
        settings = self.home / ".config/moonflow/config.toml"
        settings.write_text(settings.read_text() + "address = '127.0.0.1:7234'")
        self.output(self.run_remote("return agent('waits')"), 1)
        self.assertIn("Start it with `temporal server start-dev`", self.said)


if __name__ == "__main__":
    unittest.main()
