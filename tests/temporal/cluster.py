"""A real Temporal server, a git server and workers. It expects an empty network, as `.ci/temporal` gives."""

import atexit
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

MOONFLOW = os.environ["MOONFLOW"]
TOOLS = Path(__file__).resolve().parents[2] / ".tools"
TEMPORAL = TOOLS / "temporal/bin/temporal"
TEMPORAL_PORT, GIT_PORT, MODEL_PORT = 7233, 9418, 8000
ROOT = Path(tempfile.mkdtemp(prefix="trial-"))
# No worker sees what is in here.
HIDDEN = ROOT / "hidden"
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
processes = []
server = None
# The names and turns that the model refuses to answer.
refused = set()


def wait_until(what, holds):
    deadline = time.time() + 120
    while not holds():
        assert time.time() < deadline, f"waited in vain for {what}"
        time.sleep(0.05)


def environment(home, **more):
    return {"HOME": str(home), "PATH": "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin", **more}


def start(command, env=None, **options):
    options.setdefault("stdin", subprocess.DEVNULL)
    process = subprocess.Popen(command, env=env or environment(ROOT), start_new_session=True, text=True, **options)
    processes.append(process)
    return process


def stop(process):
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@atexit.register
def stop_everything():
    for process in processes:
        stop(process)
    shutil.rmtree(ROOT, ignore_errors=True)


def family(pid):
    """A process and all below it, parents first."""
    try:
        children = "".join(it.read_text() for it in Path(f"/proc/{pid}/task").glob("*/children"))
    except OSError:
        children = ""
    return [pid] + [it for child in children.split() for it in family(int(child))]


def git(folder, *words):
    command = ["git", "-c", "user.name=trial", "-c", "user.email=trial@localhost", *words]
    return subprocess.check_output(command, cwd=folder, env=environment(ROOT), text=True)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def open_cluster():
    subprocess.check_call(["ip", "link", "set", "lo", "up"])
    HIDDEN.mkdir()
    flags = f"--listen=127.0.0.1 --export-all --enable=receive-pack --max-connections=0 --base-path={HIDDEN}"
    start(["git", "daemon", *flags.split()], **QUIET)
    start_server()


def start_server():
    global server
    flags = f"--ip 127.0.0.1 --port {TEMPORAL_PORT} --headless --db-filename {ROOT}/temporal.db"
    server = start([TEMPORAL, "server", "start-dev", *flags.split()], **QUIET)
    health = [TEMPORAL, "operator", "namespace", "describe", "-n", "default"]
    wait_until("Temporal", lambda: is_listening(TEMPORAL_PORT))
    wait_until("its namespace", lambda: subprocess.call(health, env=environment(ROOT), **QUIET) == 0)


def stop_server():
    stop(server)


class Team:
    """A queue and a git remote, for some runs and their workers."""

    def __init__(self, name, lost_after_seconds=6):
        self.name, self.remote = name, HIDDEN / f"{name}.git"
        self.lost_after_seconds = lost_after_seconds
        git(ROOT, "init", "-q", "--bare", self.remote)

    def configure(self, home, more=""):
        (home / ".config/moonflow").mkdir(parents=True, exist_ok=True)
        (home / ".config/moonflow/config.toml").write_text(
            "model = 'openai/m'\nprices.'openai/m' = { input = 1000, output = 1000 }\n"
            f"[remote]\ngit = 'git://127.0.0.1/{self.name}.git'\nqueue = '{self.name}'\n"
            f"lost_after_seconds = {self.lost_after_seconds}\n{more}"
        )

    def new_project(self, files):
        """It is in the home of the person who starts the runs."""
        project = HIDDEN / self.name / "project"
        self.configure(project.parent)
        (project / ".pi/workflows").mkdir(parents=True)
        for name, text in files.items():
            (project / name).write_text(text)
        for words in ["init -q", "add .", "commit -qm first"]:
            git(project, *words.split())
        return project

    def refs(self):
        return git(self.remote, "for-each-ref", "--format=%(objectname)").split()

    def replies(self):
        return git(self.remote, "for-each-ref", "--format=%(contents)").count('"files_before"')


def launch(project, *words, **variables):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return start([MOONFLOW, *words, "--json"], environment(project.parent, **variables), cwd=project, **pipes)


