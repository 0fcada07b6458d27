"""Holding one of the toolkit's locks stops a tool at a known point, from outside."""

import contextlib
import fcntl
import os
from pathlib import Path


@contextlib.contextmanager
def held(path):
    with open(path) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def waits_for_a_lock(command):
    """Whether any process of a command that was started in a session of its own does."""
    for line in Path("/proc/locks").read_text().splitlines():
        fields = line.split()
        with contextlib.suppress(ProcessLookupError):
            if fields[1:3] == ["->", "FLOCK"] and os.getsid(int(fields[5])) == command.pid:
                return True
    return False
