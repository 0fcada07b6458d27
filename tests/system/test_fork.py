"""Forks, warm pools, and templates made from sandboxes."""

import json
import os
from pathlib import Path

import pytest

from support.hosts import record_of
from support.space import wait_until

pytestmark = pytest.mark.everyday

IDENTITY = "hostname; cat /etc/machine-id; head -c16 /dev/urandom | od -An -tx1 | tr -d ' '"


def mapped_file(descriptor):
    maps = Path(f"/proc/{descriptor['vm']['pid']}/maps").read_text().splitlines()
    return {tuple(line.split()[3:5]) for line in maps if line.endswith("/memory")}


@pytest.mark.only_as_root("it traces the tools")
def test_sixteen_children_go_on_from_one_capture_and_differ(space):
    parent = space.create("--label", "job=1", "-e", "A=1")
    # An interpreter with a heap, which answers with its sum and with how often it has been asked.
    server = """my @heap = 1 .. 300_000; my $asked = 0;
        while (1) { open my $f, '>', '/dev/shm/fifo'; my $s = 0; $s += $_ for @heap;
                    print $f $s, ' ', ++$asked; close $f; open $f, '<', '/dev/shm/next'; }"""
    space.sh(parent, "mkfifo /dev/shm/fifo /dev/shm/next")
    space("exec", parent, "-d", "--", "perl", "-e", server)
    ask = "cat /dev/shm/fifo; echo; : >/dev/shm/next"
    assert space.sh(parent, ask) == "45000150000 1"

    result = space.using(SPACE_TRACE="1")("fork", parent, "-n", "16")
    children = result.descriptors
    assert result.err.count("trace: capture") == 1
    assert len({frozenset(mapped_file(child)) for child in children}) == 1 and mapped_file(children[0])
    ca = Path(space.describe(parent)["gateway"]["ca"]).read_text()
    identities = space.sh(parent, IDENTITY).split()
    space("rm", parent)
    for child in children:
        answer, variable, *identity = space.sh(child["name"], f"{ask}; echo $A; {IDENTITY}").splitlines()
        assert (answer, variable, identity[0]) == ("45000150000 2", "1", child["name"])
        assert child["labels"] == {"job": "1"} and Path(child["gateway"]["ca"]).read_text() == ca
        identities += identity
    assert len(set(identities)) == 17 * 3


def test_three_generations_from_each_state_which_the_source_keeps(space):
    name = space.create()
    for generation, (verb, state) in enumerate(
        [("wake", "running"), ("pause", "paused"), ("suspend", "suspended")]
    ):
        space.sh(name, f"echo {generation} | tee -a /disk >>/dev/shm/memory")
        space(verb, name)
        child = space("fork", name, "-q").out.strip()
        assert space.describe(name)["state"] == state
        space.sh(name, "echo parent | tee -a /disk >>/dev/shm/memory; sync")
        space("rm", name)
        name = child
    seen = space.sh(name, "sync; echo 3 >/proc/sys/vm/drop_caches; cat /disk /dev/shm/memory")
    assert seen.split() == ["0", "1", "2"] * 2


def test_children_that_miss_the_deadline_are_removed(space, shared):
    before = space.ids()
    assert "deadline" in space("fork", shared, "-n", "2", "--timeout", "0s", code=1).err
    assert space.ids() == before and space.describe(shared)["state"] == "running"


@pytest.fixture
def pool(space):
    def entries():
        return {
            d["id"]
            for d in space.tool("space-list", "--all", "--state", "running").descriptors
            # One that runs is still warming up, and cannot be claimed, until its launch has finished.
            if "pool" in d and record_of(space, d["id"])["lifecycle"]["finished"]
        }

    space("pool", "default", "2")
    yield entries
    space("pool", "default", "0")
    assert not entries() and not os.listdir(space.root / "pools")


@pytest.mark.only_as_root("it fills a pool")
def test_a_create_claims_from_the_pool_which_refills(space, pool):
    ready = pool()
    assert len(ready) == 2 and not ready & {d["id"] for d in space("ls", "--json").descriptors}
    assert space("pool").out.splitlines()[1].endswith("2/2")
    first = space("create", "--name", "claimed", "-e", "A=1", "--allow", "api.example.com").descriptor
    assert first["vm"]["boot"] == "pool" and first["id"] in ready
    assert space.sh("claimed", "hostname; echo $A").split() == ["claimed", "1"]
    space("policy", "check", "claimed", "https://api.example.com/")
    wait_until(lambda: len(pool()) == 2, "the pool to refill")

    racers = [space.popen("space", "create") for _ in range(4)]
    made = [json.loads(racer.communicate()[0]) for racer in racers]
    assert len({first["id"], *(d["id"] for d in made)}) == 5
    assert sum(d["vm"]["boot"] == "pool" for d in made) >= 2
    space("policy", "check", made[0]["name"], "https://api.example.com/", code=1)
    wait_until(lambda: len(pool()) == 2, "the pool to refill")
    before = space.ids() - pool()
    space("create", "--policy", "/nonexistent", code=2)
    wait_until(lambda: len(pool()) == 2, "the pool to refill")
    assert space.ids() - pool() == before


@pytest.mark.parametrize("running", [pytest.param(False, marks=pytest.mark.slow), True])
def test_a_committed_sandbox_is_a_template(space, running):
    source = space.create("-e", "A=1", "--disk", "1G")
    space.sh(source, "echo set-up >/disk; touch /dev/shm/memory")
    space("exec", source, "-d", "--", "sleep", "6000")
    digest = space("template", "commit", *["--running"] * running, source, "mine:v1").out.strip()
    space("rm", source)
    made = space("create", "--template", "mine:v1").descriptor
    space("template", "rm", "mine:v1")
    assert made["template"] == {"name": "mine:v1", "digest": digest}
    space("suspend", made["name"])
    seen = space.sh(
        made["name"], "cat /disk; echo $A; hostname; ls /dev/shm; grep -hx sleep /proc/*/comm || :"
    )
    assert seen.split() == ["set-up", "1", made["name"]] + ["memory", "sleep"] * running


@pytest.mark.everyday
def test_a_commit_changes_the_defaults_and_a_tag_is_another_name(space):
    source = space.create("-e", "A=1", "-w", "/usr", "--disk", "1G")
    changes = ("--env", "B=2", "--workdir", "lib", "--user", "nobody", "--origin", "a test")
    digest = space("template", "commit", source, "with_defaults", *changes).out
    assert space("template", "tag", "with_defaults", "other:v2").out == digest
    space("template", "rm", "with_defaults")
    space("template", "tag", "with_defaults", "third", code=3)
    listed = space("template", "ls").out
    name = space.create("--template", "other:v2")
    space("template", "rm", "other:v2")
    assert space.sh(name, "echo $A $B $PWD $(id -un)") == "1 2 /usr/lib nobody" and "a test" in listed
