"""What a guest frees is given back, and what it keeps is not."""

import os

import pytest

from support.hosts import directory_of, host_with_volume, leave_room, record_of, snapshot_of
from support.space import wait_until

MIB = 1 << 20
SLACK = 50 * MIB


def fill(path, mebibytes):
    """Each block differs from every other, and none is zeros. Random bytes are too slow to emulate."""
    program = f'$r = pack "N*", map rand(2**32), 1..1023; print $r, pack "N", $_ for 1..{mebibytes * 256}'
    return f"perl -e '{program}' >{path}"


def usage(space, name):
    return space("ls", "--json", name).descriptor["usage"]


def volume_use(space):
    """By the file system's own count, once it has caught up."""
    volume = space.root / "store"
    space.shell(f"btrfs filesystem sync {volume} && btrfs subvolume sync {volume} && sync -f {volume}")
    status = os.statvfs(volume)
    return (status.f_blocks - status.f_bfree) * status.f_frsize


def memory_in_snapshot(space, name):
    return (snapshot_of(space, name) / "memory").stat().st_blocks * 512


def needs_the_pinned_series(space, name):
    if record_of(space, name)["vm"]["platform"]["vmm_version"].startswith("1.15."):
        pytest.skip("Firecracker 1.15 has no discard")


@pytest.fixture
def host(space):
    with host_with_volume(space, "1200M") as small:
        yield small


def test_a_deleted_file_leaves_the_vm_the_volume_and_the_snapshot(space):
    fresh, name = space.create("--memory", "768M"), space.create("--memory", "768M")
    fresh_memory = usage(space, fresh)["memory"]
    needs_the_pinned_series(space, fresh)
    space("suspend", fresh)
    before = volume_use(space)

    # In small extents. One may end with a block of ext4's own, which then keeps all of it on the volume.
    in_pieces = "dd of=/big bs=4M iflag=fullblock oflag=dsync"
    space.sh(name, f"{fill('/dev/stdout', 400)} | {in_pieces}; sync")
    held = usage(space, name)
    assert held["own"] > 400 * MIB and held["memory"] > 400 * MIB
    space.sh(name, "rm /big")
    wait_until(lambda: usage(space, name)["own"] < SLACK, "the disk to shrink")
    if space.describe(name)["vm"]["vmm"] == "firecracker":
        wait_until(lambda: usage(space, name)["memory"] < fresh_memory + SLACK, "the VM to shrink")

    space("suspend", name)
    assert memory_in_snapshot(space, name) < memory_in_snapshot(space, fresh) + SLACK
    assert volume_use(space) < before + SLACK
    assert usage(space, name)["own"] < usage(space, fresh)["own"] + SLACK


@pytest.mark.parametrize("memory", ["768M", pytest.param("4G", marks=pytest.mark.slow)])
def test_freed_pages_leave_at_once_though_an_earlier_snapshot_had_them(space, memory):
    name = space.create("--memory", memory)
    space("suspend", name)
    fresh = memory_in_snapshot(space, name)
    kept = space.sh(name, f"{fill('/dev/shm/big', 200)}; {fill('/dev/shm/kept', 8)}; md5sum /dev/shm/kept")
    space("suspend", name)
    assert memory_in_snapshot(space, name) > fresh + 190 * MIB
    space.sh(name, "rm /dev/shm/big")
    # A paused guest cannot be asked for anything.
    space("pause", name)
    space("suspend", name)
    assert memory_in_snapshot(space, name) < fresh + SLACK
    assert usage(space, name)["own"] < SLACK
    assert space.sh(name, "md5sum /dev/shm/kept") == kept


@pytest.mark.slow
def test_an_export_right_after_a_delete_has_none_of_it(space):
    name = space.create()
    needs_the_pinned_series(space, name)
    fresh = len(space("export", name).stdout)
    space.sh(name, "head -c 24M /dev/urandom >/big; sync")
    assert len(space("export", name).stdout) > fresh + 20 * MIB
    space.sh(name, "rm /big")
    assert len(space("export", name).stdout) < fresh + 4 * MIB


# Frees and takes pages as fast as it can, and checks each buffer before it lets it go.
CHURN = """
$| = 1;
for ($round = 1; !-e "/stop"; $round++) {
    $slot = $round % 23;
    ($tag, $bytes) = @{$held[$slot]};
    die "round $round: a buffer has changed" if $bytes && $$bytes ne pack("N", $tag) x (length($$bytes) / 4);
    $held[$slot] = [$round, \\(pack("N", $round) x (33000 + int rand 300000))];
    print "ready\\n" if $round == 23;
}
print "whole\\n";
"""


