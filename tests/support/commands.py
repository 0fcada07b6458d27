"""For tests that drive a client while its command runs."""

import json
import os
import select
from contextlib import contextmanager

from support.space import TIMEOUT

MIB = 1 << 20
# More output than the guest's spool and the pipes on the way can hold.
OVERFLOW = 9 * MIB
IN_LAB = bool(os.environ.get("SPACE_IN_LAB"))


@contextmanager
def running(space, *arguments, **options):
    """`space ARGUMENTS` in the background, with unbuffered pipes; killed if the test leaves it running."""
    with space.popen("space", *arguments, bufsize=0, **options) as client:
        try:
            yield client
        finally:
            client.kill()


def read_some(stream, most):
    assert select.select([stream], [], [], TIMEOUT / 4)[0], "no output came"
    return stream.read(most)


def read_exactly(stream, count):
    data = b""
    while len(data) < count:
        piece = read_some(stream, count - len(data))
        assert piece, f"the output ended after {data[-200:]!r}"
        data += piece
    return data


def read_line(stream):
    line = b""
    while not line.endswith(b"\n"):
        line += read_exactly(stream, 1)
    return line.decode().strip()


def finish(client):
    """The exit code, the rest of stdout, and stderr."""
    out, err = client.communicate(timeout=TIMEOUT)
    return client.returncode, out, err.decode()


def detach(space, name, script, *options):
    """Returns the process's id."""
    return space("exec", name, "-d", *options, "--", "sh", "-c", script).out.strip()


def processes(space, name, *options):
    return {
        str(p["id"]): p for p in map(json.loads, space("ps", name, "--json", *options).stdout.splitlines())
    }


def numbered(count):
    """What `seq COUNT` prints."""
    return "".join(f"{n}\n" for n in range(1, count + 1)).encode()
