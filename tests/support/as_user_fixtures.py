"""`pytest --as-user` runs the tests that are marked `everyday` as an ordinary user, through a server."""

import ctypes
import os

import pytest

from support.api import USER

_libc = ctypes.CDLL(None, use_errno=True)


def pytest_collection_modifyitems(config, items):
    if config.getoption("--as-user"):
        items[:] = [item for item in items if item.get_closest_marker("everyday")]
        for item in items:
            if marker := item.get_closest_marker("only_as_root"):
                item.add_marker(pytest.mark.skip(*marker.args))
            elif "world" in item.fixturenames:
                item.add_marker(pytest.mark.skip("the server has no network"))


@pytest.fixture(autouse=True)
def _users_files(request):
    """What the test makes, pipes and terminals too, belongs to that user. It keeps root's powers to look."""
    if not request.config.getoption("--as-user"):
        yield
        return
    directory = request.getfixturevalue("tmp_path")
    os.chown(directory, USER, USER)
    for parent in directory.parents[:-2]:
        parent.chmod(0o755)
    header, capabilities = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert _libc.capget(header, capabilities) == 0
    _libc.setfsgid(USER), _libc.setfsuid(USER)
    assert _libc.capset(header, capabilities) == 0
    yield
    _libc.setfsuid(0), _libc.setfsgid(0)
