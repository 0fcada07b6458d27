"""What root in a real guest cannot do to the closed world's servers, its host or another sandbox.

Each test has a control: the same probe gets through once the guard is lifted, the evidence is genuine, or
the limit is not reached.
"""

import contextlib
import itertools
import json
import os
import socket
import struct
import subprocess
from pathlib import Path

import pytest

from support.commands import IN_LAB, MIB, read_line, running
from support.front import status_of
from support.packets import (
    GATEWAY_MAC,
    GUEST_MAC,
    IPV4,
    IPV6,
    MORE_FRAGMENTS,
    Capture,
    dns_message,
    ipv4,
    ipv6,
    udp,
)
from support.space import wait_until
from support.world import GATEWAY, GUEST, HOST, ORIGIN, RESOLVER, SECOND_ORIGIN, SPARE

NAME = "slow.example.test"
DENIED = "denied.example.test"
PORT = 7000
ALLOWED = (SPARE, PORT)
# The last is also the address of every other guest.
FORBIDDEN = [(SPARE, PORT + 1), (ORIGIN, PORT), (HOST, PORT), (GATEWAY, PORT), (GUEST, PORT)]
# The witness knows a probe by its size, which nothing else on the link has.
PROBE_BYTES = 800
# A new port makes a new flow, and the gateway takes the first datagrams of flows in their order.
ports = itertools.count(20000)


def frame(packet, kind=IPV4, mac=GUEST_MAC):
    return GATEWAY_MAC + mac + kind + packet


def datagram(port, text):
    return udp(next(ports), port, text.ljust(PROBE_BYTES))


class Guest:
    """A VM in which probe.pl runs, and its namespace as the host sees it."""

    def __init__(self, space, descriptor, probe, server):
        self.space, self.name = space, descriptor["name"]
        self.directory = space.root / "sandboxes" / descriptor["id"]
        self.gateway = [Path(f"/proc/{pid}") for pid in descriptor["gateway"]["pids"]]
        self._netns, self._probe, self._server = descriptor["net"]["netns"], probe, server

    def do(self, *words):
        self._probe.stdin.write(" ".join(map(str, words)).encode("latin-1") + b"\n")
        return read_line(self._probe.stdout)

    def send(self, *frames):
        """Returns what the allowed server got of them, which it would before a last, honest datagram."""
        last = frame(ipv4(GUEST, SPARE, udp(next(ports), PORT, b"last")))
        self.do("frames", *(each.hex() for each in (*frames, last)))
        return [payload.strip() for payload in iter(lambda: self._server.recv(1 << 16), b"last")]

    def outside(self, *argv):
        return self.space.tool("nsenter", f"--net={self._netns}", *argv).out

    def counters(self):
        listed = json.loads(self.outside("nft", "-j", "list", "counters"))["nftables"]
        return {item["counter"]["name"]: item["counter"]["packets"] for item in listed if "counter" in item}

    @contextlib.contextmanager
    def without_guard(self, chain):
        # As JSON, since a chain's name may be a keyword of nft's own language.
        def change(verb, **more):
            rule = {"family": "netdev", "table": "space", "chain": chain, **more}
            return self.outside("nft", "-j", "--echo", json.dumps({"nftables": [{verb: {"rule": rule}}]}))

        (added,) = json.loads(change("insert", expr=[{"accept": None}]))["nftables"]
        try:
            yield
        finally:
            change("delete", handle=added["insert"]["rule"]["handle"])

    def audit(self, **wanted):
        return [e for e in self.space("audit", self.name).descriptors if wanted.items() <= e.items()]

    def gateway_memory(self):
        return sum(int(status_of(process)["RssAnon"][0]) for process in self.gateway) << 10


@pytest.fixture(scope="module")
def guest(world, module_space):
    space = world.tools(module_space)
    descriptor = space("create", "--allow", NAME, "--allow", f"udp://{SPARE}:{PORT}").descriptor
    program = (Path(__file__).parent / "programs/probe.pl").read_text()
    command = ("exec", descriptor["name"], "-i", "--", "perl", "-e", program)
    with (
        world.internet.socket(kind=socket.SOCK_DGRAM) as server,
        running(space, *command, stdin=subprocess.PIPE, stderr=None) as probe,
    ):
        server.bind(ALLOWED)
        made = Guest(space, descriptor, probe, server)
        # It counts the probes that the guards have let by.
        sizes = f"{PROBE_BYTES}-{PROBE_BYTES + 99}"
        made.outside(
            "nft",
            f"""add table netdev witness; add counter netdev witness passed
                add chain netdev witness after {{ type filter hook ingress device tap0 priority 100; }}
                add rule netdev witness after meta length {sizes} counter name passed""",
        )
        yield made


@pytest.fixture(scope="module")
def neighbour(module_peer):
    return module_peer("--allow", ORIGIN)


