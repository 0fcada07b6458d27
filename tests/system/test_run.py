"""`space run` as a user of Docker expects it, and what it leaves for its caller."""

import json
import os
import re

import pytest

from support import images
from support.hosts import another_host
from support.templates import templates

pytestmark = pytest.mark.everyday

SUDO = {"SUDO_UID": "1234", "SUDO_GID": "5678"}
ENTRYPOINT = ("--config.entrypoint=sh", "--config.entrypoint=-c", "--config.cmd=echo $GREETING; exit 3")


def variables(result):
    return dict(line.split("=", 1) for line in result.out.split("\0") if line)


def owner_of(path):
    return path.stat().st_uid, path.stat().st_gid


def import_busybox(space, name, directory, *settings):
    source = images.make_layout(directory, images.busybox_layers(), *images.BUSYBOX_SETTINGS, *settings)
    return space("template", "import", name, source).out.strip()


@pytest.mark.only_as_root("it imports an image")
def test_without_a_command_the_images_own_runs(importer, tmp_path):
    # This is what the first release made of the image, and it must not pass for the new import.
    before = import_busybox(importer, "app", tmp_path / "layout")
    refusal = importer("run", "--template", "app", code=125).err
    assert "no command given" in refusal and "import it again" in refusal and refusal.count("\n") == 1

    assert import_busybox(importer, "app", tmp_path / "layout", *ENTRYPOINT) != before
    name = importer("run", "-d", "--template", "app", "--cold").out.strip()
    assert importer("attach", name, code=3).out == "a=b c\n"
    assert importer("exec", name, "--", "id", "-un").out == "app\n"
    importer("template", "commit", name, "committed")
    command = templates(importer)["committed:latest"]["command"]
    assert (command["entrypoint"], command["cmd"]) == (["sh", "-c"], ["echo $GREETING; exit 3"])


@pytest.mark.slow
def test_the_images_command_goes_along_to_another_host(importer, tmp_path):
    digest = import_busybox(importer, "app", tmp_path / "layout", *ENTRYPOINT)
    assert importer("run", "--template", "app", "-e", "GREETING", code=3).out == "\n"
    assert importer("run", "--template", "app", "--", "id", "-un").out == "app\n"
    (tmp_path / "store").mkdir()
    store = f"file://{tmp_path}/store"
    importer("push", "--template", "app", store)
    stream = importer("export", importer.create("--template", "app", "--name", "moved")).stdout
    with another_host(importer) as other:
        other("import", input=stream)
        assert other("exec", "moved", "--template-command", code=3).out == "a=b c\n"
        other("pull", "--template", store, "app")
        assert templates(other)["app:latest"]["digest"] == digest
        assert other("run", "--template", "app", code=3).out == "a=b c\n"


def test_a_detached_job_stays_until_it_is_removed(space, tmp_path):
    (tmp_path / "input").write_text("text\n")
    options = ["-die", "A=1", "--name", "job", "--copy-in", f"{tmp_path}/input:/input"]
    assert space("run", *options, "--", "sh", "-c", "cat - /input; echo $A; exit 7").out == "job\n"
    assert space("attach", "job", "-i", input="typed\n", code=7).out == "typed\ntext\n1\n"
    assert space("gc").out.count("job") == 0 and space.describe("job")["state"] == "running"
    space("exec", "job", "-d", "--", "true")
    assert "more than one" in space("attach", "job", code=125).err


def test_a_detached_job_that_cannot_start_leaves_nothing(space):
    before = space.ids()
    result = space("run", "-d", "--", "no-such-command", code=127)
    assert (result.out, space.ids()) == ("", before)


@pytest.mark.parametrize(
    "option", ["--result=r", "--audit=a", "--copy-out=/a:b", "--on-failure=keep", "--rm"]
)
def test_detaching_refuses_what_acts_after_the_command(space, tmp_path, option):
    refusal = space("run", option, "-d", "--", "true", cwd=tmp_path, code=125).err
    assert f"{option.split('=')[0]} acts when the command has ended" in refusal
    assert not os.listdir(tmp_path)


@pytest.mark.only_as_root("it is about sudo")
def test_a_kept_job_has_its_user_directory_and_variables_and_its_files_are_the_callers(space, tmp_path):
    (tmp_path / "env").write_text("A=file\nB=file\n")
    options = ["-e", "B", "--env-file", "env", "-u", "nobody", "-w", "tmp", "--on-failure", "keep"]
    files = ["--audit", "audit", "--result", "result"]
    result = space.using(B="own", **SUDO)("run", *options, *files, "--", "false", cwd=tmp_path, code=1)
    assert owner_of(tmp_path / "audit") == owner_of(tmp_path / "result") == (1234, 5678)
    name = re.search(r"space shell (\S+)", result.err)[1]
    assert space("shell", name, input="echo $(id -un) $PWD $A $B").out == "nobody /tmp file own\n"
    assert (
        space("shell", name, "-u", "root", "-e", "A", input="echo $(id -un) ${A-unset}").out == "root unset\n"
    )


