"""Files in and out. What a hostile guest may send is in tests/input/test_lying_agent.py."""

import os
import stat

import pytest

from support.commands import read_line, running
from support.space import TIMEOUT
from support.trees import contents, make_tree, survey

pytestmark = pytest.mark.everyday

GIT = "git -c user.name=t -c user.email=t@example.test -c safe.directory='*'"


def test_a_git_tree_comes_back_clean(space, shared, tmp_path):
    tree = tmp_path / "tree"
    (tree / "bin/empty").mkdir(parents=True)
    (tree / "bin/run").write_text("#!/bin/sh\n")
    (tree / "bin/run").chmod(0o755)
    (tree / "bin/again").hardlink_to(tree / "bin/run")
    (tree / "dangling").symlink_to("/no/such/target")
    (tree / os.fsdecode(b"not utf-8 \xff\n")).touch()
    space.shell(f"git init -q --template= && git add -A && {GIT} commit -qm all", cwd=tree)

    space("cp", tree, f"{shared}:/work/tree")
    assert space.sh(shared, "cd /work/tree && git --no-optional-locks status --porcelain") == ""
    space("cp", f"{shared}:/work/tree", tmp_path / "back")
    assert survey(tmp_path / "back") == survey(tree)
    assert space.shell(f"{GIT} status --porcelain", cwd=tmp_path / "back").out == ""


def test_a_sparse_file_stays_sparse(space, shared, tmp_path):
    with open(tmp_path / "sparse", "wb") as sparse:
        sparse.seek(20 << 30)
        sparse.write(b"middle")
        sparse.truncate(40 << 30)
    space("cp", tmp_path / "sparse", f"{shared}:/tmp")  # larger than the guest's disk
    space("cp", f"{shared}:/tmp/sparse", tmp_path / "back")
    with open(tmp_path / "back", "rb") as back:
        status = os.fstat(back.fileno())
        assert (status.st_size, os.pread(back.fileno(), 8, (20 << 30) - 1)) == (40 << 30, b"\0middle\0")
    assert status.st_blocks < 1024


@pytest.mark.only_as_root("it is about sudo")
def test_owners_and_what_may_not_come_out(space, shared, tmp_path):
    (tmp_path / "in").write_text("x")
    space("cp", "-u", "nobody", tmp_path / "in", f"{shared}:/tmp/owned/")
    assert space.sh(shared, "stat -c %U /tmp/owned /tmp/owned/in").split() == ["nobody", "nobody"]

    space.sh(shared, "cd /tmp/owned && chmod 4755 in && mknod disk b 254 0 && mkfifo fifo && ln -s in link")
    result = space.using(SUDO_UID="1234", SUDO_GID="4321")("cp", f"{shared}:/tmp/owned", tmp_path / "new/out")
    assert result.err.count("is not copied") == 2
    copied = [tmp_path / "new", *sorted((tmp_path / "new").rglob("*"))]
    assert [p.name for p in copied] == ["new", "out", "in", "link"]
    assert {(p.lstat().st_uid, p.lstat().st_gid) for p in copied} == {(1234, 4321)}
    assert stat.S_IMODE((tmp_path / "new/out/in").stat().st_mode) == 0o755


def test_a_long_copy_shows_progress_on_a_terminal(space, shared, tmp_path):
    (tmp_path / "in").write_bytes(b"x" * 4_000_000)
    space("cp", tmp_path / "in", f"{shared}:/tmp/long")
    master, terminal = os.openpty()
    with open(master, "rb", buffering=0) as screen, open(terminal, "wb") as stderr:
        # strace makes it long on any machine.
        slowed = space.using(["strace", "-o", "/dev/null", "-e", "inject=pwrite64:delay_exit=400ms:when=2"])
        with running(slowed, "cp", f"{shared}:/tmp/long", tmp_path / "out", stderr=stderr) as copy:
            assert "space-cp: 1 file, 3.8M, " in read_line(screen)
            assert copy.wait(TIMEOUT) == 0


def test_a_file_of_proc_has_its_content(space, shared, tmp_path):
    space("cp", f"{shared}:/proc/version", ".", cwd=tmp_path)
    assert (tmp_path / "version").read_text().startswith("Linux version")


def test_several_sources_go_inside_the_destination(space, shared, tmp_path):
    make_tree(tmp_path, {"a": "1", "d/b": "2", "e/a": "3"})
    space("cp", "d", "a", f"{shared}:/work/several", cwd=tmp_path)
    sources = [f"{shared}:/work/several/{name}" for name in ("d", "missing", "a")]
    assert "missing: no such file" in space("cp", *sources, "out", cwd=tmp_path, code=3).err
    assert contents(tmp_path / "out") == {"a": "1", "d/b": "2"}
    assert "of the same name" in space("cp", "a", "e/a", f"{shared}:/work/several", cwd=tmp_path, code=4).err
    assert "larger than" in space("cp", "--limit", "1200", *sources[::2], "out", cwd=tmp_path, code=1).err