class Worker:
    """It has a network of its own, in which a few ports lead to this one, and cannot see `hidden`."""

    def __init__(self, team, name, slots, settings="", model=MODEL_PORT, ports=(), hidden=HIDDEN, variables=None):
        self.home = ROOT / f"{team.name}-{name}"
        team.configure(self.home, settings)
        (self.home / "tmp").mkdir()
        variables = {
            "TMPDIR": str(self.home / "tmp"),
            "OPENAI_BASE_URL": f"http://127.0.0.1:{model}/v1",
            "OPENAI_API_KEY": f"sk-key-of-worker-{name}",
            **(variables or {}),
        }
        self.relays = None
        command = self.wrap(f"{MOONFLOW} worker --name {name} --slots {slots}", [model, *ports], hidden)
        self.log = self.home / "log"
        with self.log.open("w") as log:
            self.process = start(command, environment(self.home, **variables), cwd=self.home, stdout=log, stderr=log)

    def wrap(self, command, ports, hidden):
        ports = [TEMPORAL_PORT, GIT_PORT, *ports]
        outside = "".join(f"socat UNIX-LISTEN:{self.home}/{it},fork TCP:127.0.0.1:{it},nodelay & " for it in ports)
        self.relays = start(["bash", "-c", outside + "wait"], **QUIET)
        wait_until("the relays", lambda: all((self.home / str(port)).exists() for port in ports))
        lines = ["ip link set lo up", f"mount -t tmpfs none {HIDDEN}", f"mount -t tmpfs none {hidden}"]
        lines += [f"(socat TCP-LISTEN:{it},bind=127.0.0.1,nodelay,fork UNIX:{self.home}/{it} 2>&- &)" for it in ports]
        lines += [f"until [ $(ss -Hltn | wc -l) = {len(ports)} ]; do sleep 0.1; done"]
        # The machine outlives its worker.
        lines += [f"{command} & wait; echo the worker has ended; sleep infinity"]
        apart = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
        return [*apart, "bash", "-c", "\n".join(lines)]

    def says(self, text):
        return text in self.log.read_text()

    def pids_of(self, subcommand):
        def runs_it(pid):
            try:
                return Path(f"/proc/{pid}/cmdline").read_text().split("\0")[1:2] == [subcommand]
            except OSError:
                return False

        return [pid for pid in family(self.process.pid) if runs_it(pid)]

    def kill(self):
        stop(self.process)
        if self.relays:
            stop(self.relays)

    def freeze(self):
        return suspend(self.process)

    def cut_off(self):
        """Nothing is refused: what it sends just goes unanswered."""
        return suspend(self.relays)


def suspend(process):
    """Gives the function that lets the process and its family go on."""

    def signal_all(number):
        for pid in family(process.pid) if process.poll() is None else []:
            try:
                os.kill(pid, number)
            except ProcessLookupError:
                pass

    signal_all(signal.SIGSTOP)
    return lambda: signal_all(signal.SIGCONT)


def serve_http(port, answer):
    """`answer` takes a request's JSON and gives the text of the reply."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            text = answer(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            try:
                self.send_response(200)
                self.end_headers()
                self.wfile.write(text.encode())
            except ConnectionError:
                pass

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 1024

    threading.Thread(target=Server(("127.0.0.1", port), Handler).serve_forever, daemon=True).start()


def serve_model(before_reply):
    """A prompt is `NAME`, `NAME read PATH`, `NAME grep PATTERN` or `NAME bash COMMAND`. The answer is the tool's
    result. `before_reply` is given the name and the number of the turn, from 0. A turn uses 100 tokens."""

    def answer(request):
        messages = request["messages"]
        prompt = next(it["content"] for it in messages if it["role"] == "user")
        name, tool, argument = (prompt.split(" ", 2) + ["", ""])[:3]
        results = [it["content"] for it in messages if it["role"] == "tool"]
        before_reply(name, len(results))
        if (name, len(results)) in refused:
            return 'data: {"choices": [{"delta": {}, "finish_reason": "content_filter"}]}\n\ndata: [DONE]\n\n'
        parameter = {"read": "path", "grep": "pattern", "bash": "command"}.get(tool)
        if parameter and not results:
            call = {"index": 0, "id": "call_1", "function": {"name": tool, "arguments": json.dumps({parameter: argument})}}
            choice = {"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}
        else:
            choice = {"delta": {"content": results[0] if results else prompt}, "finish_reason": "stop"}
        event = {"choices": [choice], "usage": {"prompt_tokens": 90, "completion_tokens": 10}}
        return f"data: {json.dumps(event)}\n\ndata: [DONE]\n\n"

    serve_http(MODEL_PORT, answer)
