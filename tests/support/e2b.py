"""E2B's SDKs, pointed at a server in the closed world.

A test that is marked `@with_sdk` runs in another process: on the world's host, under the Python that has
the SDKs. It gets the module `e2b`, and an `Outside` for what a program could not do through the SDK.
"""

import importlib.util
import inspect
import json
import os
import sys
from pathlib import Path

import pytest

from support.api import DOMAIN
from support.servers import SERVERS
from support.space import TIMEOUT, Space
from support.templates import templates

PYTHON = Path(f"{SERVERS.parent}-e2b/bin/python")
NODE_PROJECT = SERVERS.parent / "e2b"
# The host keeps them under other names, so that only these tests see a template called `base`.
KEPT = {"base": "e2b-base", "code-interpreter-v1": "e2b-interpreter", "e2b-volume": "e2b-keeper"}


def ensure_stock(space, name):
    """Returns the name under which the host has this template of `space template e2b`."""
    kept = templates(space).get(f"{KEPT[name]}:latest")
    if not kept:
        space("template", "e2b", name, timeout=6 * TIMEOUT)
        space("template", "tag", name, KEPT[name])
        space("template", "rm", name)
    elif name == "base" and not kept["command"]["user"]:  # the lab has imported only its disk
        box = space.create("--template", KEPT[name])
        space(
            "template",
            "commit",
            box,
            KEPT[name],
            "--user",
            "user",
            "--origin",
            "the lab",
            timeout=3 * TIMEOUT,
        )
        space.remove([box])
    return KEPT[name]


class Sdk:
    """A tenant's programs. They know the server by its name, unless `by_address` is called."""

    def __init__(self, world, tenant):
        self.world, self.tenant, self.server = world, tenant, tenant.server
        self.own = self.server.space.using(SPACE_TENANT=tenant.name)
        self.env = {
            "E2B_DOMAIN": f"{DOMAIN}:{self.server.port}",
            "E2B_API_KEY": tenant.token,
            "NODE_EXTRA_CA_CERTS": str(world.authority.certificate),
            "PYTHONPATH": str(Path(__file__).parents[1]),
            "WORLD": str(world.directory),
            "TENANT": tenant.name,
        }

    def by_address(self):
        self.env |= dict.fromkeys(("E2B_API_URL", "E2B_SANDBOX_URL", "E2B_VOLUME_API_URL"), self.server.url)
        return self

    def offer(self, name, source=None):
        self.own("template", "tag", source or KEPT[name], name)

    def run(self, *argv, **options):
        return self.server.space.using(**self.env).tool(*argv, **{"timeout": 5 * TIMEOUT, **options})

    def node(self, program):
        """Returns what a JavaScript program prints."""
        if not (NODE_PROJECT / "node_modules").exists():
            pytest.skip("E2B's JavaScript SDK is not installed: run `make servers`, with micromamba")
        return self.run(
            SERVERS / "node", "--input-type=module", input=program.read_text(), cwd=NODE_PROJECT
        ).out

    def call(self, function, *arguments):
        """Returns what the function does, as JSON can hold it."""
        where = (inspect.getsourcefile(function), function.__name__, json.dumps(arguments))
        return json.loads(self.run(PYTHON, "-m", "support.e2b", *where).out.splitlines()[-1])


def with_sdk(function):
    def test(sdk):
        sdk.call(function)

    test.function = function
    return test


class Outside:
    def __init__(self):
        self.host = Space(os.environ["SPACE_ROOT"])
        self.tenant = os.environ["TENANT"]
        self.own = self.host.using(SPACE_TENANT=self.tenant)
        self.world = Path(os.environ["WORLD"])

    def requests(self):
        """What the world's web server has logged."""
        return [json.loads(line) for line in (self.world / "requests.jsonl").read_text().splitlines()]


if __name__ == "__main__":
    _, path, wanted, given = sys.argv
    spec = importlib.util.spec_from_file_location("program", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    found = getattr(module, wanted)
    result = getattr(found, "function", found)(importlib.import_module("e2b"), Outside(), *json.loads(given))
    print(json.dumps(result))
