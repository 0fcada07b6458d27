"""`space sync`, and the files of `space run`. A guest that lies is in tests/input/test_lying_agent.py."""

import os
import shutil
import signal
import stat

import pytest

from support import images
from support.commands import IN_LAB, MIB, running
from support.space import TIMEOUT, wait_until
from support.trees import contents, make_tree, survey

pytestmark = pytest.mark.everyday


@pytest.fixture
def there(shared, request):
    """A directory of the shared guest that does not exist yet."""
    return f"/work/{request.node.originalname}"


def test_both_directions_make_the_destination_equal(space, shared, there, tmp_path):
    tree, back = tmp_path / "tree", tmp_path / "back"
    names = ["same", "edited", "gone", "old/deep/gone", "was_file", "was_dir/x", "mode", "odd \udcff\n"]
    make_tree(tree, dict.fromkeys(names, "1"))
    (tree / "link").symlink_to("same")
    (tree / "twin").hardlink_to(tree / "same")

    def round_trip():
        assert space("sync", tree, f"{shared}:{there}").err == ""
        assert space("sync", f"{shared}:{there}", back).err == ""
        assert survey(back) == survey(tree)
        return space.sh(shared, f"stat -c %i,%z {there}/same"), (back / "same").stat().st_ctime_ns

    untouched = round_trip()
    (tree / "gone").unlink()
    (tree / "was_file").unlink()
    (tree / "link").unlink()
    shutil.rmtree(tree / "old")
    shutil.rmtree(tree / "was_dir")
    make_tree(tree, {"edited": "22", "was_file/x": "", "was_dir": "", "new/deep/file": ""})
    (tree / "link").symlink_to("edited")
    (tree / "mode").chmod(0o755)
    assert round_trip() == untouched


def test_an_edit_of_the_same_size_in_the_same_second_is_seen(space, shared, there, tmp_path):
    for nanoseconds, text in ((1, "old"), (2, "new")):
        make_tree(tmp_path / "tree", {"file": text})
        os.utime(tmp_path / "tree/file", ns=(0, 10**18 + nanoseconds))
        space("sync", tmp_path / "tree", f"{shared}:{there}")
        space("sync", f"{shared}:{there}", tmp_path / "back")
        assert contents(tmp_path / "back") == {"file": text}


def test_a_file_without_fractions_of_a_second_is_read_once_its_second_is_over(space, shared, there, tmp_path):
    file = tmp_path / "file"
    file.write_text("old")
    second = int(file.stat().st_mtime)
    os.utime(file, (second, second))
    space("sync", file, f"{shared}:{there}")
    file.write_text("new")
    assert int(file.stat().st_mtime) >= second + 2


def test_an_excluded_path_is_neither_written_nor_deleted(space, shared, there, tmp_path):
    host = {".spaceignore": ".env\nbuild/\n!*.key\n", ".env": "secret", "a.key": "key", "gone/.env": "secret"}
    make_tree(tmp_path, {**host, "gone/file": "", "code": "1"})
    space.sh(shared, f"mkdir -p {there}/build && echo guest >{there}/build/object")
    space("sync", "--exclude", "*.key", ".", f"{shared}:{there}", cwd=tmp_path)
    found = space.sh(shared, f"cd {there} && find . -type f | sort").split()
    assert found == ["./.spaceignore", "./build/object", "./code", "./gone/file"]

    edits = "rm -r gone; printf 2 >code; for f in .env a.key .spaceignore; do echo '!.env' >$f; done"
    space.sh(shared, f"cd {there}; {edits}")
    space("sync", "--exclude", "*.key", f"{shared}:{there}", ".", cwd=tmp_path)
    assert contents(tmp_path) == {**host, "code": "2"}


def test_git_comes_out_only_when_asked(space, shared, there, tmp_path):
    make_tree(tmp_path, {".git/config": "host", "module/.git": "host"})
    space.sh(shared, f"mkdir -p {there}/.git {there}/a/.GiT; cd {there}; touch .git/hook a/.GiT/hook a/file")
    space("sync", f"{shared}:{there}", tmp_path)
    assert contents(tmp_path) == {".git/config": "host", "module/.git": "host", "a/file": ""}
    space("sync", "--with-git", f"{shared}:{there}", tmp_path)
    assert contents(tmp_path) == {".git/hook": "", "a/.GiT/hook": "", "a/file": ""}