@pytest.mark.parametrize("option", ["--audit", "--result"])
@pytest.mark.only_as_root("it is about sudo")
def test_sudo_gives_away_no_file_that_was_there_or_lies_behind_a_link(space, tmp_path, option):
    (tmp_path / "theirs").write_text("old")
    os.chown(tmp_path / "theirs", 42, 42)
    (tmp_path / "link").symlink_to("theirs")
    (tmp_path / "dangling").symlink_to("target")
    verb = ["run", "--template", "nonesuch"] if option == "--audit" else ["exec", "nonesuch"]
    for name in ("theirs", "link", "dangling", "new"):
        space.using(**SUDO)(*verb, option, tmp_path / name, "--", "true", code=125)
    owners = [owner_of(tmp_path / name) for name in ("theirs", "target", "new")]
    assert owners == [(42, 42), (0, 0), (1234, 5678)]


def test_variables_are_read_as_docker_does(space, shared, tmp_path):
    lines = [
        "\ufeffFIRST=1",
        "# NOT=1",
        "",
        " \t",
        '  QUOTED="a $b" # c ',
        "EMPTY=",
        "TWO=a=50%",
        "OWN",
        "NONE",
    ]
    (tmp_path / "a").write_bytes("\r\n".join([*lines, "LATER=a", "FLAG=a", "GONE=a", "NONE_TOO=a"]).encode())
    (tmp_path / "b").write_text("LATER=b\nNONE_TOO\n")
    options = ["-e", "FLAG=flag", "-e", "GONE", "-e", "BLANK", "--env-file", "a", "--env-file", "b"]
    result = space.using(OWN="mine", BLANK="", **SUDO)(
        "exec", shared, *options, "--", "env", "-0", cwd=tmp_path
    )
    assert dict(variables(result).items() - variables(space("exec", shared, "--", "env", "-0")).items()) == {
        **{"FIRST": "1", "QUOTED": '"a $b" # c ', "EMPTY": "", "TWO": "a=50%", "OWN": "mine"},
        **{"LATER": "b", "FLAG": "flag", "BLANK": "", "NONE_TOO": "a"},
    }
    assert "--preserve-env=GONE" in result.err and result.err.count("\n") == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"A=1\nexport B=hush\n", "line 2: the name has a space"),
        (b"=hush\n", "line 1: the variable has no name"),
        ("A=hush\n".encode("utf-16"), "line 1: not UTF-8"),
        (b"A=hush\xe9\n", "line 1: not UTF-8"),
        (b"# a\rA=hush\r", "line 1: has a carriage return"),
        (b"A=hush\n" * 200_000, "env: "),
    ],
    ids=["export", "nameless", "utf-16", "latin-1", "cr", "large"],
)
def test_a_bad_file_of_variables_is_refused_without_showing_a_value(space, tmp_path, content, cause):
    (tmp_path / "env").write_bytes(content)
    refusal = space("create", "--env-file", tmp_path / "env", code=2).err
    assert cause in refusal and "hush" not in refusal


def test_the_result_counts_what_descendants_took(space, shared, tmp_path):
    def result_of(script):
        space("exec", shared, "--result", tmp_path / "result", "--", "sh", "-c", script)
        return json.loads((tmp_path / "result").read_text())

    work = result_of("""perl -e '$a = "x"; $a x= 40 << 20; 1 while (times)[0] < 0.5' & wait""")
    rest = result_of("sleep 1")
    assert work["peak_memory"] > 40 << 20 > rest["peak_memory"] > 0
    assert work["duration_us"] >= work["cpu_time_us"] >= 450_000
    assert rest["duration_us"] >= 1_000_000 + rest["cpu_time_us"] / 2


def test_a_fork_can_be_named(space, shared):
    assert space("fork", shared, "--name", "named", "-q").out == "named\n"
    assert space.sh("named", "hostname") == "named"
    before = space.describe(shared)["generation"], space.ids()
    assert "exists" in space("fork", shared, "--name", "named", code=4).err
    assert "only one child" in space("fork", shared, "--name", "other", "-n", "2", code=2).err
    assert "not a valid" in space("fork", shared, "--name", "Not_Valid", code=2).err
    assert (space.describe(shared)["generation"], space.ids()) == before
