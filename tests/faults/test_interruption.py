"""Tools that are killed, that meet I/O errors, or that race.

Afterwards the sandbox is in its old state or its new one, with its memory and disk, and gc leaves the
host clean.
"""

import json
import os
import random
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.commands import finish
from support.hosts import directory_of, record_of
from support.locks import held, waits_for_a_lock
from support.space import wait_until
from support.sweep import OPERATIONS, FailingDisk, IoError, Kill, Sweep

# Even a sample of these takes half a minute or more.
COSTLY = ("stop", "start", "push", "pull")


def sample(count):
    seeded = random.Random(1)
    return lambda points: seeded.sample(points, min(count, len(points)))


@pytest.fixture
def sweep(space, tmp_path, capsys):
    def run(operation, fault, choose):
        made = Sweep(space, operation, fault, tmp_path)
        try:
            made.run(choose)
        finally:
            with capsys.disabled():
                print(f"\n{made.summary()}")
        assert not any(made.problems.values())
        assert made.injected > 0

    return run


@pytest.mark.parametrize(
    "operation",
    [pytest.param(name, marks=pytest.mark.slow) if name in COSTLY else name for name in OPERATIONS],
)
def test_a_tool_is_killed(sweep, operation):
    # Each run of these two costs a boot.
    sweep(operation, Kill, sample(1 if operation in ("stop", "start") else 2))


@pytest.mark.parametrize("operation", ["suspend", "checkpoint", "wake", "fork"])
def test_a_call_fails(sweep, operation):
    sweep(operation, IoError, sample(1))


def test_the_disk_fails_for_good_during_a_wake(sweep):
    """Only space-jail saves twice, and its last syncs come after the record has given up the snapshot."""
    sweep("wake", FailingDisk, lambda points: points if len(points) > 2 else [])


@pytest.mark.slow
@pytest.mark.parametrize("operation", OPERATIONS)
@pytest.mark.parametrize("fault", [Kill, FailingDisk, IoError])
def test_every_point(sweep, fault, operation):
    most = os.environ.get("SPACE_SWEEP_POINTS")  # of each step
    sweep(operation, fault, sample(int(most)) if most else list)


def test_a_wake_does_not_boot_a_sandbox_that_was_stopped_on_its_way(space):
    name = space.create()
    space("pause", name)
    with held(directory_of(space, name) / "lock"):
        wake = space.popen("space", "wake", name, start_new_session=True)
        wait_until(lambda: waits_for_a_lock(wake), "the wake to have seen it paused")
        os.killpg(wake.pid, signal.SIGSTOP)
        wait_until(lambda: not waits_for_a_lock(wake), "the wake to stand still")
    try:
        space("stop", name)
    finally:
        os.killpg(wake.pid, signal.SIGCONT)
    code, _, errors = finish(wake)
    assert code == 4 and "is stopped" in errors
    assert space.describe(name)["state"] == "stopped" and space("gc", "--dry-run").out == ""


def test_a_command_tries_only_once_to_wake_a_sandbox_whose_push_was_cut_short(space):
    name = space.create()
    space("suspend", name)
    transit = {"v": 1, "way": "push", "url": "file:///nowhere", "stream": ""}
    (directory_of(space, name) / "transit.json").write_text(json.dumps(transit))
    assert space("exec", name, "--", "true", code=125).err.count("its push was cut short") == 1


def test_gc_spares_steps_that_are_taken_by_hand_or_still_to_come(space, tmp_path):
    space.shell(f"space-create --name by-hand >{tmp_path}/a.json")
    space.shell("d=$(space-create --name captured); d=$(space-create --name twice | space-net)")
    with space.popen("cat", stdin=subprocess.PIPE) as driver:
        space.using(SPACE_DRIVER=str(driver.pid)).shell("space-create --name piped | space-net")
        assert space("gc").out == ""
    assert space("gc").out == "piped: remove: its create never finished\n"
    for name in ("by-hand", "captured", "twice"):
        assert space.describe(name)["state"] == "created"

    record = record_of(space, "captured")
    assert record["lifecycle"]["until"] - record["created_at"] in range(24 * 3600, 25 * 3600)
    record["lifecycle"]["until"] = record["created_at"]
    (directory_of(space, "captured") / "record.json").write_text(json.dumps(record))
    assert space("gc").out == "captured: remove: its create never finished\n"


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


def test_gc_leaves_an_anchor_that_is_being_written(space):
    aside = space.root / "anchors/snapshot-0123456789abcdef.new"
    lock = space.root / "run/object.snapshot-0123456789abcdef.lock"
    lock.touch()
    with held(lock):
        aside.touch()
        space("gc")
        assert aside.exists()
    space("gc")
    assert not aside.exists()
