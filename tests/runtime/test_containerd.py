"""Containers that a real containerd runs with space-runtime."""

import fcntl
import os
import pty
import select
import struct
import termios

import pytest

from support import images
from support.engines import CGROUP, CURL_IMAGE, POD, POD_GATEWAY, Containerd, box_layers, pod_network
from support.space import TIMEOUT, wait_until
from support.world import HOST, ORIGIN


@pytest.fixture(scope="module")
def containerd(node):
    made = Containerd(node)
    made.load()
    return made


@pytest.fixture
def ctr(containerd, space):
    yield containerd
    containerd.remove_all()


def run(ctr, script, *options, **how):
    return ctr.node(*ctr.run_argv("once", "sh", "-c", script, options=["--rm", *options]), **how)


def start(ctr, name, script, *options, **image):
    ctr.node(*ctr.run_argv(name, "sh", "-c", script, options=["--detach", "--null-io", *options], **image))
    return ctr.node("space-list", "--label", f"container={name}").descriptors


def sh(ctr, name, script, *options, **how):
    return ctr(
        "tasks", "exec", "--exec-id", os.urandom(4).hex(), *options, name, "sh", "-c", script, **how
    ).out.strip()


def status(ctr, name):
    return next(
        line.split()[2] for line in ctr("tasks", "ls").out.splitlines() if line.startswith(name + " ")
    )


def converted(node):
    return {cache["key"]: cache["kept"] for cache in node.space("cache", "ls", "--json").descriptors}


def test_a_container_has_the_guests_kernel_its_streams_and_its_exit_code(ctr):
    data = os.urandom(2 << 20)
    done = run(ctr, f"uname -r >&2; head -c {len(data)}; exit 42", input=data, code=42)
    assert done.stdout == data and "-cloud-amd64" in done.err
    for name, words in {"missing": "executable file not found", "/etc/passwd": "permission denied"}.items():
        assert words in ctr.node(*ctr.run_argv("once", name, options=["--rm"]), code=1).err


def test_an_image_arrives_whole_and_is_converted_once(ctr, node):
    script = """
        ls -d /old/* /opaque/* /lost+found; stat -c '%a %u %g' /srv/setuid; stat -c %h /srv/link
        echo x >/srv/link
    """
    assert run(ctr, script).out.splitlines() == ["/old/kept", "/opaque/new", "4755 1000 1001", "2"]
    before = converted(node)
    (sandbox,) = start(ctr, "again", "sleep 9999")
    assert converted(node) == before and sandbox["vm"]["boot"] == "snapshot"
    assert sh(ctr, "again", "cat /srv/link") == "linked"
    ctr.load("example.test/other:v1", [*box_layers(), [images.member("third", b"3")]])
    start(ctr, "other", "sleep 9999", image="example.test/other:v1")
    assert sh(ctr, "other", "cat /third") == "3" and len(converted(node)) == len(before) + 1


def test_a_terminal_echoes_once_and_has_its_size(ctr, node):
    master, slave = pty.openpty()
    fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack("4H", 33, 111, 0, 0))
    script = """
        tty; until stty size | grep 33; do :; done; read line; echo got $line
        trap 'exit 5' INT; echo armed; while :; do sleep 1; done
    """
    argv = ctr.run_argv("once", "sh", "-c", script, options=["--rm", "--tty"])
    seen = b""
    client = node.space.popen(*argv, stdin=slave, stdout=slave, stderr=slave)
    os.close(slave)
    with open(master, "r+b", 0) as terminal:
        for awaited, typed in ((b"33 111\n", b"hello\r"), (b"armed\n", b"\x03")):
            while awaited not in seen:
                assert select.select([terminal], [], [], TIMEOUT / 4)[0], seen
                seen += terminal.read(4096).replace(b"\r", b"")
            terminal.write(typed)
        assert client.wait(TIMEOUT / 4) == 5
    assert seen.split(b"\n")[:5] == [b"/dev/pts/0", b"33 111", b"hello", b"got hello", b"armed"]