def test_links_and_mounts_do_not_lead_out_of_the_destination(space, shared, there, tmp_path):
    make_tree(tmp_path, {"outside/precious": "intact", "out/file": ""})
    for name in ("replaced", "deleted"):
        (tmp_path / "out" / name).symlink_to("../outside")
    for name in ("entered", "lacking"):
        (tmp_path / "out" / name).mkdir()
    space.sh(shared, f"mkdir -p {there}/replaced {there}/entered; cd {there}; touch replaced/new entered/new")
    mounts = "mount --bind outside out/entered && mount --bind outside out/lacking"
    result = space.using(["unshare", "--mount"]).shell(
        f"{mounts} && space sync {shared}:{there} out", cwd=tmp_path
    )
    assert "entered: a mount point is left as it is" in result.err
    assert contents(tmp_path) == {"outside/precious": "intact", "out/replaced/new": ""}
    assert sorted(os.listdir(tmp_path / "out")) == ["entered", "lacking", "replaced"]

    space.sh(shared, f"mkdir {there}.beside; touch {there}.beside/precious; cd {there}; rm -r replaced")
    space.sh(shared, f"ln -s {there}.beside {there}/replaced")
    space("sync", tmp_path / "out", f"{shared}:{there}")
    assert space.sh(shared, f"ls {there}.beside; ls {there}/replaced").split() == ["precious", "new"]


@pytest.mark.skipif(IN_LAB or not shutil.which("mount.exfat-fuse"), reason="needs exfat-fuse")
@pytest.mark.only_as_root("the file system that it mounts is root's")
def test_another_letter_case_does_not_reach_an_excluded_file(space, shared, there, tmp_path):
    space.sh(
        shared, f"mkdir -p {there}/SUB; cd {there}; for f in .ENV SUB/key README; do echo guest >$f; done"
    )
    script = f"""truncate -s 8M image && mkfs.exfat image >&2 && mkdir out || exit
                 loop=$(losetup -f --show image) || exit
                 trap 'cd ..; umount out; losetup -d $loop' EXIT
                 mount.exfat-fuse $loop out >&2 && cd out && mkdir sub || exit
                 for f in .env sub/key readme; do echo host >$f; done
                 space sync --exclude .env --exclude /sub/key {shared}:{there} . || exit
                 grep -r . | LC_ALL=C sort"""
    result = space.shell(script, cwd=tmp_path)
    assert result.out.split() == [".env:host", "README:guest", "sub/key:host"]
    assert result.err.count("left out") == 2


@pytest.mark.only_as_root("it is about sudo")
def test_owners_and_what_may_not_come_out(space, shared, there, tmp_path):
    make_tree(tmp_path / "in", {"a/file": ""})
    space("sync", tmp_path / "in", f"{shared}:{there}")
    space("sync", "-u", "nobody", tmp_path / "in", f"{shared}:{there}")
    assert space.sh(shared, f"find {there} -printf '%u\\n'").split() == ["nobody"] * 3

    space.sh(shared, f"cd {there} && chmod 4755 a/file && mkfifo fifo && ln -s a link")
    out, sudo = tmp_path / "new/out", space.using(SUDO_UID="1234", SUDO_GID="4321")
    assert "fifo: a device, FIFO or socket is not copied" in sudo("sync", f"{shared}:{there}", out).err
    made = [out.parent, out, out / "a", out / "a/file", out / "link"]
    assert {(p.lstat().st_uid, p.lstat().st_gid) for p in made} == {(1234, 4321)}
    assert stat.S_IMODE((out / "a/file").stat().st_mode) == 0o755

    out.chmod(0o700)
    space.sh(shared, f"chmod 777 {there}")
    sudo("sync", f"{shared}:{there}", out)
    assert stat.S_IMODE(out.stat().st_mode) == 0o700
    for sides in ((f"{shared}:{there}", out / "link"), (out / "link", f"{shared}:{there}")):
        assert "came out of a guest" in space("sync", *sides, code=4).err


def test_a_failure_to_list_the_source_deletes_nothing(space, shared, there, tmp_path):
    make_tree(tmp_path / "tree", {"a/file": "", "b/file": ""})
    space("sync", tmp_path / "tree", f"{shared}:{there}")
    (tmp_path / "tree/a/file").unlink()
    failing = ["strace", "-o", "/dev/null", "-P", tmp_path / "tree/b", "-e", "inject=getdents64:error=EIO"]
    result = space.using(failing)("sync", tmp_path / "tree", f"{shared}:{there}", code=1)
    assert "tree/b: cannot list" in result.err
    assert space.sh(shared, f"cd {there}; ls */file").split() == ["a/file", "b/file"]


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ("SHARED:/missing kept", 3, "/missing: no such file"),
        ("SHARED:/missing new", 3, "/missing: no such file"),
        ("missing SHARED:/etc/skel", 3, "missing: no such file"),
        ("SHARED:/etc/passwd kept", 4, "is not a file, as the source is"),
        ("SHARED:/etc/skel kept/file", 4, "is not a directory, as the source is"),
        ("SHARED:/etc/skel kept --limit 1K", 1, "larger than"),
        ("SHARED:/etc/skel typo", 2, ".spaceignore:2: '.env # keys': a comment needs a line of its own"),
        ("SHARED:/etc/skel linked", 2, ".spaceignore: is not a regular file"),
        pytest.param(
            "SHARED:/etc/passwd /dev/stdout",
            4,
            "link is not followed",
            marks=pytest.mark.only_as_root("only root is told that /proc has no extended attributes"),
        ),
        ("kept SHARED:/", 2, "would delete the whole system"),
        ("kept SHARED:/tmp/x -u ghost", 3, "no such user"),
        ("kept typo", 2, "exactly one side"),
    ],
)
def test_a_sync_that_cannot_be_is_one_line_and_deletes_nothing(
    space, shared, tmp_path, arguments, code, words
):
    files = {"kept/file": "", "typo/.spaceignore": "\n.env # keys\n", "linked/.gitignore": ""}
    make_tree(tmp_path, files)
    (tmp_path / "linked/.spaceignore").symlink_to(".gitignore")
    result = space("sync", *arguments.replace("SHARED", shared).split(), code=code, cwd=tmp_path)
    assert words in result.err
    assert result.err.count("\n") == 1
    assert files.items() <= contents(tmp_path).items()
    assert not (tmp_path / "new").exists()


