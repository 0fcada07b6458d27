"""What the server does with a request before any sandbox is involved."""

import contextlib
import json
import re
import resource
import subprocess
from pathlib import Path

import pytest

from support.api import Api, Server
from support.commands import MIB, read_line
from support.space import REPO, wait_until

SANDBOXES = "/v1/sandboxes"


def exchange(server, request):
    with server.connect() as connection:
        connection.sendall(request)
        head, _, body = connection.makefile("rb").read().partition(b"\r\n\r\n")
    return int(head.split()[1]), body


@pytest.mark.parametrize(
    ("status", "method", "path", "body", "words"),
    [
        (400, "POST", SANDBOXES, b"{", "the body"),
        (400, "POST", SANDBOXES, b"[]", "expected an object"),
        (400, "POST", SANDBOXES, b"\xff\xfe{\0}\0", "UTF-16"),
        (400, "POST", SANDBOXES, {"memroy": "1G"}, "memroy"),
        (400, "POST", SANDBOXES, {"memory": "lots"}, "the spec: memory"),
        (400, "POST", SANDBOXES, {"name": "../x"}, "not a valid sandbox name"),
        (400, "POST", SANDBOXES, {"owner": 1}, "a process of the server's host"),
        (400, "POST", SANDBOXES, {"secret_values": {"A=B": "x"}}, "no variable's name"),
        (404, "POST", SANDBOXES, {"template": "nothing"}, "no such template"),
        (400, "GET", f"{SANDBOXES}?limit=0", None, "limit"),
        (400, "GET", f"{SANDBOXES}?limit=1&limit=2", None, "more than once"),
        (400, "GET", f"{SANDBOXES}?lable=a", None, "unknown parameter 'lable'"),
        (400, "GET", f"{SANDBOXES}?state=happy", None, "happy"),
        (400, "GET", f"{SANDBOXES}/%zz", None, "hexadecimal"),
        (400, "GET", f"{SANDBOXES}/a%00", None, "NUL"),
        (400, "DELETE", f"{SANDBOXES}/%5B%5D", None, "brackets"),
        (400, "DELETE", f"{SANDBOXES}/--help", None, "begins with '-'"),
        (400, "DELETE", f"{SANDBOXES}/%24(reboot)", None, "not a valid sandbox name"),
        (404, "GET", f"{SANDBOXES}/nobody", None, "no such sandbox"),
        (400, "PUT", f"{SANDBOXES}/dev/policy", b"\r\n", "is empty"),
        (404, "GET", "/v2", None, "no such route"),
        (405, "PATCH", SANDBOXES, None, "POST or GET"),
        (404, "POST", "/v1/verbs/gc", {}, "no such verb"),
        (400, "POST", "/v1/verbs/create", {"input": {}, "spec": "/etc/passwd"}, "spec"),
    ],
)
def test_bad_input_is_named(api, status, method, path, body, words):
    assert words in api.refusal(status, method, path, body)


def test_json_as_an_editor_saves_it_is_read(api):
    body = b'\xef\xbb\xbf\r\n{\r\n "template": "nothing"\r\n}\r\n\r\n'
    assert "nothing" in api.refusal(404, "POST", SANDBOXES, body)


@pytest.mark.parametrize(
    ("token", "words"),
    [(None, "is missing"), ("e2b_" + "0" * 40, "not one of"), ("sat_a_b_0_c", "not one of")],
)
def test_a_stranger_is_refused(server, api, token, words):
    assert api("GET", SANDBOXES) == {"sandboxes": [], "next": None}
    assert words in Api(server, token).refusal(401, "GET", SANDBOXES)