def test_a_container_is_an_ordinary_sandbox_that_pauses_and_takes_signals(ctr, node):
    (sandbox,) = start(ctr, "plain", "trap 'exit 0' USR1; while :; do echo >>/tmp/ticks; usleep 50000; done")
    name, ticks = sandbox["name"], "sleep 0.5; wc -l </run/pod/plain/root/tmp/ticks"
    assert name in node.space("ls").out
    sh(ctr, "plain", "nslookup denied.example.test", code=1)
    assert "denied.example.test" in node.space("audit", name).out
    ctr("tasks", "pause", "plain")
    frozen = node.space("shell", name, input=ticks).out
    assert status(ctr, "plain") == "PAUSED" and node.space("shell", name, input=ticks).out == frozen
    ctr("tasks", "resume", "plain")
    wait_until(lambda: int(node.space.sh(name, ticks)) > int(frozen), "it to go on")
    node.space("suspend", "--idle=0s")
    node.space("gc")
    assert node.space.describe(name)["state"] == "running"
    ctr("tasks", "kill", "--signal=SIGUSR1", "plain")
    wait_until(lambda: status(ctr, "plain") == "STOPPED", "it to end")
    ctr("tasks", "rm", "plain")
    assert sandbox["id"] not in node.space.ids()


def test_a_kill_for_lack_of_memory_reaches_containerd(ctr, node):
    with node.space.popen(*ctr.prefix, "events") as events:
        try:
            run(ctr, "exec tail /dev/zero", f"--memory-limit={32 << 20}", code=137)
        finally:
            events.terminate()
        assert b"/tasks/oom" in events.stdout.read()


def test_a_container_outlives_containerd_and_not_its_shim(ctr, node):
    (sandbox,) = start(ctr, "steady", "echo unheard; touch /mark; sleep 9999")
    ctr.daemon.kill()
    ctr.daemon.wait()
    ctr.start()
    assert sh(ctr, "steady", "ls /mark") == "/mark"
    (shim,) = (
        pid for pid in node.processes() if b"containerd-shim" in open(f"/proc/{pid}/cmdline", "rb").read()
    )
    os.kill(shim, 9)
    wait_until(lambda: sandbox["id"] not in node.space.ids(), "its sandbox to go")
    wait_until(
        lambda: node("space-runtime", f"--root=/run/containerd/runc/{CGROUP}", "list", "-q").out == "",
        "its state to go",
    )


def test_a_pod_dials_from_its_own_network_and_is_reached_there(ctr, node, world, policies):
    policies(policy={"allow": ["api.example.test", "10.0.0.0/8", "203.0.113.0/24:80", "203.0.113.0/24:8000"]})
    ctr.load(CURL_IMAGE, box_layers("/usr/bin/curl"))
    servers = f"for at in 80 127.0.0.1:81 {POD}:82; do httpd -p $at -h /etc; done; sleep 9999"
    with pod_network(node) as netns, world.host.listen("0.0.0.0", 8000):
        start(ctr, "first", servers, f"--with-ns=network:{netns}")
        assert start(ctr, "second", "sleep 9999", f"--with-ns=network:{netns}", image=CURL_IMAGE) == []
        assert sh(ctr, "second", "curl -s https://api.example.test/whence") == "hello from api.example.test"
        assert world.requests("/whence")[0]["client"] == POD
        (pod,) = node.space("ls", "-q").out.split()
        assert node.space.sh(pod, "curl -s https://api.example.test") == "hello from api.example.test"
        assert sh(ctr, "second", f"curl -s {ORIGIN}/") == f"hello from {ORIGIN}"
        for address in (HOST, POD_GATEWAY):
            assert "own addresses" in sh(ctr, "second", f"curl -s {address}:8000")
        assert (
            f"{POD} is one of the host's own"
            in node.space("policy", "check", pod, f"{POD}:80", code=None).out
        )

        def fetch(address, *where):
            return node(*where, "curl", "-s", f"{address}/group", code=None)

        inside = ("nsenter", f"--net={netns}")
        for place in ((f"{POD}:80",), (f"{POD}:82",), ("127.0.0.1:81", *inside)):
            wait_until(lambda p=place: "app:x" in fetch(*p).out, place[0])
        assert [fetch(f"{POD}:{port}").returncode for port in (81, 83)] == [7, 7]
        assert "app:x" in sh(ctr, "second", "curl -s localhost:81/group")
