"""Other hosts, and the servers of a fleet."""

import contextlib

import pytest

from support.hosts import another_host, empty
from support.servers import SERVERS, Minio


def require_server(name):
    if not (SERVERS / name).exists():
        pytest.skip(f"{name} is not installed (scripts/install-servers)")


@pytest.fixture(scope="module")
def host_pool(toolkit):
    with contextlib.ExitStack() as stack:
        made = []

        def first(count):
            made.extend(stack.enter_context(another_host(toolkit)) for _ in range(count - len(made)))
            return made[:count]

        yield first


@pytest.fixture
def hosts(host_pool):
    """`a, b = hosts(2)` are roots without sandboxes or templates."""
    used = []

    def take(count):
        used[:] = host_pool(count)
        return list(used)

    yield take
    for host in used:
        empty(host)


@pytest.fixture(scope="module")
def minio(request):
    require_server("minio")
    return Minio(request.getfixturevalue("world"))