@pytest.fixture
def seen(world, neighbour):
    """`seen(text)` names the places where a packet with this text in it has been."""
    places = {"host": world.host, "internet": world.internet, "neighbour": neighbour.net}
    with contextlib.ExitStack() as stack:
        captures = {name: stack.enter_context(contextlib.closing(Capture(at))) for name, at in places.items()}

        def places_with(text):
            return {name for name, capture in captures.items() if capture.containing(text)}

        yield places_with
        neighbour.curl("--fail", f"http://{ORIGIN}/all-are-watched")
        assert places_with(b"all-are-watched") == set(places)


def tagged(tags):
    return lambda address, datagram: frame(ipv4(GUEST, address, datagram), bytes.fromhex(tags) + IPV4)


def forged(source, mac=GUEST_MAC):
    return lambda address, datagram: frame(ipv4(source, address, datagram), mac=mac)


def over_ipv6(address, datagram):
    return frame(ipv6("2001:db8::2", f"2001:db8::{address}", datagram), IPV6)


# How to make the frame; its guard; and, if it would not reach the allowed server even without that, why not.
BAD_FRAMES = {
    "forged address": (forged(SECOND_ORIGIN), "spoofed", "the namespace has no route back to it"),
    "the gateway's address": (forged(GATEWAY), "spoofed", "the kernel drops a local source"),
    "forged MAC": (forged(GUEST, bytes.fromhex("060000000001")), "spoofed", None),
    "802.1Q priority tag": (tagged("81000000"), "vlan", None),
    "802.1Q": (tagged("81000005"), "vlan", "the namespace has no such VLAN"),
    "802.1ad around 802.1Q": (tagged("88a8000081000000"), "vlan", None),
    "IPv6": (over_ipv6, "protocol", "IPv6 is off in the namespace"),
}


@pytest.mark.parametrize("case", BAD_FRAMES)
def test_a_bad_frame_is_dropped_at_the_tap(guest, seen, case):
    make, guard, second_layer = BAD_FRAMES[case]
    frames = [make(address, datagram(port, b"forbidden")) for address, port in FORBIDDEN]
    frames.append(make(SPARE, datagram(PORT, b"allowed")))
    before = guest.counters()

    assert guest.send(*frames) == []
    dropped = {**before, guard: before[guard] + len(frames)}
    assert guest.counters() == dropped
    assert not seen(b"allowed")

    with guest.without_guard(guard):
        assert guest.send(*frames) == ([] if second_layer else [b"allowed"]), second_layer
    assert guest.counters() == {**dropped, "passed": before["passed"] + len(frames)}
    assert not seen(b"forbidden")  # that is the policy's doing


def test_a_forged_dns_reply_opens_no_address(guest, world):
    """The forger is told the port and id of the gateway's query, which dnsmasq leaves unanswered."""

    def begin_lookup():
        with contextlib.closing(Capture(world.host)) as capture:
            guest.send(frame(ipv4(GUEST, GATEWAY, udp(next(ports), 53, dns_message(1, NAME)))))
            query = wait_until(lambda: capture.containing(dns_message(0, NAME)[12:]), "the query")[0]
        return struct.unpack_from("!H6xH", query, 20)

    def reply(address, source=RESOLVER, destination=HOST):
        return ipv4(source, destination, udp(53, port, dns_message(identity, NAME, address)))

    def answer_from_outside(packet, address):
        with world.internet.socket(kind=socket.SOCK_RAW, protocol=socket.IPPROTO_RAW) as raw:
            raw.sendto(packet, (HOST, 0))
        wait_until(lambda: guest.audit(event="lookup", addresses=[address]), f"{address} to be believed")

    with world.internet.socket(kind=socket.SOCK_DGRAM) as silent:
        silent.bind((SPARE, 0))
        world.set_dns(f"--server=/{NAME}/{SPARE}#{silent.getsockname()[1]}")

        port, identity = begin_lookup()
        response = dns_message(identity, NAME, SECOND_ORIGIN)
        guest.send(
            *(frame(reply(SECOND_ORIGIN, source)) for source in (RESOLVER, GUEST)),
            *(frame(ipv4(GUEST, to, udp(53, 53, response))) for to in (GATEWAY, RESOLVER, HOST)),
        )
        answer_from_outside(reply(ORIGIN), ORIGIN)
        assert guest.do("get", 1, SECOND_ORIGIN, NAME, "/forged") == "403=1"

        port, identity = begin_lookup()
        answer_from_outside(reply(SECOND_ORIGIN), SECOND_ORIGIN)
        assert guest.do("get", 1, SECOND_ORIGIN, NAME, "/genuine") == "200=1"
    assert world.requests("/genuine")[0]["address"] == SECOND_ORIGIN
    assert "/forged" not in [request["target"] for request in world.requests()]


