"""One gateway for a module, under the policy of front.py, and a stage on it for each test."""

import contextlib

import pytest

from support import front
from support.world import SPARE


@pytest.fixture(scope="module")
def gateway(world, module_space, module_peer):
    played = [front.API, front.OPEN, front.PINNED, front.RAW, front.DENIED]
    world.set_dns(**{name.split(".")[0]: SPARE for name in played})
    for name, value in front.SECRETS.items():
        module_space("secret", "set", name, "--host", front.API, "--host", front.GIT, input=value)
    peer = module_peer(policy=front.POLICY)
    peer.guest.tool("getent", "ahostsv4", *played[:-1])
    yield peer
    for name in front.SECRETS:
        module_space("secret", "rm", name)
    assert (module_space.root / "sandboxes" / peer.id / "gateway.log").read_text() == ""


@pytest.fixture
def stage(world, gateway):
    from support.conversation import Stage  # needs h2, which the tests of other parts can do without

    with contextlib.closing(Stage(world, gateway, SPARE, [80, 443, front.OPAQUE_PORT])) as made:
        yield made
