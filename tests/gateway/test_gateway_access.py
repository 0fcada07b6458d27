"""What a guest can look up and reach, and what happens when the gateway or its rules are gone."""

import os
import signal
import socket
import time
from pathlib import Path

import pytest

from support.peer import Peer
from support.space import wait_for_exit, wait_until
from support.world import GATEWAY, HOST, LINK_LOCAL, ORIGIN, PRIVATE, RESOLVER, SECOND_ORIGIN, SPARE, World

API = "api.example.test"
POLICY = {
    "allow": [API, "*.cdn.example.test", "*.odd.example.test", "gone.test", f"udp://{SPARE}:7000"],
    "deny": ["ads.cdn.example.test"],
}


@pytest.fixture(scope="module")
def guest(module_peer):
    return module_peer(policy=POLICY)


def at(name, address, port=443):
    """curl's arguments to visit a name at an address of its own choosing."""
    return ["--resolve", f"{name}:{port}:{address}", f"{'https' if port == 443 else 'http'}://{name}:{port}/"]


def test_an_allowed_name_resolves_whichever_resolver_is_asked(guest):
    for how in ([], ["+tcp"], ["@203.0.113.200"], ["@203.0.113.200", "+tcp"]):
        assert guest.dig(API.upper(), *how) == ("NOERROR", [ORIGIN])
    assert guest.dig(API, "AAAA") == ("NOERROR", [])
    assert guest.dig("gone.test") == ("NXDOMAIN", [])


def test_no_query_for_a_denied_name_leaves_the_host(guest, world):
    for name in ("ads.cdn.example.test", "unlisted.example.test"):
        for how in (["A"], ["AAAA"], ["TXT"], ["ANY"], ["HTTPS"], ["+tcp"], [f"@{RESOLVER}"]):
            assert guest.dig(name, *how) == ("REFUSED", [])
    guest.dig("last.cdn.example.test")
    assert "last.cdn.example.test" in world.queries()
    assert not {"ads.cdn.example.test", "unlisted.example.test"} & set(world.queries())
    assert guest.audit(event="lookup", decision="deny", rule="deny[0] ads.cdn.example.test")


def test_an_alias_is_followed_but_its_target_is_not_allowed_by_that(guest, dns):
    dns("--cname=alias.cdn.example.test,edge.example.test", edge=SECOND_ORIGIN)
    assert guest.dig("alias.cdn.example.test") == ("NOERROR", [SECOND_ORIGIN])
    assert guest.curl("https://alias.cdn.example.test").out == "hello from alias.cdn.example.test\n"
    assert "no rule allows edge.example.test" in guest.curl(*at("edge.example.test", SECOND_ORIGIN, 80)).out


def test_the_hosts_file_counts_and_the_guests_own_word_does_not(guest, world):
    name = "listed.cdn.example.test"
    assert f"did not give {SECOND_ORIGIN} for {name}" in guest.curl(*at(name, SECOND_ORIGIN, 80)).out
    with world.hosts_file.open("a") as hosts:
        hosts.write(f"{SECOND_ORIGIN} {name}\n")
    assert guest.dig(name) == ("NOERROR", [SECOND_ORIGIN])
    assert guest.curl(*at(name, SECOND_ORIGIN, 80)).out == f"hello from {name}\n"


def test_an_old_address_keeps_working_past_its_ttl_and_past_a_restart(peer, dns):
    guest = peer("--allow", API)
    assert guest.dig(API) == ("NOERROR", [ORIGIN])  # dnsmasq's TTL is 0
    dns(api=SECOND_ORIGIN)
    assert guest.dig(API) == ("NOERROR", [SECOND_ORIGIN])
    for pid in guest.descriptor["gateway"]["pids"]:
        os.kill(pid, signal.SIGKILL)
    guest.start_gateway()
    for address in (ORIGIN, SECOND_ORIGIN):
        assert guest.curl(*at(API, address)).out == f"hello from {API}\n"


def test_an_allowed_name_that_resolves_inward_is_refused(guest, world, dns):
    inward = {"loop.odd": "127.0.0.1", "link.odd": LINK_LOCAL, "private.odd": PRIVATE, "own.odd": HOST}
    dns(**inward)
    for name in ("loop", "link"):
        assert guest.dig(f"{name}.odd.example.test") == ("REFUSED", [])
    assert "(guardrail)" in guest.curl(*at("link.odd.example.test", LINK_LOCAL, 80)).out
    assert "is a private address" in guest.curl("http://private.odd.example.test").out
    assert "host's own addresses" in guest.curl("http://own.odd.example.test").out
    assert not [request for request in world.requests() if request["address"] in inward.values()]


