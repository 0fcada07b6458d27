"""E2B's network rules, as the gateway enforces them."""

import pytest

from support.e2b import with_sdk
from support.space import wait_until
from support.world import ORIGIN, PRIVATE, SECOND_ORIGIN

KEY = "sk-a-key-for-the-guest"


def reached(box, *hosts, schemes=("http",)):
    """A refusal is a failed connection, and not an answer with the status 403."""
    script = "".join(
        f"curl -ksI -m 20 {scheme}://{host}/ >/dev/null && echo {host};"
        for host in hosts
        for scheme in schemes
    )
    return set(box.commands.run(f"{script} true", timeout=0).stdout.split())


@with_sdk
def test_rules(e2b, outside):
    hosts = (ORIGIN, SECOND_ORIGIN, PRIVATE, "api.example.test", "other.example.test")
    box = e2b.Sandbox.create()
    assert reached(box, *hosts) == set(hosts) - {PRIVATE}
    box.update_network({"deny_out": ["203.0.113.0/24"], "allow_out": [SECOND_ORIGIN]})
    assert reached(box, *hosts) == {SECOND_ORIGIN}
    box.update_network({"deny_out": [e2b.ALL_TRAFFIC], "allow_out": ["api.example.test"]})
    assert reached(box, *hosts) == {"api.example.test"}
    assert box.get_info().network["allow_out"] == ["api.example.test"]
    box.update_network({})
    assert reached(box, ORIGIN)
    with pytest.raises(e2b.SandboxException, match="widest policy"):
        box.update_network({"allow_out": [PRIVATE]})
    assert not reached(e2b.Sandbox.create(allow_internet_access=False), ORIGIN, schemes=("http", "https"))

    outside.host("token", "limit", outside.tenant, "--allow", "api.example.test")
    assert reached(e2b.Sandbox.create(), *hosts) == {"api.example.test"}


@with_sdk
def test_a_header_rule_is_a_credential(e2b, outside):
    def rules(key):
        return {
            "rules": {"api.example.test": [{"transform": {"headers": {"Authorization": f"Bearer {key}"}}}]}
        }

    def sent_by(box, name, host="api.example.test"):
        box.commands.run(f"curl -ksf -X DELETE https://{host}/{name}")
        logged = wait_until(lambda: [r for r in outside.requests() if r["target"] == f"/{name}"], "the log")
        return logged[0]["authorization"]

    box = e2b.Sandbox.create(network=rules(KEY))
    assert sent_by(box, "first") == f"Bearer {KEY}" and sent_by(box, "other", "other.example.test") == ""
    echoed = box.commands.run("curl -s https://api.example.test/echo; env").stdout
    assert echoed.startswith("Bearer ") and KEY not in echoed + str(box.get_info())
    box.pause()
    (child,) = box.connect().fork()
    box.update_network(rules("another-key"))
    assert (sent_by(box, "changed"), sent_by(child, "child")) == ("Bearer another-key", f"Bearer {KEY}")
    box.update_network({})
    assert sent_by(box, "cleared") == ""
    with pytest.raises(e2b.SandboxException, match="shorter"):
        box.update_network(rules("1"))
