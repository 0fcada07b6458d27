"""The agent answers when its guest is out of memory, processes or disk."""

import json

import pytest

from support.commands import detach, processes
from support.space import wait_until


@pytest.fixture(scope="module")
def small(module_space):
    return module_space.create("--memory", "160M", "--disk", "512M")


def test_out_of_memory_is_told_apart_from_kill(space, small, tmp_path):
    result = space("exec", small, "--result", tmp_path / "result", "--", "tail", "/dev/zero", code=137)
    assert "out of memory" in result.err
    assert json.loads((tmp_path / "result").read_text())["reason"] == "out_of_memory"
    assert "out of memory" not in space("exec", small, "--", "sh", "-c", "kill -9 $$", code=137).err


def test_a_fork_bomb_can_be_listed_and_killed(space, small):
    bomb = space("exec", small, "-d", "--", "perl", "-e", "fork while 1").out.strip()
    limit_was_hit = f"grep -hE '^(max|oom_kill) [1-9]' /sys/fs/cgroup/commands/{bomb}/*.events"
    wait_until(lambda: space.sh(small, limit_was_hit, code=None), "the bomb to reach a limit")
    assert processes(space, small)[bomb]["state"] in ("running", "lingering")
    space("kill", small, bomb, "-s", "KILL")
    wait_until(lambda: processes(space, small)[bomb]["state"] == "ended", "the bomb to end")
    assert space.sh(small, "echo alive") == "alive"


def test_a_full_disk_stops_neither_commands_nor_a_fork(module_space, small, tmp_path):
    space = module_space  # the fork leaves a snapshot with the shared sandbox
    sleeper = detach(space, small, "sleep 3000")
    fill = """echo old >/kept
        for size in 64M 4M 256K 4K; do while fallocate -l $size /fill.$((n+=1)); do :; done; done; :"""
    space.sh(small, fill)
    assert "No space left" in space("exec", small, "--", "cp", "/bin/bash", "/more", code=1).err

    (tmp_path / "new").write_bytes(bytes(4 << 20))
    assert "No space left" in space("cp", tmp_path / "new", f"{small}:/kept", code=1).err
    assert space.sh(small, "cat /kept") == "old"

    child = space("fork", small, "-q").out.strip()
    assert space.sh(child, "hostname; cat /etc/hostname; getent hosts $(hostname)").split() == [
        child,
        child,
        "127.0.1.1",
        child,
    ]
    space("kill", small, sleeper)
    space("attach", small, sleeper, code=143)
    space.sh(small, "rm /fill.*")
