"""The machines of the oracle test, which is in tests/e2e/files. It obeys lines of JSON, and answers each with one."""

import itertools
import json
import random
import sys
import threading
from pathlib import Path

import cluster

WORKERS = 3
LOST_AFTER_SECONDS = 5
numbers = itertools.count()


class Machines:
    """Those of one history. A worker has one slot, so a mishap strikes only the call that was its cue."""

    def __init__(self, order):
        self.order, self.random = order, random.Random(order["seed"])
        self.team = cluster.Team(f"history-{next(numbers)}", LOST_AFTER_SECONDS)
        self.team.configure(Path(order["home"]))
        self.workers, self.restart = {}, None
        for _ in range(WORKERS):
            self.add_worker()

    def add_worker(self):
        name, tracker = str(next(numbers)), self.order["tracker"]
        places = {"model": self.order["model"], "ports": [tracker], "hidden": Path(self.order["home"]).parent}
        self.workers[name] = cluster.Worker(self.team, name, 1, variables={"TRACKER": str(tracker)}, **places)

    def strike(self, mishap, name):
        worker = self.workers[name]
        if mishap == "killWorker":
            worker.kill()
            self.add_worker()
        elif mishap == "restartServer":
            self.wait_for_server()
            cluster.stop_server()
            self.restart = threading.Thread(target=cluster.start_server)
            self.restart.start()
        else:
            go_on = worker.freeze() if mishap == "freezeWorker" else worker.cut_off()
            # It comes back before its call has gone to another, while that is at work, or after.
            timer = threading.Timer(LOST_AFTER_SECONDS + self.random.uniform(-1, 4), go_on)
            timer.daemon = True
            timer.start()

    def wait_for_server(self):
        if self.restart:
            self.restart.join()

    def report(self):
        return {"refs": len(self.team.refs()), "logs": "".join(it.log.read_text() for it in self.workers.values())}

    def close(self):
        self.wait_for_server()
        for worker in self.workers.values():
            worker.kill()


def main():
    cluster.open_cluster()
    print("null", flush=True)
    machines = None
    for line in sys.stdin:
        order, answer = json.loads(line), None
        if order["do"] == "serve":
            if machines:
                machines.close()
            machines = Machines(order)
        elif order["do"] == "waitForServer":
            machines.wait_for_server()
        elif order["do"] == "report":
            answer = machines.report()
        else:
            machines.strike(order["do"], order["worker"])
        print(json.dumps(answer), flush=True)


main()
