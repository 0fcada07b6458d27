"""Pause, suspend, wake, stop, checkpoints, and the idle job."""

import json
import os
import re
import signal
import subprocess
import time

import pytest

from support.space import BUILD, wait_for_exit, wait_until

pytestmark = pytest.mark.everyday

DOWN = "space-jail down | space-gateway down | space-net down"


def record(space, name):
    return json.loads((space.root / "sandboxes" / space.describe(name)["id"] / "record.json").read_text())


def resume_dir(space, name):
    return space.root / "store/objects" / record(space, name)["snapshots"]["resume"]


def state(space, name):
    return space.describe(name)["state"]


def age(space, name, seconds):
    """As if it had last been used that long ago."""
    then = time.time() - seconds
    os.utime(space.root / "sandboxes" / space.describe(name)["id"] / "activity", (then, then))


def test_suspend_releases_everything_and_a_command_wakes_it(space):
    running = space("create").descriptor
    name = running["name"]
    space.sh(name, "echo in-memory >/dev/shm/a")
    suspended = space("suspend", name).descriptor
    assert suspended["state"] == "suspended" and not {"vm", "gateway", "net"} & set(suspended)
    for pid in [running["vm"]["pid"], *running["gateway"]["pids"]]:
        wait_for_exit(pid, timeout=0)
    assert not os.path.exists(running["net"]["netns"])
    assert space("suspend", name).descriptor == suspended
    assert space.tool("space-exec", "--", "cat", "/dev/shm/a", input=json.dumps(running)).out == "in-memory\n"


@pytest.mark.parametrize("rounds", [5, pytest.param(20, marks=pytest.mark.slow)])
def test_generations_keep_every_unsynced_write_and_the_time(space, rounds):
    name = space.create()
    for round in range(rounds):
        space.sh(name, f"echo {round} >/root/{round}; echo {round} >>/dev/shm/rounds")
        space("suspend", name)
        space("wake", name)
    expected = [str(round) for round in range(rounds)]
    assert space.sh(name, "cat /root/* | sort -n; cat /dev/shm/rounds").split() == expected * 2
    start = time.time()
    assert start - 1 < float(space("exec", name, "--", "date", "+%s.%N").out) < time.time() + 1
    # The template, the base and the snapshot that it runs from.
    assert len(os.listdir(space.root / "sandboxes" / space.describe(name)["id"] / "refs")) == 3


def test_the_first_command_after_a_long_suspend_has_the_right_time(space):
    name = space.create()
    space.sh(name, "date -s '-1 year'")
    space("suspend", name)
    start = time.time()
    assert start - 1 < float(space("exec", name, "--", "date", "+%s.%N").out) < time.time() + 1


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize("cycles", [20, pytest.param(100, marks=pytest.mark.slow)])
def test_pause_after_pause(space, streaming, cycles):
    name = space.create()
    stream = streaming and space.popen(
        "space", "exec", name, "--", "sh", "-c", "while echo; do sleep 0.05; done"
    )
    for cycle in range(cycles):
        assert space.tool("space-snap", "pause", name).descriptor["state"] == "paused"
        space.tool("space-snap", "resume", name)
        assert space.tool("space-exec", name, "--", "echo", cycle).out == f"{cycle}\n"
    if stream:
        stream.terminate()
        assert stream.communicate()[0] and stream.returncode == 128 + signal.SIGTERM


def blocks_of(space, snapshot):
    """Where on the disk the pages of its memory file are."""
    extents = space.tool("filefrag", "-e", "-b4096", space.root / "store/objects" / snapshot / "memory").out
    spans = re.findall(r"^ *\d+: +\d+\.\. *\d+: +(\d+)\.\. *(\d+):", extents, re.MULTILINE)
    return {block for first, last in spans for block in range(int(first), int(last) + 1)}


def test_a_snapshot_costs_what_changed(space):
    name = space.create()
    space.sh(name, "head -c 16M /dev/urandom >/dev/shm/a")
    space("checkpoint", name, "first")
    space("checkpoint", name, "second")
    snapshots = record(space, name)["snapshots"]
    base = blocks_of(space, snapshots["base"])
    first, second = (
        blocks_of(space, snapshots["checkpoints"][tag]["snapshot"]) for tag in ("first", "second")
    )
    pages_in_a_mib = 256
    assert 16 <= len(first - base) / pages_in_a_mib < 32
    assert 0 < len(second - first) / pages_in_a_mib < 8


