"""A server with TLS and a name, and a tenant of it that has the template `base`."""

import pytest

from support.api import DOMAIN, Server, Tenant
from support.e2b import PYTHON, Sdk, ensure_stock
from support.world import HOST, World


@pytest.fixture(scope="module")
def stock(request, toolkit):
    """Made outside the world, since they need Debian's mirror. A module names others than `base` in STOCK."""
    if not PYTHON.exists():
        pytest.skip("E2B's SDK is not installed: run `make servers`")
    names = getattr(request.module, "STOCK", ["base"])
    for name in names:
        ensure_stock(toolkit, name)
    return names


@pytest.fixture(scope="module")
def e2b_world(stock, module_space):
    with World() as made:
        made.set_dns(f"--address=/{DOMAIN}/{HOST}")
        yield made


@pytest.fixture(scope="module")
def named_server(e2b_world, module_space):
    with Server(e2b_world.tools(module_space), e2b_world.host, HOST, e2b_world.authority) as made:
        yield made


def _sdk(world, server, names):
    made = Sdk(world, Tenant(server))
    for name in names:
        made.offer(name)
    yield made
    made.tenant.remove()


@pytest.fixture
def sdk(e2b_world, named_server, stock):
    yield from _sdk(e2b_world, named_server, stock)


@pytest.fixture
def plain_sdk(e2b_world, module_space, stock):
    """With a server of its own, which has no TLS, and is found by its address."""
    with Server(e2b_world.tools(module_space), e2b_world.host) as server:
        for made in _sdk(e2b_world, server, stock):
            yield made.by_address()