def test_a_private_network_can_be_opened_and_link_local_cannot(peer, dns):
    dns(api=PRIVATE)
    guest = peer("--allow", API, "--private", "10.20.0.0/16", "--allow", "169.254.77.0/24")
    assert guest.curl(f"https://{API}").out == f"hello from {API}\n"
    assert "(guardrail)" in guest.curl(f"http://{LINK_LOCAL}").out


def test_udp_passes_by_an_address_rule_and_the_rest_is_refused_at_once(guest, world):
    with (
        world.internet.socket(kind=socket.SOCK_DGRAM) as far,
        guest.net.socket(kind=socket.SOCK_DGRAM) as near,
    ):
        far.bind((SPARE, 7000))
        near.connect((SPARE, 7000))
        for message in (b"first", b"", os.urandom(5000)):
            near.send(message)
            received, sender = far.recvfrom(9000)
            far.sendto(received[::-1], sender)
            assert near.recv(9000) == message[::-1]
    for port in (7001, 443):
        with guest.net.socket(kind=socket.SOCK_DGRAM) as near, pytest.raises(ConnectionRefusedError):
            near.connect((SPARE, port))
            near.send(b"hello")
            near.recv(1)
    assert guest.audit(event="datagram", decision="allow", port=7000)
    assert guest.audit(event="datagram", decision="deny", port=7001)


def test_a_new_policy_ends_a_udp_flow(peer, world):
    guest = peer("--allow", SPARE)
    with (
        world.internet.socket(kind=socket.SOCK_DGRAM) as far,
        guest.net.socket(kind=socket.SOCK_DGRAM) as near,
    ):
        far.bind((SPARE, 0))
        near.connect(far.getsockname())
        near.send(b"hello")
        assert far.recv(9) == b"hello"
        guest.set_policy({})
        near.send(b"again")
        with pytest.raises(ConnectionRefusedError):
            near.recv(1)
    assert guest.audit(event="datagram", bytes_sent=5)


def test_a_host_port_is_shown_and_no_other(peer, world):
    with world.host.listen("127.0.0.1") as shown, world.host.listen("0.0.0.0") as hidden:
        port, other = shown.getsockname()[1], hidden.getsockname()[1]
        guest = peer("--host-port", port, policy={"default": "allow"})
        assert guest.dig("host.space.internal") == ("NOERROR", [GATEWAY])
        with guest.net.connect(GATEWAY, port) as near, shown.accept()[0] as far:
            far.sendall(b"the server speaks first")
            assert near.recv(99) == b"the server speaks first"
        for address in (GATEWAY, HOST):
            assert "(guardrail)" in guest.curl(f"http://{address}:{other}").out
    assert str(port) not in guest.space("policy", "show", guest.name).out


@pytest.mark.parametrize("victim", [0, 1], ids=["monitor", "front"])
def test_with_the_gateway_killed_the_guest_reaches_nothing_until_it_is_started_again(peer, victim):
    guest = peer("--allow", ORIGIN)
    pids = guest.descriptor["gateway"]["pids"]
    guest.start_gateway()
    assert guest.descriptor["gateway"]["pids"] == pids
    guest.curl("--fail", f"http://{ORIGIN}")
    os.kill(pids[victim], signal.SIGKILL)
    for pid in pids:
        wait_for_exit(pid)
    with pytest.raises(ConnectionRefusedError):
        guest.net.connect(ORIGIN, 80)
    assert "gateway" not in guest.space.describe(guest.name)
    guest.start_gateway()
    guest.curl("--fail", f"http://{ORIGIN}")


def test_with_the_rules_flushed_the_guest_reaches_nothing(peer, world):
    guest = peer("--allow", ORIGIN, "--allow", API)
    with guest.net.connect(ORIGIN, 80) as before:
        before.sendall(b"GET /before HTTP/1.1\r\nHost: " + ORIGIN.encode() + b"\r\n\r\n")
        assert before.recv(12) == b"HTTP/1.1 200"
        guest.space.tool("nsenter", f"--net={guest.descriptor['net']['netns']}", "nft", "flush", "ruleset")
        before.sendall(b"GET /after HTTP/1.1\r\nHost: " + ORIGIN.encode() + b"\r\n\r\n")
        for address, port in ((ORIGIN, 80), (GATEWAY, 1), (GATEWAY, 53)):
            with guest.net.socket() as tcp, pytest.raises((TimeoutError, ConnectionRefusedError)):
                tcp.settimeout(0.5)
                tcp.connect((address, port))
        guest.guest.tool("dig", "+tries=1", "+time=1", API, code=9)
    assert "/after" not in [request["target"] for request in world.requests()]


