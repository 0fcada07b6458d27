"""Tokens and limits, as the first release with a server stored them."""

import json
import shutil

from support.api import Api, Server
from support.formats import V2
from support.hosts import another_host

FIXTURE = V2 / "served"


def test_its_tokens_and_limits_hold_and_newer_ones_are_refused(toolkit):
    given = json.loads((FIXTURE / "given.json").read_text())
    with another_host(toolkit) as space, Server(space) as server:
        shutil.copytree(FIXTURE / "root", space.root, dirs_exist_ok=True)
        api = Api(server, given["management"])
        assert api("GET", "/v1/tenant") == given["tenant"]
        # Its signature is good, or its end would not be looked at.
        assert "has expired" in Api(server, given["attachment"]).refusal(401, "GET", "/v1/tenant")

        for path in sorted(space.root.glob("t[eo]*/**/*.json")):
            stored = path.read_text()
            path.write_text(json.dumps({**json.loads(stored), "v": 2}))
            assert "upgrade space" in api.refusal(503, "GET", "/v1/tenant")
            path.write_text(stored)
