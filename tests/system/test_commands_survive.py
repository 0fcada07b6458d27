"""Commands and their clients across pause, checkpoint, fork, suspend and wake."""

import filecmp
import random
import signal
import subprocess

import pytest

from support.commands import (
    IN_LAB,
    MIB,
    OVERFLOW,
    detach,
    finish,
    numbered,
    processes,
    read_exactly,
    read_line,
    running,
)
from support.space import wait_until

pytestmark = pytest.mark.everyday

# Prints a line, and another for each line of input.
ECHO = "echo ready; cat; exit 7"


@pytest.fixture
def space(module_space):
    """The shared sandbox gets new processes and snapshots here, so leaks are looked for only at the end."""
    return module_space


@pytest.fixture
def name(space, shared):
    yield shared
    space("wake", shared)


def test_an_attached_client_rides_through_everything(space, name):
    def fork():
        space("rm", space("fork", name, "-q").out.strip())

    steps = [
        lambda: (space("pause", name), space("resume", name)),
        lambda: space("checkpoint", name, "midway"),
        fork,
        lambda: (space("suspend", name), space("wake", name)),
    ]
    data = numbered(200_000)
    share = len(data) // (len(steps) + 1)
    script = "echo started >>/tmp/starts; cat; exit 7"
    with subprocess.Popen(["seq", "200000"], stdout=subprocess.PIPE) as source:
        with running(space, "exec", name, "-i", "--", "sh", "-c", script, stdin=source.stdout) as client:
            received = b""
            for step in steps:
                received += read_exactly(client.stdout, share)
                step()
            code, rest, err = finish(client)
    assert (code, err) == (7, "")
    assert received + rest == data
    assert space.sh(name, "cat /tmp/starts") == "started"


def test_an_attached_client_waits_and_a_new_one_wakes(space, name):
    with running(space, "exec", name, "-i", "--", "sh", "-c", ECHO, stdin=subprocess.PIPE) as client:
        assert read_line(client.stdout) == "ready"
        space("suspend", name)
        client.stdin.write(b"typed while asleep\n")
        with pytest.raises(subprocess.TimeoutExpired):
            client.wait(1)
        assert space.describe(name)["state"] == "suspended"
        assert space.sh(name, "echo awake") == "awake"
        assert finish(client) == (7, b"typed while asleep\n", "")


def test_a_signal_ends_the_wait_and_says_how_to_come_back(space, name):
    with running(space, "exec", name, "-i", "--", "sh", "-c", ECHO, stdin=subprocess.PIPE) as client:
        assert read_line(client.stdout) == "ready"
        space("pause", name)
        client.terminate()
        code, _, err = finish(client)
    assert code == 143
    remedy = err[err.index("(space attach") + 1 : err.rindex(")")]
    assert space.shell(f"{remedy} -i", input="back\n", code=7).out == "back\n"


def test_a_stopped_client_does_not_block_the_next(space, name):
    with running(space, "exec", name, "--", "head", "-c", OVERFLOW, "/dev/zero") as stopped:
        read_exactly(stopped.stdout, 1)
        stopped.send_signal(signal.SIGSTOP)
        process = max(processes(space, name), key=int)
        space("suspend", name)
        space("wake", name)
        result = space("attach", name, process, "--offset", MIB)
    assert (len(result.stdout), result.err) == (OVERFLOW - MIB, "")


def test_a_detached_server_keeps_its_id(space, name):
    server = detach(space, name, "echo up; exec sleep 3000")
    before = processes(space, name)[server]
    space("suspend", name)
    after = processes(space, name)[server]
    assert (after["state"], after["pid"]) == ("running", before["pid"])
    space("kill", name, server)
    assert space("attach", name, server, code=143).out == "up\n"


def test_in_a_fork_no_command_waits_for_the_parents_client(space, name):
    with running(space, "exec", name, "--", "head", "-c", OVERFLOW, "/dev/zero") as client:
        read_exactly(client.stdout, 1)
        process = max(processes(space, name), key=int)
        child = space("fork", name, "-q").out.strip()
        wait_until(lambda: processes(space, child)[process]["state"] == "ended", "the child's copy to end")
        assert len(finish(client)[1]) == OVERFLOW - 1
    instance = "cat /run/space/instance"
    assert space.sh(name, instance) != space.sh(child, instance) == space.sh(child, "cat /etc/machine-id")


def test_a_copy_that_a_checkpoint_cuts_starts_again(space, name, tmp_path):
    (tmp_path / "tree").mkdir()
    (tmp_path / "tree/big").write_bytes(random.Random(1).randbytes((8 if IN_LAB else 32) * MIB))
    with running(space, "cp", tmp_path / "tree", f"{name}:/tmp/cut") as copy:
        wait_until(lambda: space.sh(name, "ls -d /tmp/cut", code=None), "the copy to begin")
        copy.send_signal(signal.SIGSTOP)
        space("checkpoint", name, "copying")
        copy.send_signal(signal.SIGCONT)
        assert finish(copy) == (0, b"", "")
    assert space.sh(name, "ls -A /tmp/cut") == "big"
    space("cp", f"{name}:/tmp/cut/big", tmp_path / "back")
    assert filecmp.cmp(tmp_path / "tree/big", tmp_path / "back", shallow=False)


@pytest.mark.parametrize(
    ("verb", "words"), [(["rollback", "before"], "rolled back"), (["stop"], "stopped"), (["rm"], "removed")]
)
def test_a_client_ends_when_its_guest_is_gone_for_good(space, verb, words):
    name = space.create()
    if verb[0] == "rollback":
        space("checkpoint", name, "before")
    with running(space, "exec", name, "--", "sh", "-c", "echo ready; sleep 3000") as client:
        assert read_line(client.stdout) == "ready"
        space(verb[0], name, *verb[1:])
        code, _, err = finish(client)
    assert code == 125
    assert words in err