@pytest.mark.parametrize(
    ("status", "request_bytes"),
    [
        (400, b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03\r\n\r\n"),
        (400, b"GET /v1/tenant HTTP/1.1\r\n\r\n"),
        (
            400,
            b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
        ),
        (431, b"GET / HTTP/1.1\r\nHost: a\r\nX: " + b"x" * 70000 + b"\r\n\r\n"),
        (413, b"POST /v1/sandboxes HTTP/1.1\r\nHost: a\r\nContent-Length: 99999999999\r\n\r\n"),
        (401, b"POST /v1/sandboxes HTTP/1.1\r\nHost: a\r\nContent-Length: 999999\r\n\r\n" + b" " * 70000),
    ],
    ids=["TLS", "no host", "two lengths", "long head", "long body", "a stranger's long body"],
)
def test_what_is_not_acceptable_http_is_refused_at_once(server, status, request_bytes):
    answered, body = exchange(server, request_bytes)
    assert answered == json.loads(body)["error"]["status"] == status


def test_a_body_without_a_length_has_the_same_limit(api):
    assert "larger than 4M" in api.refusal(413, "POST", SANDBOXES, iter([b" " * MIB] * 5))


def test_slow_clients_hold_up_no_other_and_are_sent_away(server, api):
    with contextlib.ExitStack() as stack:
        slow = [stack.enter_context(server.connect()) for _ in range(100)]
        for connection in slow:
            connection.sendall(b"GET /v1/tenant HTTP/1.1\r\nHo")
        assert api("GET", "/v1/tenant")["tenant"] == api.name
        assert all(connection.recv(12) == b"HTTP/1.1 408" for connection in slow)


def test_one_peer_cannot_have_all_connections(world, module_space):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with Server(world.tools(module_space), world.host) as server, contextlib.ExitStack() as stack:
        for _ in range(1280):
            stack.enter_context(server.connect())
        assert b"too many connections" in exchange(server, b"")[1]
        server.network = None
        assert Api(server)("GET", "/v1/tenant") == {"admin": True}


def test_the_file_describes_each_route_but_the_command_lines_own(api):
    text = Api(api.server)("GET", "/v1/openapi.yaml").decode()
    described = re.findall(r"^  (/\S+):\n((?:    .*\n)+)", text, re.M)
    assert len(described) > 30
    for path, body in described:
        with api.open("PATCH", re.sub(r"\{\w+\}", "x", path), status=405) as response:
            methods = {method.upper() for method in re.findall(r"^    (get|put|post|delete):", body, re.M)}
            assert set(response.getheader("Allow").split(", ")) == methods, path


def test_the_front_has_no_privilege_files_or_network(server, api):
    api("GET", "/v1/tenant")
    front = Path("/proc", str(server.children()[0]))
    status = dict(line.split(":\t", 1) for line in (front / "status").read_text().splitlines())
    assert "0" not in status["Uid"].split()
    assert (int(status["CapPrm"], 16), status["NoNewPrivs"], status["Seccomp"]) == (0, "1", "2")
    assert list((front / "root").iterdir()) == [] and (front / "environ").read_bytes() == b""
    assert re.findall(r"(\w+):", (front / "net/dev").read_text()) == ["lo"]
    wait_until(lambda: len(server.children()) == 1, "every conversation to end")


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        (["--listen", "0.0.0.0:0"], 2, "needs TLS"),
        (["--listen", "8080"], 2, "expected HOST:PORT"),
        (["--listen", "127.0.0.1:PORT"], 4, "in use"),
        (["--listen", "unix:SOCKET", "--group", "root"], 4, "another server"),
        (["--listen", "unix:LOG", "--group", "root"], 4, "is not a socket"),
        (["--listen", "unix:LOG.sock", "--group", "no-such"], 2, "no group"),
        (["--listen", "127.0.0.1:0", "--tls-key", "LOG"], 2, "together"),
        (["--listen", "127.0.0.1:0", "--tls-cert", "LOG", "--tls-key", "LOG"], 2, "no certificate"),
        (["--listen", "127.0.0.1:0", "--domain", "a b"], 2, "--domain"),
    ],
)
def test_it_does_not_start_in_a_way_that_is_wrong(server, options, code, words):
    ours = {"PORT": server.port, "SOCKET": server.socket, "LOG": server.log}
    typed = [re.sub("|".join(ours), lambda found: str(ours[found[0]]), option) for option in options]
    result = server.space("serve", *typed, code=code)
    assert words in result.err and result.out == ""


def test_systemd_starts_it_at_the_first_connection(space, tmp_path):
    for unit in ("space.socket", "space.service"):
        (tmp_path / unit).write_text((REPO / "packaging" / unit).read_text().replace("=space-api", "=true"))
    if space.shell("command -v systemd-socket-activate", code=None).returncode:
        pytest.skip("systemd is not installed")
    assert space.tool("systemd-analyze", "verify", "--man=no", tmp_path / "space.socket").err == ""
    path = tmp_path / "socket"
    activate = ("systemd-socket-activate", "-l", path, "-E", "SPACE_ROOT", "-E", "PATH", "space-api")
    with space.popen(*activate, bufsize=0, stdout=subprocess.DEVNULL) as server:
        try:
            assert "Listening" in read_line(server.stderr)
            assert space.using(SPACE_URL=f"unix:{path}")("ls").out.startswith("NAME")
        finally:
            server.kill()