def test_pages_that_change_hands_during_a_snapshot_keep_their_content(space):
    name = space.create()
    with space.popen(
        "space", "exec", name, "--", "env", "MALLOC_MMAP_THRESHOLD_=65536", "perl", "-e", CHURN
    ) as job:
        assert job.stdout.readline() == b"ready\n"
        for _ in range(4):
            space("checkpoint", "--force", name, "between")
            space("suspend", name)
            space("wake", name)
        space.sh(name, "touch /stop")
        assert job.communicate() == (b"whole\n", b"")
    assert "BUG" not in space("logs", name).out


def test_a_guest_that_writes_and_deletes_never_fills_the_volume(host):
    neighbour, name = host.create(), host.create()
    needs_the_pinned_series(host, name)
    leave_room(host, 300)
    # Each in another directory, or the file system would use the same blocks again.
    # The directories are written first: a block of one in a file's extent would keep all of that in use.
    host.sh(name, "for n in 1 2 3 4; do mkdir /d$n; touch /d$n/f; done; sync")
    write = "dd if=/dev/zero of=/d$n/f bs=1M count=100 conv=fsync status=none; rm /d$n/f; sync"
    host.sh(name, f"set -e; for n in 1 2 3 4; do {write}; done")
    assert usage(host, name)["own"] < SLACK
    host.sh(neighbour, "dd if=/dev/zero of=/f bs=1M count=50 conv=fsync")
    assert "I/O errors" not in host("ls").out


def test_ls_notes_io_errors_and_rm_makes_room_at_once(host):
    quiet, greedy = host.create(), host.create("--drive-rate", "0")
    host.sh(quiet, "sync")  # or it might write what its boot has left, just when there is no room
    leave_room(host, 300)
    host.sh(greedy, "dd if=/dev/zero of=/f bs=1M count=400 oflag=direct", code=1)
    wait_until(lambda: usage(host, greedy)["io_errors"], "the errors to be noted")
    assert not usage(host, quiet)["io_errors"]
    assert ["I/O errors" in line for line in host("ls").out.splitlines()[1:]] == [False, True]
    assert "not enough disk space" in host("create", code=5).err
    host("rm", greedy)
    assert host("run", "--", "echo", "room").out == "room\n"


def test_what_forks_share_counts_for_none_of_them_until_one_is_left(space):
    parent = space.create()
    space.sh(parent, f"{fill('/big', 20)}; sync")
    assert usage(space, parent)["own"] >= 20 * MIB
    child = space("fork", "-q", parent).out.strip()
    # Then no snapshot says what they have in common.
    space("stop", parent, child)
    assert max(usage(space, each)["own"] for each in (parent, child)) < 10 * MIB
    space("rm", parent)
    assert usage(space, child)["own"] >= 20 * MIB


@pytest.mark.slow
def test_without_overcommit_only_sandboxes_whose_full_disks_fit_are_admitted(space):
    with host_with_volume(space, "8G") as host:
        strict = host.using(SPACE_OVERCOMMIT_DISK="off")
        first = strict.create("--disk", "3G")
        second = strict("fork", "-q", first).out.strip()
        exported = strict("export", second).stdout
        for refused in (
            strict("create", "--disk", "3G", code=5),
            strict("fork", first, code=5),
            strict("import", "--name", "copy", input=exported, code=5),
        ):
            assert "full disks would take" in refused.err and "SPACE_OVERCOMMIT_DISK" in refused.err
        assert len(host.ids()) == 2

        # One that sleeps keeps its room, and can always come back to it.
        strict("suspend", second)
        strict("create", "--disk", "3G", code=5)
        strict("wake", second)
        host("rm", host.create("--disk", "3G"))
        strict("rm", second)

        # A damaged record keeps its room, and holds nobody up.
        record = directory_of(host, first) / "record.json"
        sound = record.read_bytes()
        record.write_text("{")
        try:
            strict.create("--disk", "3G")
            strict("create", "--disk", "3G", code=5)
        finally:
            record.write_bytes(sound)
        assert "not on or off" in host.using(SPACE_OVERCOMMIT_DISK="no")("create", code=2).err
