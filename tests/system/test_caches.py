"""`--cache`. Each number of caches has a base snapshot of its own, so most tests use one."""

import pytest

from support.hosts import another_host

pytestmark = pytest.mark.everyday


@pytest.fixture
def space(space):
    yield space
    if keys := space("cache", "ls", "-q").out.split():
        space("cache", "rm", *keys)


def run(space, script, *options, cache="k:/c", **how):
    return space("run", "--cache", cache, *options, "--", "sh", "-ec", script, **how)


def listed(space):
    return {each["key"]: each for each in space("cache", "ls", "--json").descriptors}


def test_only_a_success_without_ro_is_kept(space):
    assert run(space, "ls -A /c; echo good >/c/f", "-u", "nobody").out == ""
    run(space, "echo failed >>/c/f; exit 3", code=3)
    run(space, "echo untrusted >>/c/f", cache="k:/c:ro")
    name = space.create("--cache", "k:/else/where")
    assert space.sh(name, "cat /else/where/f; echo created >>/else/where/f") == "good"
    described = space("ls", "--json", name).descriptor
    assert described["vm"]["boot"] == "snapshot" and described["spec"]["caches"] == ["k:/else/where"]
    assert list(listed(space)) == ["k"] and space("cache", "ls").out.split()[4] == "k"

    space("cache", "rm", "k")
    assert space.sh(name, "cat /else/where/f") == "good\ncreated"
    assert "no such cache" in space("cache", "rm", "k", code=3).err


def test_the_last_success_wins_whole_and_no_job_waits_for_another(space):
    script = "touch /c/slow; echo ready; read go"
    arguments = ("space", "run", "-i", "--cache", "k:/c", "--", "sh", "-c", script)
    with space.popen(*arguments, stdin=-1) as slow:
        assert slow.stdout.readline() == b"ready\n"
        assert run(space, "ls /c; touch /c/quick").out == ""
        slow.communicate(b"go\n")
    assert slow.returncode == 0
    assert run(space, "ls /c").out == "slow\n"


@pytest.mark.only_as_root("it exports")
def test_a_cache_travels_with_checkpoints_forks_and_exports_and_no_copy_is_kept(space):
    run(space, "head -c 8M /dev/zero | tr '\\0' x >/c/big; echo kept >/c/f")
    name = space.create("--cache", "k:/c")
    assert space("ls", "--json", name).descriptor["usage"]["own"] < 4 << 20, "it shares the cache's blocks"
    # So that what is read afterwards comes from the drive.
    write = "echo {} >>/c/f; sync; echo 3 >/proc/sys/vm/drop_caches".format
    space.sh(name, write("before"))
    space("checkpoint", name, "mark")
    space.sh(name, write("after"))
    child = space("fork", "-q", name).out.strip()
    stream = space("export", name, "--have", "-", input=space("store", "have").stdout).stdout
    space("import", "--name", "copy", input=stream)
    space("rollback", name, "mark")
    assert space.sh(name, "cat /c/f").split() == ["kept", "before"]
    for each in (child, "copy"):
        assert space.sh(each, "cat /c/f").split() == ["kept", "before", "after"]
        space.tool("space-cache", "keep", each)
    assert run(space, "cat /c/f").out == "kept\n"
    assert "without --running" in space("template", "commit", "--running", name, "t", code=4).err


@pytest.mark.only_as_root("it changes a setting of the host")
def test_the_least_recently_used_are_evicted(space):
    for key in ("old", "used"):
        run(space, "head -c 3M /dev/zero >/c/f", cache=f"{key}:/c")
    run(space, "true", cache="old:/c:ro")
    run(space.using(SPACE_CACHE_LIMIT="8M"), "head -c 3M /dev/zero >/c/f", cache="new:/c")
    assert list(listed(space)) == ["new", "old"]
    assert "cache old: remove" in space.using(SPACE_CACHE_LIMIT="4M")("gc").out
    assert "do not fit" in run(space.using(SPACE_CACHE_LIMIT="1M"), "true", cache="new:/c").err
    assert not listed(space)


def test_a_damaged_cache_is_named(space):
    run(space, "umount /c; dd if=/dev/zero of=/dev/vdc bs=4K count=1 conv=fsync")
    assert "space cache rm k" in run(space, "true", code=125).err


@pytest.mark.parametrize(
    ("caches", "words"),
    [
        (["k"], "is not KEY:/path"),
        (["k:relative"], "is not KEY:/path"),
        (["k:/c:rx"], "is not KEY:/path"),
        (["../k:/c"], "not a valid key"),
        (["k://."], "the place of /"),
        (["k:/c/../d"], "'..'"),
        (["k:/c", "k:/d"], "k is given twice"),
        (["a:/c", "b:/c/"], "/c is given twice"),
        ([f"k{n}:/c{n}" for n in range(9)], "at most 8"),
    ],
)
def test_a_mistake_is_refused(space, caches, words):
    assert words in space("create", *(f"--cache={each}" for each in caches), code=2).err


@pytest.mark.slow
def test_eight_caches_nest_and_outlast_a_stop_and_a_move(space):
    caches = [f"--cache=k{n}:/c{'/in' * (7 - n)}" for n in range(8)]
    each = "d=/c; for n in 0 1 2 3 4 5 6 7; do {}; d=$d/in; done".format
    space("run", *caches, "--", "sh", "-ec", each("head -c $((n % 3))M /dev/zero >$d/fill; echo $n >$d/f"))
    assert len(listed(space)) == 8
    name = space.create(*caches)
    space("stop", name)
    with another_host(space) as there:
        there("import", input=space("export", name).stdout)
        there("start", name)
        assert there.sh(name, each("cat $d/f")).split() == list("01234567")
        assert not listed(there)


@pytest.mark.slow
def test_a_cache_follows_its_size_setting_up_and_begins_anew_on_the_way_down(space):
    small = space.using(SPACE_CACHE_SIZE="256M")
    size = "df -BM --output=size /c | tail -1 | tr -dc 0-9"
    assert int(run(small, f"touch /c/f; {size}").out) < 256
    assert int(run(space, f"test -e /c/f; {size}").out) > 15000
    assert "begins empty" in run(small, "test ! -e /c/f").err


@pytest.mark.slow
def test_a_cache_that_the_guest_damaged_does_not_keep_it_from_starting(space):
    name = space.create("--cache", "k:/c")
    space.sh(name, "umount /c; dd if=/dev/zero of=/dev/vdc bs=4K count=1 conv=fsync; echo mine >/f")
    space("stop", name)
    assert "goes without cache k" in space("start", name).err
    assert space.sh(name, "cat /f") == "mine"
