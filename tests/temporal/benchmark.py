"""Prints the table of runs on other machines. All the machines are this one, and they reach git over loopback."""

import json
import os
import sys
import threading
import time

import cluster

CALLS_A_WORKER = 48
IN_FLIGHT = int(os.environ.get("IN_FLIGHT", "1000"))
LONGEST_LULL_SECONDS = 20
asked = []
most_in_flight = []
released = threading.Event()


class NearbyWorker(cluster.Worker):
    """The relays between networks would take a share of the processors."""

    def wrap(self, command, *_):
        return command.split()


def before_reply(name, _turn):
    asked.append(time.time())
    if name == "second":
        time.sleep(1)
    elif name == "held":
        # A call that is slow to start must not hold up the figures for the rest.
        while len(asked) < IN_FLIGHT and time.time() - asked[-1] < LONGEST_LULL_SECONDS and not released.wait(1):
            pass
        if not released.is_set():
            most_in_flight.append((len(asked), asked[-1]))
            released.set()


def processor_seconds():
    """Of all that this program has started, whether or not it has ended."""

    def ticks(pid):
        try:
            with open(f"/proc/{pid}/stat") as stat:
                return sum(map(int, stat.read().rsplit(")")[-1].split()[11:15]))
        except OSError:
            return 0

    return sum(map(ticks, cluster.family(os.getpid()))) / os.sysconf("SC_CLK_TCK")


class Setting:
    def __init__(self, name, workers, slots):
        self.team = cluster.Team(name, lost_after_seconds=60)
        self.project = self.team.new_project({f"{number}.txt": f"{number}\n" * 100 for number in range(100)})
        self.workers = [NearbyWorker(self.team, str(number), slots) for number in range(workers)]
        cluster.wait_until("the workers", lambda: all(it.says("serves the queue") for it in self.workers))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()

    def run(self, prompt, calls, concurrency, is_remote=True, options="{}"):
        """Gives its seconds on the wall and of the processors."""
        (self.project / ".pi/workflows/w.js").write_text(
            f"const calls = Array.from({{length: {calls}}}, (_, n) => () => agent(`{prompt}`, {options}));"
            "return (await parallel(calls)).filter(Boolean).length;"
        )
        flags = f"--backend api --max-agents {calls} --concurrency {concurrency} --max-cost none".split()
        model = {"OPENAI_BASE_URL": f"http://127.0.0.1:{cluster.MODEL_PORT}/v1", "OPENAI_API_KEY": "sk-the-persons-key"}
        asked.clear()
        self.began, used = time.time(), processor_seconds()
        run = cluster.launch(self.project, "run", "w", *flags, *["--remote"] * is_remote, **model)
        printed, said = run.communicate(timeout=900)
        seconds = time.time() - self.began
        assert run.returncode == 0 and json.loads(printed)["output"] == calls, said[-2000:]
        return seconds, processor_seconds() - used


def row(work, result, baseline=""):
    print(f"| {work} | {result} | {baseline} |", flush=True)


def overhead():
    calls = 20
    with Setting("overhead", 1, 1) as setting:

        def each(prompt, is_remote):
            seconds, used = setting.run(prompt, calls, 1, is_remote)
            return f"{seconds / calls * 1000:.0f} ms, {used / calls * 1000:.0f} ms CPU"

        setting.run("warm", 1, 1)
        for work, prompt in [("answers at once", "call-${n}"), ("edits a file", "call bash echo ${n} | tee -a ${n}.txt")]:
            row(f"One call that {work}, among 100 files", each(prompt, True), f"on this machine: {each(prompt, False)}")


def throughput():
    def calls_a_second(workers):
        calls = CALLS_A_WORKER * workers
        with Setting(f"throughput-{workers}", workers, 1) as setting:
            # A worker's first call also fetches the history.
            setting.run("second ${n}", workers, workers)
            seconds, _ = setting.run("second ${n}", calls, 2 * workers)
        assert len(asked) == calls
        return calls / seconds

    one, eight = calls_a_second(1), calls_a_second(8)
    result = f"{eight:.2f} calls a second, {eight / one:.2f} times as many"
    row("Agents that wait a second, on 8 workers of one slot", result, f"one worker: {one:.2f} calls a second")


def in_flight():
    # Temporal is slow to find the very last free slots, so there are some to spare.
    with Setting("in-flight", 8, IN_FLIGHT // 4) as setting:
        # Agents that may write have a guardian each, and here one machine holds all of them.
        seconds, used = setting.run("held ${n}", IN_FLIGHT, IN_FLIGHT, options="{tools: []}")
        most, reached = most_in_flight[0]
        result = f"{most:,} at the model at once after {reached - setting.began:.1f} s, all back after {seconds:.1f} s"
        paid_twice = len(asked) - IN_FLIGHT
        row(f"{IN_FLIGHT:,} agents without tools in flight, on 8 workers", f"{result}, {used:.0f} s CPU; {paid_twice} made twice")


def main():
    cluster.open_cluster()
    cluster.serve_model(before_reply)
    print("| Work | Result | Baseline |\n|---|---|---|")
    for section in [overhead, throughput, in_flight]:
        if not sys.argv[1:] or section.__name__ in sys.argv[1:]:
            section()


main()