def test_patterns_are_matched_in_the_guest(space, shared, tmp_path):
    names = ["a.xml", "b.xml", ".hidden.xml", "c.txt", "[a].xml", "d/e/f.xml", "d/c.txt"]
    make_tree(tmp_path / "tree", dict.fromkeys(names, ""))
    space("cp", tmp_path / "tree", f"{shared}:/work/match")
    for pattern, expected in {
        "*.xml": {"a.xml", "b.xml", "[a].xml"},
        "?.txt": {"c.txt"},
        "**/[b-f].xml": {"b.xml", "f.xml"},
        "*/": {"d/e/f.xml", "d/c.txt"},
    }.items():
        out = tmp_path / str(len(os.listdir(tmp_path)))
        space("cp", f"{shared}:work/match/{pattern}", out)
        assert contents(out).keys() == expected
    space("cp", f"{shared}:/work/match/[a].xml", "literal/", cwd=tmp_path)
    assert os.listdir(tmp_path / "literal") == ["[a].xml"]
    assert "of the same name" in space("cp", f"{shared}:/work/match/**/c.txt", tmp_path, code=4).err


def test_a_link_to_a_directory_is_entered_only_in_the_guest(space, shared, tmp_path):
    make_tree(tmp_path, {"tree/bin/tool": "new", "usr/bin/other": ""})
    (tmp_path / "tree/bin/twin").hardlink_to(tmp_path / "tree/bin/tool")
    space("cp", "tree/.", f"{shared}:/", cwd=tmp_path)
    assert (
        space.sh(shared, "readlink /bin; cat /usr/bin/twin; rm /usr/bin/tool /usr/bin/twin") == "usr/bin\nnew"
    )

    space("cp", "tree", f"{shared}:/work/linked", cwd=tmp_path)
    (tmp_path / "bin").symlink_to("usr/bin")
    space("cp", f"{shared}:/work/linked/.", tmp_path, code=4)
    assert os.listdir(tmp_path / "usr/bin") == ["other"]


@pytest.mark.parametrize(
    "script",
    [
        "{ echo a; CP /dev/stdout; echo b; } >>log",
        "{ echo a; CP /dev/fd/3; echo b; } >log 3>&1",
        "{ echo a; CP /dev/stderr; echo b; } 2>&1 | cat >log",
        pytest.param(
            "exec >>log; echo a; CP /proc/$$/fd/1; echo b",
            marks=pytest.mark.only_as_root("the shell is root's"),
        ),
    ],
)
def test_a_descriptor_is_written_to_and_not_replaced(space, shared, tmp_path, script):
    space.sh(shared, "echo f >/tmp/stream && truncate -s 10000 /tmp/stream")
    space.shell(script.replace("CP", f"space cp {shared}:/tmp/stream"), cwd=tmp_path)
    assert (tmp_path / "log").read_bytes() == b"a\n" + b"f\n".ljust(10000, b"\0") + b"b\n"


@pytest.mark.parametrize(
    ("source", "destination", "code", "words"),
    [
        ("SHARED:/missing", "out", 3, "/missing: no such file"),
        ("missing", "SHARED:/tmp", 3, "missing: no such file"),
        ("[a,b]", "SHARED:/tmp", 3, "[a,b]: no such file"),
        ("nobody-home:/x", "out", 3, "no such sandbox"),
        ("SHARED:/etc/*.missing", "out", 3, "and no match"),
        ("SHARED:/etc/skel", "/dev/stdout", 2, "a directory cannot be written"),
        ("SHARED:/etc/passwd", "/dev/fd/9", 1, "Bad file descriptor"),
        ("a", "b", 2, "exactly one side"),
        ("SHARED:/dev/zero", "out", 2, "neither a regular file"),
        ("SHARED:/etc/passwd", "fifo", 4, "special file is in the way"),
        ("/etc/skel", "SHARED:/etc/passwd", 4, "in the way of a directory"),
    ],
)
def test_a_copy_that_cannot_be_is_one_line(space, shared, tmp_path, source, destination, code, words):
    os.mkfifo(tmp_path / "fifo")
    result = space(
        "cp", *(p.replace("SHARED", shared) for p in (source, destination)), code=code, cwd=tmp_path
    )
    assert words in result.err
    assert result.err.count("\n") == 1
    assert [(p.name, p.is_fifo()) for p in tmp_path.iterdir()] == [("fifo", True)]
