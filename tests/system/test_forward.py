"""Ports of the host's loopback, carried into a sandbox."""

import contextlib
import hashlib
import random
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.commands import detach, finish, read_line, running
from support.hosts import directory_of
from support.locks import held, waits_for_a_lock
from support.space import TIMEOUT, wait_until

pytestmark = pytest.mark.everyday

# It answers only after the end of its input, so it needs the half-close.
SERVER = """exec perl -MIO::Socket::INET -e '
  $server = IO::Socket::INET->new(LocalAddr => "127.0.0.1:7000", Listen => 16) or die; $| = 1; print "up\n";
  while ($peer = $server->accept) {
    if (fork) { close $peer } else { open STDIN, "<&", $peer; open STDOUT, ">&", $peer; exec "md5sum" } }'"""


def digest_at(endpoint, data):
    address, port = endpoint.split(":")
    with socket.create_connection((address, int(port)), TIMEOUT) as connection:
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)
        return connection.makefile().read()[:32]


def test_forward_lasts_until_the_sandbox_ends(space):
    name = space.create()
    with running(space, "attach", name, detach(space, name, SERVER)) as server:
        assert read_line(server.stdout) == "up"
    with running(space, "forward", name, "0:7000", "0:7001") as forward:
        served, unserved = read_line(forward.stdout), read_line(forward.stdout)
        assert served.startswith("127.0.0.1:")

        blocks = [random.Random(size).randbytes(size) for size in (0, 1, 70_000, 3_000_000)]
        with ThreadPoolExecutor() as pool:
            digests = list(pool.map(lambda block: digest_at(served, block), blocks))
        assert digests == [hashlib.md5(block).hexdigest() for block in blocks]

        with socket.create_connection(("127.0.0.1", int(unserved.split(":")[1])), TIMEOUT) as refused:
            assert refused.recv(1) == b""
        assert "nothing listens on port 7001" in read_line(forward.stderr)
        assert "in use" in space("forward", name, f"{served}:80", code=4).err

        space("suspend", name)
        space("wake", name)
        assert digest_at(served, b"again") == hashlib.md5(b"again").hexdigest()
        space("rm", name)
        code, _, err = finish(forward)
    assert code == 3
    assert "removed" in err


@pytest.mark.parametrize("ports", [[], ["0"], ["80:70000"], ["http"], ["example.test:80:80"]])
def test_bad_ports_are_refused(space, ports):
    assert space("forward", "any", *ports, code=2).err.count("\n") == 1


@pytest.mark.parametrize(
    "behind_a_step",
    [False, pytest.param(True, marks=pytest.mark.only_as_root("it watches rm wait for a lock"))],
)
def test_a_removal_is_always_exit_3(space, behind_a_step):
    name = space.create()
    with contextlib.ExitStack() as stack:
        forwards = [stack.enter_context(running(space, "forward", name, "0:80")) for _ in range(16)]
        for forward in forwards:
            read_line(forward.stdout)
        with held(directory_of(space, name) / "lock") if behind_a_step else contextlib.nullcontext():
            removal = space.popen("space", "rm", name, start_new_session=True)
            if behind_a_step:
                wait_until(lambda: waits_for_a_lock(removal), "rm to have ended the VM")
        assert finish(removal)[0] == 0
        assert {finish(forward)[0] for forward in forwards} == {3}
