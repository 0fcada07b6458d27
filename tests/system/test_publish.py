"""`-p`: ports of the host that belong to a sandbox. The host is a network namespace of the tests' own."""

import os
import signal
from pathlib import Path

import pytest

from support.commands import read_line, running
from support.hosts import directory_of, record_of
from support.space import wait_for_exit, wait_until

SERVER = (
    "perl",
    "-MIO::Socket::INET",
    "-e",
    """$server = IO::Socket::INET->new(LocalAddr => "127.0.0.1:80", Listen => 64) or die;
       $| = 1; print "up\n";
       while ($peer = $server->accept) { print $peer "got ", scalar <$peer>; close $peer }""",
)
# Prints what each of COUNT connections, all open at once, was answered.
CLIENT = """import socket, sys
address, port, count = sys.argv[1:]
try:
    peers = [socket.create_connection((address, int(port)), 300) for _ in range(int(count))]
    for number, peer in enumerate(peers):
        peer.sendall(b"%d\\n" % number)
    print(*(peer.makefile().read().strip() or "closed" for peer in peers), sep="\\n")
except ConnectionRefusedError:
    print("refused")
except ConnectionResetError:
    print("closed")"""


@pytest.fixture
def host(space, loopback):
    return space.using(loopback.prefix)


def ask(host, port, count=1, address="127.0.0.1"):
    return host.tool("python3", "-c", CLIENT, address, port, count).out.strip()


def await_server(host, name):
    with running(host, "attach", name) as server:
        assert read_line(server.stdout) == "up"


def serve(host, *options):
    name = host("run", "-d", *options, "--", *SERVER).out.strip()
    await_server(host, name)
    return name


def kill_publisher(host, name):
    pid = record_of(host, name)["publisher"]["pid"]
    os.kill(pid, signal.SIGKILL)
    wait_for_exit(pid)


def test_a_port_lasts_across_a_suspend_and_a_connection_wakes_the_sandbox(host):
    name = serve(host, "-p", "8080:80", "-p", "0.0.0.0::80", "-p8081:81")
    fixed, free, _ = host.describe(name)["ports"]
    assert fixed == {"address": "127.0.0.1", "host_port": 8080, "guest_port": 80, "listening": True}
    assert "127.0.0.1:8080->80" in host("ls", name).out
    spec = host("ls", "--json", name).descriptor["spec"]
    assert spec["ports"] == ["127.0.0.1:8080:80", "0.0.0.0::80", "127.0.0.1:8081:81"]
    assert ask(host, 8080) == ask(host, free["host_port"], address="127.0.0.2") == "got 0"
    assert ask(host, 8080, address="127.0.0.2") == "refused"
    assert ask(host, 8081) == "closed"
    assert "nothing listens on port 81" in (directory_of(host, name) / "ports.log").read_text()

    wait_until(lambda: host("ls", "-q", "--idle", "1ms", name).out, "an open port not to count as a use")
    host("suspend", name)
    assert host("gc").out.count(name) == 0
    assert ask(host, 8080, 20).split("\n") == [f"got {number}" for number in range(20)]
    assert host.describe(name)["state"] == "running"

    host("rm", name)
    assert ask(host, 8080) == "refused"


def test_a_port_in_use_fails_a_create_and_no_copy_takes_one(host):
    name = serve(host, "-p", "8080:80")
    before = host.ids()
    refusal = host("create", "--spec", "-", input='{"ports": [81, "8080:80"]}', code=4).err
    assert "127.0.0.1:8080: the port is in use" in refusal and refusal.count("\n") == 1
    assert host.ids() == before

    assert "ports" not in host("fork", name, "--name", "child").descriptor
    host("rm", name)
    assert ask(host, 8080) == "refused"


def test_a_wake_brings_back_a_listener_that_was_killed(host):
    name = serve(host, "-p", "8080:80", "-p", "9000-9001:80")
    kill_publisher(host, name)
    assert "ports down" in host("ls", name).out

    other = host.shell("space-create -p 8080:80 | space-net").descriptor["name"]
    assert "127.0.0.1:8080: the port is in use" in host("wake", name).err
    host("rm", other)

    host.shell("space-create -p 9000:80 | space-net")
    assert [port["host_port"] for port in host("wake", name).descriptor["ports"]] == [8080, 9001]
    assert ask(host, 8080) == ask(host, 9001) == "got 0"


def test_gc_closes_the_ports_of_what_has_expired_or_lost_its_record(host):
    host.shell("space-create -p 8080:80 --ttl 0 | space-net")
    lost = host.shell("space-create -p 8081:80 | space-net").descriptor["name"]
    assert ask(host, 8080) == ask(host, 8081) == "closed"
    (directory_of(host, lost) / "record.json").unlink()
    host("gc")
    assert ask(host, 8080) == ask(host, 8081) == "refused"


def test_the_listener_has_none_of_the_callers_variables(host):
    name = host.using(TOKEN="hush").shell("space-create -p 80 | space-net").descriptor["name"]
    assert b"hush" not in Path(f"/proc/{record_of(host, name)['publisher']['pid']}/environ").read_bytes()


@pytest.mark.slow
def test_a_port_lasts_across_a_stop_and_an_import_opens_none(host):
    name = serve(host, "-p", "8080:80")
    host("stop", name)
    assert ask(host, 8080) == "closed" and host.describe(name)["state"] == "stopped"
    copy = host.shell(f"space store have | space export {name} --have - | space import --trust --name copy")
    assert "ports" not in copy.descriptor

    kill_publisher(host, name)
    host("start", name)
    host("exec", name, "-d", "--", *SERVER)
    await_server(host, name)
    assert ask(host, 8080) == "got 0"


@pytest.mark.slow
def test_a_vm_from_a_warm_pool_gets_its_ports(host):
    host("pool", "default", "1")
    try:
        name = serve(host, "-p", "8080:80")
        assert host.describe(name)["vm"]["boot"] == "pool" and ask(host, 8080) == "got 0"
    finally:
        host("pool", "default", "0")
