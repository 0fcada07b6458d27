"""A limit on each run of a sandbox."""

import json
import os
import signal

import pytest

from support.space import wait_for_exit, wait_until


def alarm_of(space, name):
    record = space.root / "sandboxes" / space.describe(name)["id"] / "record.json"
    return json.loads(record.read_text())["timer"]["alarm"]


@pytest.mark.everyday
def test_it_suspends_and_each_run_has_its_own(space):
    name = space.create("--timer", "1h", "--on-timer", "Suspend")
    first = space.describe(name)["timer"]
    assert abs(first["ends_ms"] - first["started_ms"] - 3_600_000) < 1000
    assert space("timer", name, "1m", "--extend").descriptor["timer"] == first
    assert space("timer", name, "2h", "--extend").descriptor["timer"]["ends_ms"] > first["ends_ms"]

    space("timer", name, "0")
    assert "is suspended" in space("timer", name, "1h", code=4).err, "time that is up is not given back"
    space("wake", name)
    child = space("fork", name).descriptor
    for later in (space.describe(name)["timer"], child["timer"]):
        assert later["started_ms"] > first["started_ms"] and later["ends_ms"] > first["ends_ms"]


def test_it_removes_but_not_while_suspended(space):
    name = space.create()
    space("timer", name, "1h")
    alarm = alarm_of(space, name)["pid"]
    space("suspend", name)
    wait_for_exit(alarm)
    space("gc")
    made = space("wake", name).descriptor["id"]
    space("timer", name, "1s")
    wait_until(lambda: made not in space.ids(), "the timer to remove it")


def test_gc_stands_in_for_an_alarm_that_was_killed(space):
    name = space.create("--timer", "1h")
    made = space("timer", name, "5s").descriptor["id"]
    os.kill(alarm_of(space, name)["pid"], signal.SIGKILL)
    wait_until(lambda: space("gc") and made not in space.ids(), "gc to remove it")


def test_mistakes(space):
    assert "needs --timer" in space("create", "--on-timer", "stop", code=2).err
    assert "remove, suspend or stop" in space("create", "--timer", "1m", "--on-timer", "nap", code=2).err
    assert "not a duration" in space("timer", "any", "soon", code=2).err
