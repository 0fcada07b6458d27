"""`space stats`."""

import pytest

from support.commands import MIB, detach
from support.hosts import directory_of

pytestmark = pytest.mark.everyday


def stats_of(space, name):
    return space("stats", "--json", name).descriptor


def test_stats_follow_what_the_guest_does(space, loopback):
    space = space.using(loopback.prefix)
    name = space.create()
    before = stats_of(space, name)
    # The gateway refuses these, after they have crossed the link.
    send = """socket S, 2, 2, 0; send S, "x" x 1000, 0, pack "S n C4 x8", 2, 9, 203, 0, 113, 1 for 1..200"""
    space.sh(name, f"head -c 32M /dev/zero >/dev/shm/a; head -c 8M /dev/urandom >/b; sync; perl -e '{send}'")
    detach(space, name, "while :; do :; done")
    after = stats_of(space, name)
    assert after["memory"] - before["memory"] > 24 * MIB and after["own"] - before["own"] > 7 * MIB
    assert after["sent"] - before["sent"] > 200_000 > after["received"] - before["received"] > 0
    assert after["cpu_time_us"] > before["cpu_time_us"] and 0 < after["cpu_percent"] < 300


def test_stats_neither_wake_a_sandbox_nor_use_it(space):
    name = space.create()
    activity = directory_of(space, name) / "activity"
    used = activity.stat().st_mtime_ns
    result = space("stats", "nonesuch", name, code=3)
    heading, row = map(str.split, result.out.splitlines())
    assert heading == ["NAME", "STATE", "CPU", "TIME", "MEMORY", "DISK", "RECEIVED", "SENT"]
    assert row[:2] == [name, "running"] and "-" not in row and "nonesuch" in result.err
    assert activity.stat().st_mtime_ns == used

    space("suspend", name)
    used = activity.stat().st_mtime_ns
    (asleep,) = (each for each in space("stats", "--json").descriptors if each["name"] == name)
    assert [asleep[key] for key in ("cpu_percent", "cpu_time_us", "sent", "memory")] == [None, None, None, 0]
    assert asleep["own"] > 0
    assert (space.describe(name)["state"], activity.stat().st_mtime_ns) == ("suspended", used)
