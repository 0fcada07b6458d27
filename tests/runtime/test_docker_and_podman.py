"""Containers that a real Docker and a real Podman run with space-runtime."""

import json

import pytest

from support.engines import CGROUP, IMAGE, Docker, Podman
from support.space import wait_until


@pytest.fixture(scope="module", params=[Docker, Podman])
def module_engine(node, request):
    made = request.param(node)
    made("load", "--input", node.archive())
    made.options = ["--runtime=space"] if request.param is Docker else [f"--cgroup-parent=/{CGROUP}"]
    return made


@pytest.fixture
def engine(module_engine, space):
    yield module_engine
    for name in module_engine("ps", "--all", "--quiet").out.split():
        module_engine("kill", name, code=None)
        module_engine("rm", "--force", name)


def run(engine, *arguments, **options):
    return engine("run", *engine.options, *arguments, **options)


def images(node):
    return node.space("cache", "ls", "-q").out


def test_a_run_prints_the_guests_kernel_and_ends_as_the_engine_documents(engine, node):
    assert run(engine, "--rm", IMAGE, "uname", "-r").out == node.space("run", "--", "uname", "-r").out
    before = images(node)
    options = ("--rm", "-i", "--user=app", "--read-only", "--tmpfs=/scratch:mode=1777", "--env=A=b c")
    script = "cat; echo $A; id -u; grep Seccomp: /proc/self/status; touch /scratch/a && touch /srv/app/a"
    done = run(engine, *options, IMAGE, "sh", "-c", script, input="in\n", code=1)
    assert done.out.splitlines() == ["in", "b c", "1000", "Seccomp:\t2"] and "Read-only" in done.err
    capable = run(engine, "--rm", "--user=app", "--cap-add=NET_RAW", IMAGE, "/opt/cat", "/proc/self/status")
    assert "CapEff:\t0000000000002000" in capable.out
    run(engine, "--rm", IMAGE, "missing", code=127)
    run(engine, "--rm", IMAGE, "/etc/passwd", code=126)
    assert images(node) == before


def test_a_writable_volume_and_the_hosts_network_are_refused(engine, tmp_path):
    (tmp_path / "file").write_text("copied")
    assert run(engine, "--rm", f"--volume={tmp_path}:/data:ro", IMAGE, "cat", "/data/file").out == "copied"
    for option, words in {
        f"--volume={tmp_path}:/data": "writable volume",
        "--volume=named:/data": "writable volume",
        "--network=host": "hostNetwork",
    }.items():
        done = run(engine, "--rm", option, IMAGE, "echo", "ran", code=None)
        assert done.returncode != 0 and words in done.err and done.out == ""


def test_a_server_is_published_entered_paused_and_stopped(engine, node, policies):
    policies(policy={"allow": ["api.example.test"]})
    script = "httpd -p 80 -h /etc; trap 'echo bye; exit 0' TERM; sleep 9999 & wait"
    name = run(engine, "-d", "--publish=127.0.0.1:8080:80", IMAGE, "sh", "-c", script).out.strip()
    wait_until(lambda: "app:x" in node("curl", "-sm5", "127.0.0.1:8080/group", code=None).out, "its port")
    assert (
        engine("exec", name, "wget", "-qO-", "http://api.example.test").out == "hello from api.example.test\n"
    )
    assert engine("exec", "-t", name, "tty").out.strip() == "/dev/pts/0"
    assert run(
        engine, "--rm", f"--network=container:{name}", IMAGE, "wget", "-qO-", "localhost/group"
    ).out.startswith("root:")
    for verb in ("pause", "unpause", "stop"):
        engine(verb, name)
    assert engine("logs", name).out == "bye\n"


def test_the_engine_sees_what_it_put_in_a_root_and_nothing_that_the_guest_wrote(engine, tmp_path):
    (tmp_path / "given").write_text("given\n")
    name = engine(
        "create", *engine.options, IMAGE, "sh", "-c", "cat /srv/given; test ! -e /written && touch /written"
    ).out.strip()
    engine("cp", tmp_path / "given", f"{name}:/srv/")
    for _ in range(2):
        assert engine("start", "--attach", name).out == "given\n"
    assert engine("cp", f"{name}:/written", tmp_path, code=None).returncode != 0


def test_a_kill_for_lack_of_memory_is_reported(engine, tmp_path):
    run(engine, "--name=hungry", "--memory=32m", IMAGE, "tail", "/dev/zero", code=137, cwd=tmp_path)
    # Under any runtime, Podman 4.3 misses the note that its monitor leaves in the caller's directory.
    assert json.loads(engine("inspect", "hungry").out)[0]["State"]["OOMKilled"] or (tmp_path / "oom").exists()
