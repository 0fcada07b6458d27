"""Templates, and roots that are not set up yet."""

import tempfile
from pathlib import Path

import pytest

from support.namespace import Namespace
from support.space import Space
from support.templates import ensure_compiler, kernel_package, templates
from support.world import NO_PROXIES


@pytest.fixture(scope="session")
def compiler_template(toolkit):
    """The name of a template with g++ and make."""
    return ensure_compiler(toolkit)


@pytest.fixture
def importer(space):
    """`space`, and the templates that the test made are removed afterwards."""
    before = templates(space).keys()
    yield space
    if made := templates(space).keys() - before:
        space("template", "rm", *made)


@pytest.fixture(scope="module")
def loopback():
    """A network namespace with nothing but its own loopback."""
    namespace = Namespace()
    yield namespace
    namespace.close()


@pytest.fixture
def new_root(toolkit, loopback):
    """A root that does not exist yet, with a local kernel package, and no network but `loopback`."""
    settings = {
        **NO_PROXIES,
        "SPACE_KERNEL_DEB": str(kernel_package(toolkit)),
        "SPACE_VMM": "qemu",
        "SPACE_POOL_SIZE": "4G",
        "SPACE_FIRECRACKER_DIR": "",
        "SPACE_FIRECRACKER_URL": "http://127.0.0.1:1/unused",
        "SPACE_DEBIAN_MIRROR": "http://127.0.0.1:1/unused",
    }
    with tempfile.TemporaryDirectory(prefix="space-new-", dir="/var/tmp") as directory:
        space = Space(Path(directory, "root"), settings, loopback.prefix)
        yield space
        space.tool("space-host", "down")