@pytest.mark.slow
def test_a_sync_that_a_checkpoint_cuts_starts_again(space, tmp_path):
    name = space.create()
    make_tree(tmp_path / "tree", {"a": "", "big": "x" * (8 if IN_LAB else 64) * MIB})
    space.sh(name, "mkdir /cut && touch /cut/old")
    with running(space, "sync", tmp_path / "tree", f"{name}:/cut") as sync:
        wait_until(lambda: space.sh(name, "ls /cut/a", code=None), "the sync to begin")
        sync.send_signal(signal.SIGSTOP)
        space("checkpoint", name, "syncing")
        sync.send_signal(signal.SIGCONT)
        assert sync.wait(TIMEOUT) == 0
    space("sync", f"{name}:/cut", tmp_path / "back")
    assert survey(tmp_path / "back") == survey(tmp_path / "tree")


@pytest.mark.slow
def test_run_gives_the_files_to_the_user_of_the_image(importer, tmp_path):
    image = images.make_layout(tmp_path / "layout", images.busybox_layers(), *images.BUSYBOX_SETTINGS)
    importer("template", "import", "app", image)
    make_tree(tmp_path / "repo", {"file": ""})
    options = ["--template", "app", "--cold", "--copy-in", "repo:/copy", "--sync-in", "repo:/srv/app"]
    command = ["stat", "-c", "%U", "/copy", "/copy/file", "/srv/app", "/srv/app/file"]
    assert importer("run", *options, "--", *command, cwd=tmp_path).out.split() == ["app"] * 4


def test_run_gives_the_files_to_its_user(space, tmp_path):
    make_tree(tmp_path / "repo", {"a/file": "", ".env": ""})
    options = ["-unobody", "--copy-in", "repo:/copy", "--sync-in", "repo:/srv", "--exclude", ".env"]
    result = space("run", *options, "--", "find", "/copy", "/srv", "-printf", "%u\n", cwd=tmp_path)
    assert (result.out.split(), result.err) == (["nobody"] * 7, "")


def test_run_takes_a_user_that_comes_with_a_copy(space, tmp_path):
    make_tree(tmp_path, {"passwd": "app:x:777:777::/:/bin/sh\n"})
    assert (
        space("run", "-u", "app", "--copy-in", "passwd:/etc/passwd", "--", "id", "-u", cwd=tmp_path).out
        == "777\n"
    )


def test_run_warns_of_a_copy_that_nests_and_a_sync_does_not_nest(space, tmp_path):
    make_tree(tmp_path, {"py/code": "new", "copied/rep/old": "", "synced/rep/old": ""})
    options = ["--copy-in", "py:/opt", "--copy-in", "py:/py", "--sync-in", "py:/etc/skel"]
    options += [
        "--copy-out",
        "/rep:copied/rep",
        "--sync-out",
        "/rep:synced/rep",
        "--copy-out",
        "/rep/*.xml:xml",
    ]
    script = "mkdir /rep; touch /rep/a.xml; ls -A /etc/skel; exit 3"
    result = space("run", *options, "--", "sh", "-c", script, cwd=tmp_path, code=3)
    assert result.out == "code\n"
    inward, outward = result.err.splitlines()
    assert "/opt exists, so the copy is /opt/py (--sync-in" in inward
    assert "copied/rep/rep (--sync-out" in outward
    assert contents(tmp_path).keys() == {
        "py/code",
        "copied/rep/old",
        "copied/rep/rep/a.xml",
        "synced/rep/a.xml",
        "xml/a.xml",
    }


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--copy-in .:/src --exclude .env", "applies only to --sync-in"),
        ("--sync-out /src:out --exclude ../x", "cannot go up"),
    ],
)
def test_run_refuses_a_useless_exclusion_before_the_command(space, tmp_path, options, words):
    result = space("run", *options.split(), "--", "echo", "ran", cwd=tmp_path, code=125)
    assert words in result.err
    assert result.out == ""
