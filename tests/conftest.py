"""The root that the tests share, and the check that each test leaves nothing in it."""

import os
from contextlib import nullcontext
from pathlib import Path

import pytest

from support.as_user import through_a_server
from support.leaks import inventory
from support.space import Space, wait_until

# Each of these modules brings fixtures of its own.
pytest_plugins = [f"support.{p.stem}" for p in sorted(Path(__file__).parent.glob("support/*_fixtures.py"))]


def pytest_addoption(parser):
    parser.addoption("--as-user", action="store_true", help="see support/as_user_fixtures.py")


@pytest.fixture(scope="session")
def toolkit(request):
    """Set up once, and kept between runs, since that takes a minute."""
    space = Space(os.environ.get("SPACE_TEST_ROOT", "/var/tmp/space-test"))
    space.root.mkdir(exist_ok=True)
    # In the file, so that tests with a bare environment get it too. A variable overrides it.
    (space.root / "config").write_text(f"SPACE_VMM={os.environ.get('SPACE_VMM', 'qemu')}\n")
    space("setup")
    space.remove(space.ids())
    with through_a_server(space) if request.config.getoption("--as-user") else nullcontext(space) as chosen:
        yield chosen


def _without_leaks(toolkit):
    ids, before = toolkit.ids(), inventory(toolkit.root)
    yield toolkit
    toolkit.remove(toolkit.ids() - ids)
    try:
        wait_until(lambda: not inventory(toolkit.root) - before, "the host to be clean", timeout=20)
    except AssertionError:
        pytest.fail(f"left behind: {sorted(inventory(toolkit.root) - before)}")


@pytest.fixture
def space(toolkit):
    """Removes the sandboxes that the test made, and fails it if anything else remains."""
    yield from _without_leaks(toolkit)


@pytest.fixture(scope="module")
def module_space(toolkit):
    """The same, for sandboxes that a module's tests share."""
    yield from _without_leaks(toolkit)


@pytest.fixture(scope="module")
def shared(module_space):
    """The name of a running sandbox, for tests that leave it as they found it."""
    return module_space.create()