def test_rollback_restores_memory_and_disk_together(space):
    name = space.create()
    for tag in ("a", "b", "c"):
        space.sh(name, f"echo {tag} >/disk; echo {tag} >/dev/shm/memory")
        space("checkpoint", name, tag)
    assert "--force" in space("checkpoint", name, "a", code=4).err
    for tag in ("a", "c", "b", "b"):
        space.sh(name, "echo later >/disk; echo later >/dev/shm/memory; sync")
        space("rollback", name, tag)
        assert space.sh(name, "echo 3 >/proc/sys/vm/drop_caches; cat /disk /dev/shm/memory").split() == [
            tag,
            tag,
        ]
    space("checkpoint", name, "b", "--delete")
    assert [line.split()[0] for line in space("checkpoint", name).out.splitlines()] == ["TAG", "a", "c"]
    assert "no checkpoint 'b'" in space("rollback", name, "b", code=3).err
    assert space.sh(name, "cat /dev/shm/memory") == "b"


def test_stop_keeps_the_disk_alone_and_wrong_verbs_name_the_state(space):
    name = space.create()
    space.sh(name, "echo unsynced >/disk; touch /dev/shm/memory")
    stopped = space("stop", name)
    assert (stopped.descriptor["state"], stopped.err) == ("stopped", "")
    for verb in (["pause"], ["resume"], ["suspend"], ["wake"], ["fork"], ["checkpoint", "tag"]):
        assert "is stopped" in space(verb[0], name, *verb[1:], code=4).err
    space("start", name)
    assert space.sh(name, "cat /disk; ls /dev/shm") == "unsynced"


def test_old_memory_is_never_resumed_over_a_newer_disk(space):
    name = space.create()
    space.sh(name, "echo old >/disk; touch /dev/shm/memory")
    space("suspend", name)
    space.sh(name, "echo new >/disk; sync")
    os.kill(pid := space.describe(name)["vm"]["pid"], signal.SIGKILL)
    wait_for_exit(pid)
    space("wake", name, code=4)
    space("start", name)
    assert space.sh(name, "cat /disk; ls /dev/shm") == "new"


@pytest.mark.parametrize(("damage", "cause"), [("truncate", "memory: has 4096 bytes"), ("alter", "altered")])
def test_a_damaged_snapshot_is_refused_by_name(space, damage, cause):
    name = space.create()
    space("suspend", name)
    directory = resume_dir(space, name)
    space.tool("btrfs", "property", "set", "-f", directory, "ro", "false")
    with open(directory / "memory", "r+b") as memory:
        memory.truncate(4096) if damage == "truncate" else memory.write(b"x")
    space.tool("btrfs", "property", "set", directory, "ro", "true")
    refusal = space("wake", name, code=1).err
    assert f"{directory.name} is damaged" in refusal and cause in refusal
    assert not {"vm", "gateway", "net"} & set(space.describe(name)) and state(space, name) == "suspended"


@pytest.mark.parametrize("member", ["cpu", pytest.param("vmm_version", marks=pytest.mark.slow)])
def test_a_snapshot_from_another_platform_is_refused_and_its_disk_boots(space, member):
    name = space.create()
    space.sh(name, "echo unsynced >/disk")
    space("suspend", name)
    directory = resume_dir(space, name)
    copy = space.root / "store/staging/foreign"
    space.tool("btrfs", "subvolume", "snapshot", directory, copy)
    manifest = json.loads((copy / "manifest.json").read_text())
    manifest["platform"][member] = "another"
    (copy / "manifest.json").write_text(json.dumps(manifest))
    space.shell(f"btrfs subvolume delete {directory} && btrfs subvolume snapshot -r {copy} {directory}")
    space.tool("btrfs", "subvolume", "delete", copy)
    refusal = space("wake", name, code=5).err
    assert f"{member} 'another'" in refusal and f"space start {name}" in refusal
    assert space("start", name).descriptor["vm"]["boot"] == "cold"
    assert space.sh(name, "cat /disk") == "unsynced"


def test_the_rest_of_a_suspend_gives_way_to_a_wake_and_rm_always_wins(space):
    name = space.create()
    space.sh(name, "touch /dev/shm/a")
    half_done = space.tool("space-snap", "suspend", name).stdout
    assert space.sh(name, "ls /dev/shm") == "a"
    assert "overtaken" in space.shell(DOWN, input=half_done, code=4).err
    assert state(space, name) == "running"
    space.shell(f"{DOWN} | space-create down", input=half_done)
    space.tool("space-list", name, code=3)


