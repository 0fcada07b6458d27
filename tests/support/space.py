"""Runs the toolkit as a user does, in a root of the tests' own."""

import json
import os
import select
import shlex
import subprocess
import time
from pathlib import Path

REPO = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SPACE_BUILD", REPO / "build"))
# Only a hang should reach it, on the slowest machine and in the lab.
TIMEOUT = 600


class Result(subprocess.CompletedProcess):
    """`stdout` and `stderr` are bytes; `out` and `err` are the same as text."""

    @property
    def out(self):
        return self.stdout.decode(errors="replace")

    @property
    def err(self):
        return self.stderr.decode(errors="replace")

    @property
    def descriptors(self):
        return [json.loads(line) for line in self.stdout.splitlines()]

    @property
    def descriptor(self):
        (only,) = self.descriptors
        return only


class Space:
    """`space("exec", name, "--", "true")` runs the script, and asserts that it exits with `code`."""

    def __init__(self, root, env=None, prefix=()):
        self.root = Path(root)
        self.prefix = list(prefix)
        self.env = {**os.environ, "SPACE_ROOT": str(root), "PATH": f"{BUILD}/bin:{os.environ['PATH']}"}
        self.env.update(env or {})

    def using(self, prefix=(), **env):
        """The same root, with more variables, or under a command such as nsenter."""
        return Space(self.root, {**self.env, **env}, [*self.prefix, *prefix])

    def _argv(self, argv):
        return [*self.prefix, *(a if isinstance(a, bytes) else str(a) for a in argv)]

    def tool(self, *argv, code=0, input=b"", timeout=TIMEOUT, **options):
        """Any program. `code=None` accepts every exit code."""
        if "stdin" not in options:
            options["input"] = input.encode() if isinstance(input, str) else input
        done = subprocess.run(self._argv(argv), env=self.env, capture_output=True, timeout=timeout, **options)
        result = Result(done.args, done.returncode, done.stdout, done.stderr)
        assert code in (None, result.returncode), (
            f"{shlex.join(map(os.fsdecode, done.args))}: exit {result.returncode}, not {code}\n"
            f"{result.err[-3000:]}{result.out[-1000:]}"
        )
        return result

    def __call__(self, *arguments, **options):
        return self.tool("space", *arguments, **options)

    def shell(self, script, **options):
        """On the host, in a shell without pipefail, as Make's is."""
        return self.tool("sh", "-c", script, **options)

    def popen(self, *argv, **options):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(self._argv(argv), env=self.env, **{**streams, **options})

    def create(self, *options):
        """Returns the name."""
        return self("create", "-q", *options).out.strip()

    def sh(self, name, script, **options):
        """In the guest. Returns its output, stripped."""
        return self("exec", name, "--", "sh", "-c", script, **options).out.strip()

    def describe(self, name):
        return self.tool("space-list", name).descriptor

    def ids(self):
        return {d["id"] for d in self.tool("space-list", "--all").descriptors}

    def remove(self, ids):
        if ids:
            self("rm", *ids)


def wait_until(condition, what, timeout=TIMEOUT / 4):
    """For a change that gives no event to wait on. Returns the condition's value."""
    deadline = time.monotonic() + timeout
    pause = 0.01
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting for {what}"
        time.sleep(pause)
        pause = min(pause * 2, 0.5)
    return value


def wait_for_exit(pid, timeout=TIMEOUT / 4):
    """For a process that is not our child."""
    try:
        pidfd = os.pidfd_open(pid)
    except ProcessLookupError:
        return
    ended = select.select([pidfd], [], [], timeout)[0]
    os.close(pidfd)
    assert ended, f"process {pid} is still there"
