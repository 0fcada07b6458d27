"""What the gateway's front refuses, and what it tells the guest."""

import resource
import socket
import ssl

import pytest

from support.certificates import Authority
from support.conversation import Http1, request
from support.front import API, DENIED, KEY, OPAQUE_PORT, OPEN, POLICY, RAW, front_of, status_of
from support.space import wait_until

REFUSED = {
    "denied SNI": (DENIED, request(DENIED), 403, DENIED),
    "denied Host under an allowed SNI": (OPEN, request(DENIED), 403, DENIED),
    "allowed Host under another SNI": (OPEN, request(API), 403, API),
    "allowed Host under a denied SNI": (DENIED, request(OPEN), 403, OPEN),
    "denied Host in the clear": (None, request(DENIED), 403, DENIED),
    "absolute target": (OPEN, request(OPEN, f"https://{DENIED}/"), 403, DENIED),
    "absolute target in the clear": (None, request(OPEN, f"http://{DENIED}/"), 403, DENIED),
    "CONNECT": (OPEN, request(OPEN, f"{DENIED}:443", method="CONNECT"), 403, "CONNECT"),
    "CONNECT in the clear": (None, request(OPEN, f"{OPEN}:80", method="CONNECT"), 403, "CONNECT"),
    "two hosts": (OPEN, request(OPEN, "/", f"Host: {DENIED}"), 400, "more than one Host"),
    "two framings": (
        OPEN,
        request(OPEN, "/", "Content-Length: 0", "Transfer-Encoding: chunked"),
        400,
        "framing",
    ),
    "long head": (OPEN, request(OPEN, "/", "A: " + "a" * 70000), 431, "64 KiB"),
    "dot segment": (API, request(API, "/v1/%2e%2e/admin"), 403, "dot segment"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_refusal_says_why_and_reaches_no_origin(stage, case):
    sni, text, status, cause = REFUSED[case]
    guest = stage.guest(sni)
    guest.send(text)
    head, body = guest.message()
    assert (head.status, head.get("x-space-gateway")) == (status, "refused")
    assert cause in body.decode()
    assert not stage.was_dialled()


@pytest.mark.parametrize("sni", [OPEN, None])
def test_each_request_of_a_connection_is_checked(stage, sni):
    guest = stage.guest(sni)
    guest.send(request(OPEN, "/first") + request(DENIED, "/second") + request(OPEN, "/third"))
    origin = stage.origin(tls=bool(sni))
    for target in ("/first", "/third"):
        assert origin.head().line == f"GET {target} HTTP/1.1"
        origin.respond()
    assert [guest.message()[0].status for _ in range(3)] == [200, 403, 200]


@pytest.mark.parametrize(("sni", "host"), [(OPEN, DENIED), (DENIED, DENIED), (DENIED, OPEN), (API, OPEN)])
def test_a_resumed_session_is_checked_like_a_new_one(stage, sni, host):
    context = stage.client_context()
    context.check_hostname = False

    def connect(name, session=None):
        return context.wrap_socket(stage.dial(443), server_hostname=name, session=session)

    with connect(OPEN) as first:
        guest = Http1(first)
        guest.send(request(DENIED))
        guest.message()  # the ticket came before it
        session = first.session
    with connect(sni, session) as second:
        assert second.session_reused or sni != OPEN
        guest = Http1(second)
        guest.send(request(host))
        assert guest.message()[0].status == 403
    assert not stage.was_dialled()


def test_http2_names_must_agree_too(stage):
    guest = stage.guest(OPEN, http2=True)
    streams = [guest.request(DENIED), guest.request(OPEN, "/", ("host", DENIED))]
    connect = guest.state.get_next_available_stream_id()
    guest.do("send_headers", connect, [(":method", "CONNECT"), (":authority", f"{DENIED}:443")])
    assert [guest.message(stream)[0][":status"] for stream in [*streams, connect]] == ["403"] * 3
    assert not stage.was_dialled()


def test_only_routing_and_hop_headers_are_taken_from_a_request(stage):
    guest = stage.guest(OPEN)
    target = "/a/../b//%2F;x?q=%zz&r=\xe9"
    kept = ["Fastly-Key: mine", "x-MiXed: Case", "Content-Length: 4"]
    dropped = [f"Fastly-Host: {DENIED}", f"X-Forwarded-Host: {DENIED}", "Connection: Upgrade", "Upgrade: h2c"]
    guest.send(request(OPEN, target, *dropped, *kept, method="PATCH").encode("latin-1") + b"\0\r\n\xff")
    head, body = stage.origin().message()
    assert (head.line, body) == (f"PATCH {target} HTTP/1.1", b"\0\r\n\xff")
    assert [": ".join(field) for field in head.fields] == [f"Host: {OPEN}", *kept]


def test_an_upgrade_that_the_origin_declines_opens_no_tunnel(stage):
    guest = stage.guest(OPEN)
    upgrade = ("Connection: Upgrade", "Upgrade: websocket")
    guest.send(request(OPEN, "/", *upgrade) + request(DENIED, "/hidden"))
    origin = stage.origin()
    origin.head()
    origin.respond()
    assert [guest.message()[0].status for _ in range(2)] == [200, 403]
    guest.send(request(OPEN, "/next", *upgrade))
    assert origin.head().line == "GET /next HTTP/1.1"


@pytest.mark.parametrize("fault", ["hostname mismatch", "has expired", "unable to get local issuer"])
def test_an_origin_that_cannot_be_verified_gets_no_request(stage, world, tmp_path, fault):
    certificate = {
        "hostname mismatch": lambda: world.authority.issue(OPEN),
        "has expired": lambda: world.authority.issue(API, days=-1),
        "unable to get local issuer": lambda: Authority(tmp_path, "stranger").issue(API),
    }[fault]()
    guest = stage.guest(API)
    guest.send(request(API, "/v1"))
    with pytest.raises((ssl.SSLError, ConnectionError)):
        stage.origin(certificate=certificate)
    head, body = guest.message()
    assert head.status == 502
    assert fault in body.decode()


@pytest.mark.parametrize(
    "sni, method, target, expected",
    [
        (API, "GET", "/v1/x?y", f"Bearer {KEY}"),
        (API, "GET", f"https://{API}/v1", f"Bearer {KEY}"),
        (API, "GET", "/v10", "own"),
        (API, "DELETE", "/v1/x", "own"),
        (None, "GET", "/v1/x", "own"),
    ],
)
def test_only_a_request_inside_the_rule_gets_the_key(stage, sni, method, target, expected):
    stage.guest(sni).send(request(API, target, "Authorization: own", method=method))
    assert stage.origin(tls=bool(sni)).head().get("authorization") == expected


def test_a_name_rule_admits_no_opaque_bytes(stage):
    guest = stage.dial(443)
    guest.sendall(b"SSH-2.0-OpenSSH\r\n")
    with pytest.raises(ConnectionResetError):
        guest.recv(1)
    assert not stage.was_dialled()


def test_a_new_policy_cuts_what_it_refuses_and_nothing_else(stage, gateway):
    ends = {}
    for name in (OPEN, API):
        guest = stage.guest(name)
        guest.send(request(name))
        origin = stage.origin()
        origin.head()
        origin.send("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        assert guest.head().status == 200
        ends[name] = guest, origin
    idle = stage.guest(OPEN)
    opaque = stage.dial(OPAQUE_PORT)
    stage.accept(OPAQUE_PORT).sendall(b"!")
    assert opaque.recv(1) == b"!"

    gateway.set_policy({**POLICY, "deny": [OPEN, RAW]})
    try:
        with pytest.raises(EOFError):
            ends[OPEN][0].chunk()
        with pytest.raises(ConnectionResetError):
            opaque.recv(1)
        idle.send(request(OPEN))
        assert idle.head().status == 403
        ends[API][1].send_chunk(b"goes on")
        assert ends[API][0].chunk() == b"goes on"
    finally:
        gateway.set_policy(POLICY)


def test_a_request_is_audited_without_its_query(stage, gateway):
    guest = stage.guest(API)
    guest.send(request(API, "/v1/audited?token=private", "Content-Length: 3", method="POST") + "abc")
    origin = stage.origin()
    origin.message()
    origin.respond(b"12345")
    guest.message()
    (entry,) = wait_until(lambda: gateway.audit(path="/v1/audited"), "the audit entry")
    wanted = {"decision": "allow", "host": API, "method": "POST", "status": 200, "credential": "front-key"}
    assert {**wanted, "bytes_sent": 3, "bytes_received": 5}.items() <= entry.items()


def test_a_refused_connection_is_audited_even_without_a_request(stage, gateway):
    stage.guest("silent.example.test").close()
    (entry,) = wait_until(lambda: gateway.audit(host="silent.example.test"), "the audit entry")
    assert (entry["decision"], entry["protocol"]) == ("deny", "tls")


def test_an_http2_body_longer_than_its_length_smuggles_nothing(stage):
    guest = stage.guest(OPEN, http2=True)
    stream = guest.request(OPEN, "/", ("content-length", "1"), method="POST", end=False)
    origin = stage.origin()
    assert origin.head().get("content-length") == "1"
    guest.do("send_data", stream, b"x" + request(DENIED).encode(), end_stream=True)
    assert guest.expect("StreamReset", stream).error_code == 1
    assert origin.read() == b""


def test_requests_past_the_limit_are_told_so(stage):
    for _ in range(8):
        guest = stage.guest(OPEN, http2=True)
        assert guest.expect("RemoteSettingsChanged").changed_settings[3].new_value == 128
        for _ in range(128):
            guest.request(OPEN)
        guest.do("ping", b"all read")
        guest.expect("PingAckReceived")
    extra = stage.guest(OPEN)
    extra.send(request(OPEN))
    head, body = extra.message()
    assert (head.status, b"1024 requests" in body) == (503, True)
    stage.accept(443)  # they all wait for one handshake


@pytest.mark.slow
def test_no_handshake_or_head_is_awaited_for_ever(stage):
    silent, half_hello, half_head, waiting = (
        stage.dial(443),
        stage.dial(443),
        stage.guest(OPEN),
        stage.guest(OPEN),
    )
    half_hello.sendall(b"\x16\x03\x01")
    half_head.send("GET / HTTP/1.1\r\n")
    waiting.send(request(OPEN))
    for connection in (silent, half_hello, half_head.socket, waiting.socket):
        connection.settimeout(300)
    assert b"no answer from the origin within 60 s" in waiting.message()[1]
    assert half_head.read() == b""
    for connection in (silent, half_hello):
        with pytest.raises(ConnectionResetError):
            connection.recv(1)


def test_connections_past_the_limit_are_closed_and_the_rest_served(stage, gateway, many_files):
    held = [stage.dial(80) for _ in range(1025)]
    assert held[-1].recv(1) == b""
    assert wait_until(
        lambda: gateway.audit(rule="limit", reason="over 1024 open connections"), "the audit entry"
    )
    guest = Http1(held[0])
    guest.send(request(DENIED))
    assert guest.head().status == 403
    guest.close()
    for connection in held[1:1000]:  # so that the next test finds room
        connection.shutdown(socket.SHUT_WR)
        with pytest.raises(ConnectionResetError):
            connection.recv(1)


@pytest.fixture
def many_files():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (before[1], before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, before)


def test_the_running_front_is_confined(gateway):
    process = front_of(gateway)
    status = status_of(process)
    assert "0" not in status["Uid"] + status["Gid"] + status["Groups"]
    assert {int(status[name][0], 16) for name in status if name.startswith("Cap")} == {0}
    assert (status["Seccomp"], status["NoNewPrivs"], status["Threads"]) == (["2"], ["1"], ["1"])
    assert list((process / "root").iterdir()) == []
    gateway.space.tool("test", process / "ns/net", "-ef", gateway.descriptor["net"]["netns"])
    assert (process / "mem").stat().st_uid == 0, "an undumpable process's files belong to root"