def test_commands_that_race_to_wake_all_run(space):
    name = space.create()
    space("suspend", name)
    commands = [space.popen("space", "exec", name, "--", "echo", i) for i in range(6)]
    assert [command.communicate()[0] for command in commands] == [b"%d\n" % i for i in range(6)]


def idle_job(space, *limit):
    """As cron runs it, with nothing in its environment but the root."""
    bare = {key: value for key, value in space.env.items() if key in ("SPACE_ROOT", "SPACE_FIRECRACKER_DIR")}
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(
        [BUILD / "bin/space", "suspend", "--idle", *limit], env={**bare, "PATH": "/usr/bin:/bin"}, **pipes
    )


def finish_quietly(*jobs):
    for job in jobs:
        assert (job.communicate()[0], job.returncode) == (b"", 0)


def test_the_idle_job_takes_only_what_is_idle(space):
    idle, recent, busy, attached = (space.create("--idle", "1h") for _ in range(4))
    space.sh(busy, "setsid sh -c 'while :; do :; done' >/dev/null 2>&1 &")
    client = space.popen("space", "exec", attached, "--", "sh", "-c", "echo ready; exec sleep 600")
    client.stdout.readline()
    expired = space.create("--ttl", "0s")

    def run_two_jobs():
        for name in (idle, busy, attached):
            age(space, name, 7200)
        age(space, recent, 1800)
        finish_quietly(idle_job(space), idle_job(space))
        return state(space, idle) == "suspended"

    # A guest that has just been restored is briefly busy.
    wait_until(run_two_jobs, "the idle sandbox to be suspended")
    assert [state(space, name) for name in (recent, busy, attached)] == ["running"] * 3
    space.tool("space-list", expired, code=3)
    assert space("ls", "-q", "--idle", "10m", recent, attached).out == f"{recent}\n"
    client.terminate()
    client.communicate()


def test_the_idle_job_racing_a_command_loses_nothing(space):
    name = space.create()
    for round in range(4):
        space("pause", name)
        age(space, name, 7 * 3600)
        job = idle_job(space)
        if round:  # Later rounds arrive in the middle of the suspend, or after it.
            wait_until(
                lambda job=job: record(space, name)["lifecycle"]["aim"] == "suspended"
                or job.poll() is not None,
                "a suspend",
            )
        space.sh(name, f"echo {round} >>/dev/shm/rounds")
        finish_quietly(job)
    assert space.sh(name, "cat /dev/shm/rounds").split() == ["0", "1", "2", "3"]


def test_a_write_survives_pause_suspend_and_stop(space):
    name = space.create()
    space.sh(name, "echo unsynced >/disk")
    for verb in ("pause", "suspend", "stop", "start"):
        space(verb, name)
    assert space.sh(name, "cat /disk") == "unsynced"


@pytest.mark.only_as_root("it changes a setting of the host")
def test_a_rollback_that_the_host_refuses_keeps_the_present(space):
    name = space.create()
    space("checkpoint", name, "tag")
    before = space.describe(name)
    assert "not enough disk" in space.using(SPACE_RESERVE_DISK="1000T")("rollback", name, "tag", code=5).err
    assert space.describe(name) == before


def test_ps_wakes_a_sandbox_unless_it_is_told_not_to(space):
    name = space.create()
    process = space("exec", name, "-d", "--", "sleep", "600").out
    age(space, name, 7200)
    assert space("ps", name, "--no-wake", "-q").out == process
    assert space("ls", "-q", "--idle", "1h", name).out == f"{name}\n"
    space("suspend", name)
    assert "is suspended" in space("ps", name, "--no-wake", code=4).err
    assert space("ls", "-q", "--idle", "1h", "--state", "suspended", name).out == f"{name}\n"
    assert space("ps", name, "-q").out == process and state(space, name) == "running"


def test_the_ttl_of_a_job_that_may_be_kept_counts_from_its_failure(space):
    script = "echo up; read -r line; exit 3"
    options = ("--name", "job", "--ttl", "0s", "--on-failure", "keep", "-i")
    job = space.popen("space", "run", *options, "--", "sh", "-c", script, stdin=subprocess.PIPE)
    job.stdout.readline()
    space("gc")
    assert state(space, "job") == "running" and "expires" not in space.describe("job")
    before = int(time.time())
    job.communicate(b"\n")
    assert job.returncode == 3 and before <= record(space, "job")["expires_at"] <= time.time()
