"""SIGKILL of a tool at one of its state-changing system calls, injected from outside by strace.

Afterwards the sandbox is in its old state or its new one, with its memory and disk, and gc leaves the
host clean.
"""

import collections
import os
import random
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.leaks import inventory
from support.space import wait_until

FILE_CALLS = "mkdir,rmdir,symlink,link,rename,unlink,unlinkat,fsync,fdatasync,ftruncate"
CALLS = f"{FILE_CALLS},ioctl,mount,umount2,clone,connect"
UP = ["space-net", "space-gateway", "space-jail"]
DOWN = ["space-jail down", "space-gateway down", "space-net down"]

# What comes before, the steps, and the states that the sandbox may be in afterwards.
OPERATIONS = {
    "create": (None, ["space-create --name victim", *UP], {None, "running"}),
    "suspend": ("wake", ["space-snap suspend victim", *DOWN], {"running", "suspended"}),
    "wake": ("suspend", ["space-net victim", *UP[1:]], {"suspended", "running"}),
    "fork": ("wake", ["space-fork victim --label child=1", *UP], {"running"}),
    "rollback": ("wake", ["space-snap rollback tag victim", *UP], {"running", "suspended"}),
    "rm": ("wake", ["space-create down victim"], {None, "running", "failed"}),
}


class Trial:
    def __init__(self, space, operation, trace):
        self.space, self.operation, self.trace = space, operation, trace
        self.before, self.steps, self.outcomes = OPERATIONS[operation]
        self.baseline = inventory(space.root)

    def state(self):
        return self.space.tool("space-list", "victim", code=None).descriptor.get("state")

    def prepare(self):
        if self.before and not self.state():
            self.space("create", "--name", "victim")
            self.space.sh("victim", "echo disk >/disk; echo memory >/dev/shm/memory")
            self.space("checkpoint", "victim", "tag")
        if self.before:
            self.space(self.before, "victim")

    def run(self, step, options):
        """Long-lived children are let go when they are executed."""
        steps = list(self.steps)
        steps[step] = f"strace -f -b execve -o {self.trace} {options} {steps[step]}"
        self.prepare()
        self.space.shell(" | ".join(steps), code=None)
        return self.trace.read_text()

    def points(self, step):
        """strace counts each call in each process by itself."""
        calls = collections.Counter(
            re.findall(r"^(\d+) +(\w+)\(", self.run(step, f"-e trace={CALLS}"), re.MULTILINE)
        )
        self.check()
        return sorted({(call, nth) for (_, call), count in calls.items() for nth in range(1, count + 1)})

    def check(self, collect_first=True):
        space = self.space
        if collect_first or self.operation in ("create", "rm"):
            space("gc")
            assert space("gc", "--dry-run").out == ""
            assert self.state() in self.outcomes
        if self.before and self.state() not in (None, "failed"):
            assert space.sh("victim", "cat /disk /dev/shm/memory").split() == ["disk", "memory"]
        space("gc")
        space.remove([d["id"] for d in space.tool("space-list", "--label", "child=1").descriptors])
        if self.operation in ("create", "rm"):
            self.finish()

    def finish(self):
        self.space("rm", "victim", code=0 if self.state() else 3)
        wait_until(lambda: not inventory(self.space.root) - self.baseline, "a clean host", timeout=30)


@pytest.mark.parametrize("kills", [2, pytest.param(None, marks=pytest.mark.slow)], ids=["sample", "all"])
@pytest.mark.parametrize("operation", OPERATIONS)
def test_a_tool_is_killed(space, tmp_path, operation, kills):
    trial, seeded, killed = Trial(space, operation, tmp_path / "trace"), random.Random(1), 0
    for step in range(len(trial.steps)):
        points = trial.points(step)
        for call, nth in seeded.sample(points, min(kills, len(points))) if kills else points:
            print(trial.steps[step], call, nth)
            killed += "killed by SIGKILL" in trial.run(
                step, f"-e trace={call} -e inject={call}:signal=KILL:when={nth}"
            )
            # Every other time, the next command has to recover by itself.
            trial.check(collect_first=killed % 2 == 0)
    trial.finish()
    print(f"{operation}: {killed} kills")
    assert killed >= len(trial.steps)


def test_gc_spares_steps_that_are_taken_by_hand_or_still_to_come(space, tmp_path):
    space.shell(f"space-create --name by-hand >{tmp_path}/a.json")
    waiting = space.popen("space-net", stdin=subprocess.PIPE)
    waiting.stdin.write(space.tool("space-create", "--name", "piped").stdout)
    waiting.stdin.flush()
    waiting.stdout.readline()
    assert space("gc").out == ""
    waiting.communicate()
    assert space("gc").out == "piped: remove: its create never finished\n"
    assert space.describe("by-hand")["state"] == "created"


def test_rm_does_not_wait_for_a_step_whose_vmm_is_stuck(space):
    descriptor = space("create").descriptor
    os.kill(descriptor["vm"]["pid"], signal.SIGSTOP)
    stuck = space.popen("space-snap", "checkpoint", "tag", descriptor["name"])
    wait_until(lambda: space.describe(descriptor["name"])["state"] == "paused", "the capture to begin")
    space("rm", descriptor["name"])
    assert b"in time" not in stuck.communicate()[1] and stuck.returncode == 1


@pytest.mark.parametrize(("pipelines", "verbs"), [(8, 6), pytest.param(32, 12, marks=pytest.mark.slow)])
def test_racing_verbs_beside_the_idle_job_and_gc_lose_nothing(space, pipelines, verbs):
    names = [space.create() for _ in range(3)]
    for name in names:
        space.sh(name, "touch /dev/shm/written")

    def pipeline(seed):
        """Returns what it wrote. A verb may be overtaken, but must not fail in any other way."""
        seeded, written = random.Random(seed), []
        for index in range(verbs):
            name, word = seeded.choice(names), f"{seed}.{index}"
            verb = seeded.choice(
                ["exec", "exec", "pause", "resume", "suspend", "wake", "checkpoint", "gc", "idle"]
            )
            arguments = {
                "exec": ["exec", name, "--", "sh", "-c", f"echo {word} >>/dev/shm/written"],
                "checkpoint": ["checkpoint", name, "tag", "--force"],
                "gc": ["gc"],
                "idle": ["suspend", "--idle", "0s"],
            }.get(verb, [verb, name])
            command = space.popen("space", *arguments)
            while True:
                try:
                    errors = command.communicate(timeout=5)[1]
                    break
                except subprocess.TimeoutExpired:
                    # A client that was attached when its sandbox was put to sleep waits for a wake.
                    if verb == "exec":
                        space("wake", name, code=None)
            assert command.returncode in ((0,) if verb in ("exec", "gc", "idle") else (0, 4)), (
                arguments,
                errors,
            )
            written += [(name, word)] * (verb == "exec")
        return written

    with ThreadPoolExecutor(pipelines) as pool:
        written = [entry for entries in pool.map(pipeline, range(pipelines)) for entry in entries]
    for name in names:
        assert sorted(space.sh(name, "cat /dev/shm/written").split()) == sorted(
            w for n, w in written if n == name
        )
    space("gc")
    assert space("gc", "--dry-run").out == ""
