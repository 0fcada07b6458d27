"""What test_power_loss.py runs in the lab: `before` the power is cut, and `after` it is back."""

import fcntl
import os
import signal
import sys
from pathlib import Path

from lab.disk import MOUNT_POINT
from lab.machine import CUT_THE_POWER
from support.commands import detach
from support.hosts import directory_of
from support.leaks import inventory
from support.space import Space, wait_until

# Each name says how far its suspend had come.
AFTERWARDS = {
    "not-begun": "stopped",
    "captured": "stopped",
    "recorded": "suspended",
    "finished": "suspended",
}
NEVER_SYNCED = Path(MOUNT_POINT, "never-synced")
ALLOWED = "api.example.test"


def say(text):
    print(f"power loss: {text}", flush=True)


def write_only_what_is_synced(space):
    """Otherwise the kernel's timers would stand in for a sync that a tool has left out."""
    space.tool("mount", "-o", "remount,commit=86400", MOUNT_POINT)
    for name, value in (("writeback_centisecs", 0), ("ratio", 90), ("background_ratio", 80)):
        Path(f"/proc/sys/vm/dirty_{name}").write_text(str(value))


def make(space, name):
    space.create("--name", name, "--memory", "256M", "--allow", ALLOWED)
    # Only the guest that gets no suspend has to sync for itself.
    space.sh(name, f"echo {name} | tee /root/disk >/dev/shm/memory; [ {name} != not-begun ] || sync")
    assert detach(space, name, "until [ -e /dev/shm/end ]; do sleep 1; done; echo lived") == "2"


def halt_a_suspend_before_it_publishes(space, name):
    """The VMM has written the memory by then, and the record does not name the snapshot yet."""
    manifest = space.root / "store/sandboxes" / directory_of(space, name).name / "manifest.json"
    with open(space.root / "run/refs.lock") as refs:
        fcntl.flock(refs, fcntl.LOCK_EX)
        suspend = space.popen("space", "suspend", name, start_new_session=True)
        wait_until(manifest.exists, "the capture")
        os.killpg(suspend.pid, signal.SIGSTOP)
    assert suspend.poll() is None


def before(space):
    write_only_what_is_synced(space)
    for name in AFTERWARDS:
        make(space, name)
        say(f"made {name}")
    halt_a_suspend_before_it_publishes(space, "captured")
    space.tool("space-snap", "suspend", "recorded")
    NEVER_SYNCED.write_text("written")
    # Last, so that no other command's sync makes its writes durable.
    space("suspend", "finished")
    print(CUT_THE_POWER, flush=True)
    signal.pause()


def after(space):
    assert not NEVER_SYNCED.exists() or not NEVER_SYNCED.read_text(), "the cut spared the page cache"
    states = {each["name"]: each["state"] for each in space("ls", "--json").descriptors}
    assert states == AFTERWARDS, states
    assert "the host restarted" in space("ls", "not-begun").out

    # Half of them come back before gc has run, and half after it.
    for name in ("finished", "not-begun"):
        bring_back(space, name)
    say(f"gc: {space('gc').out}")
    assert space("gc", "--dry-run").out == ""
    for name in ("recorded", "captured"):
        bring_back(space, name)

    space("rm", *AFTERWARDS)
    space("gc")
    assert not inventory(space.root), inventory(space.root)


def bring_back(space, name):
    if AFTERWARDS[name] == "suspended":
        space("wake", name)
        assert space.sh(name, "cat /dev/shm/memory /root/disk; touch /dev/shm/end").split() == [name, name]
        assert space("attach", name, 2).out == "lived\n"
    else:
        space("start", name)
        assert space.sh(name, "cat /root/disk; ls /dev/shm") == name
    space("policy", "check", name, ALLOWED)
    say(f"{name} was {AFTERWARDS[name]}, and is back")


if __name__ == "__main__":
    {"before": before, "after": after}[sys.argv[1]](Space(os.environ["SPACE_ROOT"]))