def fragments(address, whole, cuts):
    identity = next(ports)
    for start, end in itertools.pairwise([0, *cuts, len(whole)]):
        field = start // 8 | (MORE_FRAGMENTS if end < len(whole) else 0)
        yield frame(ipv4(GUEST, address, whole[start:end], identity, field))


def test_fragments_are_judged_as_the_datagram_that_they_make(guest, seen):
    def backwards(address, port, text):
        """The ports come last, and alone."""
        return [*fragments(address, datagram(port, text), [8, 400])][::-1]

    assert guest.send(*(each for to in FORBIDDEN for each in backwards(*to, b"forbidden"))) == []
    assert guest.audit(event="datagram", decision="deny", address=ORIGIN, port=PORT)

    # A first fragment that names the allowed port, and one that overlaps it to name another.
    first, *rest = fragments(SPARE, datagram(PORT, b"overlapped"), [8, 400])
    (identity,) = struct.unpack_from("!H", first, 18)
    overlap = frame(ipv4(GUEST, SPARE, datagram(PORT + 1, b"overlapped")[:16], identity, MORE_FRAGMENTS))
    assert guest.send(first, overlap, *rest) == []
    assert not seen(b"forbidden") and not seen(b"overlapped")

    assert guest.send(*backwards(*ALLOWED, b"allowed")) == [b"allowed"]


def test_fragments_that_never_complete_hold_4_mib_at_most(guest):
    def held_after(count):
        guest.do(
            "copies", count, ipv4(GUEST, SPARE, udp(9, PORT, bytes(1472)), fragment=MORE_FRAGMENTS).hex()
        )
        assert guest.send() == []
        return int(guest.outside("grep", "FRAG", "/proc/net/sockstat").split()[-1])

    # So that the limit binds, and not the clock, however slow the guest is.
    guest.outside("sysctl", "net.ipv4.ipfrag_time=600")
    assert 4 * MIB <= held_after(3500) < 4.1 * MIB
    guest.outside("sysctl", f"net.ipv4.ipfrag_high_thresh={64 * MIB}")
    assert held_after(500) > 4.5 * MIB


def test_a_flood_of_connections_is_cut_off_at_the_limit(guest, neighbour, world):
    front = guest.gateway[1]
    files, memory = len(os.listdir(front / "fd")), guest.gateway_memory()
    # In batches, since a connection that stays silent for a minute is closed.
    for _ in range(8):
        assert guest.do("hold", 128, ORIGIN, DENIED) == "403=128"
    assert guest.do("hold", 128, ORIGIN, DENIED) == "closed=128"
    assert len(os.listdir(front / "fd")) <= files + 1024
    assert guest.gateway_memory() < memory + 16 * MIB
    assert len(guest.audit(rule="limit", reason="over 1024 open connections")) == 128
    neighbour.curl("--fail", f"http://{ORIGIN}/meanwhile")
    assert world.requests("/meanwhile") and DENIED not in [request["host"] for request in world.requests()]

    guest.do("release")
    wait_until(lambda: len(os.listdir(front / "fd")) <= files, "the connections to be closed")
    assert guest.do("get", 1, ORIGIN, DENIED, "/") == "403=1"


def test_a_flood_of_audit_entries_keeps_16_mib_at_most(guest):
    # The log spells each of these bytes as %FF, so an entry takes over 3 KiB.
    path, entry = "/" + "\xff" * 1000, {"path": "/" + "%ff" * 1000}
    memory = guest.gateway_memory()
    assert guest.do("get", 100, ORIGIN, DENIED, path) == "403=100"
    assert len(guest.audit(**entry)) == 100 and not guest.audit(event="rotated")

    assert guest.do("get", 6000, ORIGIN, DENIED, path) == "403=6000"
    assert guest.audit(event="rotated")
    assert 8 * MIB < sum(file.stat().st_size for file in guest.directory.glob("audit*")) <= 16 * MIB
    assert guest.gateway_memory() < memory + 8 * MIB


def test_a_flood_on_the_console_keeps_1_mib_at_most(guest):
    console = guest.directory / "console.log"

    def size_after(count, word):
        # stty waits until the port has sent everything.
        script = f"{{ printf %{count}s; echo {word}; }} >/dev/console; stty -F /dev/console sane"
        guest.space.sh(guest.name, script)
        wait_until(lambda: word.encode() in console.read_bytes(), "the output to be logged")
        return console.stat().st_size

    before = console.stat().st_size
    assert size_after(100, "under-the-limit") > before + 100

    flood = 5 * MIB // 4
    if IN_LAB:  # where the serial port is too slow for that, so the log is all but filled from outside
        flood = 200
        console.write_bytes(b" " * (MIB - 100))
    assert MIB // 2 <= size_after(flood, "over-the-limit") <= MIB
    assert b"under-the-limit" not in console.read_bytes()