def test_it_works_on_a_host_that_filters_and_forwards(space):
    with World() as strict:
        for scope in ("all", "default"):
            for name in ("rp_filter", "src_valid_mark", "forwarding"):
                strict.host.sysctl(f"net.ipv4.conf.{scope}.{name}", 1)
        strict.host.run(
            "nft",
            "add table inet f; add chain inet f f { type filter hook forward priority 0; policy drop; }",
        )
        before = strict.host.run("sh", "-c", "nft list ruleset; ip route; ip rule; ip -br link | cut -c-8")
        guest = Peer(strict, strict.tools(space), "--allow", API)
        assert guest.curl(f"https://{API}").out == f"hello from {API}\n"
        assert (
            strict.host.run("sh", "-c", "nft list ruleset; ip route; ip rule; ip -br link | cut -c-8")
            == before
        )

        # A namespace inherits from the machine's own, which no test may change; so set them as if it had.
        inherit = "cd /proc/sys/net/ipv4/conf; for f in */rp_filter */src_valid_mark; do echo 1 >$f; done"
        guest.space.tool("nsenter", f"--net={guest.descriptor['net']['netns']}", "sh", "-ec", inherit)
        assert guest.curl(f"https://{API}").out == f"hello from {API}\n"


def test_the_resolver_has_no_privilege_and_all_are_in_the_cgroup(peer):
    guest = peer("--allow", API)
    guest.dig(API)
    monitor, front = guest.descriptor["gateway"]["pids"]
    (resolver,) = set(Path(f"/proc/{monitor}/task/{monitor}/children").read_text().split())
    status = {
        pid: dict(
            line.split(":\t", 1)
            for line in Path(f"/proc/{pid}/status").read_text().splitlines()
            if ":\t" in line
        )
        for pid in (resolver, front)
    }
    assert len({"0", *(fields["Uid"].split()[0] for fields in status.values())}) == 3
    assert {int(fields["CapEff"], 16) for fields in status.values()} == {0}
    assert all(guest.id in Path(f"/proc/{pid}/cgroup").read_text() for pid in (monitor, front, resolver))


def test_data_on_an_open_connection_counts_as_activity(peer, world):
    guest = peer("--allow", SPARE)
    activity = guest.space.root / "sandboxes" / guest.id / "activity"
    with world.internet.listen(SPARE) as listener, guest.net.connect(*listener.getsockname()) as near:
        with listener.accept()[0] as far:
            os.utime(activity, (0, 0))

            def noticed():
                far.sendall(b".")
                assert near.recv(1) == b"."
                return activity.stat().st_mtime > time.time() - 3600

            wait_until(noticed, "the traffic to be noticed")


@pytest.mark.parametrize("denied", [False, True])
def test_a_dead_address_gives_way_to_another_that_the_policy_allows(peer, dns, denied):
    dns(f"--host-record={API},{SPARE}", f"--host-record={API},{SECOND_ORIGIN}")
    guest = peer(policy={"allow": [API], "deny": [SECOND_ORIGIN] * denied})
    assert sorted(guest.dig(API)[1]) == [SECOND_ORIGIN, SPARE]
    assert ("cannot connect" if denied else f"hello from {API}") in guest.curl(*at(API, SPARE)).out


@pytest.mark.parametrize("options", [["http"], ["http", "--http2-prior-knowledge"], ["https"]], ids=" ".join)
def test_a_policy_may_cut_what_it_refuses(peer, options):
    client = peer(policy={"allow": ["api.example.test"]})
    scheme, *flags = options
    request = (*flags, "--resolve", f"other.example.test:{80 if scheme == 'http' else 443}:{ORIGIN}")
    request += (f"{scheme}://other.example.test/",)
    assert "refused" in client.curl(*request).out
    client.set_policy({"allow": ["api.example.test"], "explain": False})
    cut = client.curl(*request, code=None)
    assert cut.returncode not in (0, 28) and not cut.out
    assert client.curl("https://api.example.test/").out == "hello from api.example.test\n"
    wait_until(lambda: len(client.audit(decision="deny", host="other.example.test")) == 2, "the audit log")
