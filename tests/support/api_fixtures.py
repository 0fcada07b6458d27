"""A server on the closed world's host, and tenants of it."""

import pytest

from support.api import Server, Tenant


@pytest.fixture(scope="module")
def server(world, module_space):
    with Server(world.tools(module_space), world.host) as made:
        yield made


@pytest.fixture
def tenant(server):
    """`tenant("--sandboxes", 1)` makes one. All that it has is removed after the test."""
    made = []
    yield lambda *limits: made.append(Tenant(server, *limits)) or made[-1]
    for each in made:
        each.remove()


@pytest.fixture(scope="module")
def api(server):
    """A tenant that a module's tests share."""
    made = Tenant(server)
    yield made
    made.remove()


@pytest.fixture(scope="module")
def guest(api):
    """A running sandbox of that tenant, called `shared`, with an attachment token."""
    api.create(name="shared")
    return api.attach("shared", ttl="1d")
