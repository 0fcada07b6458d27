"""Guests' ports through the server."""

import asyncio
import http.client
import random
from pathlib import Path

import pytest
import websockets

from support.api import DOMAIN, Api
from support.space import wait_until


@pytest.fixture(scope="module")
def web(server, guest):
    """`web("/path", token=...)` asks the guest's web server by its host name."""
    guest.detach(["perl", "-e", (Path(__file__).parent / "programs/web_server.pl").read_text()])

    def ask(path, headers=None, status=200, port=8000, body=None, token=None):
        own = {"Host": f"{port}-{guest.id}.{DOMAIN}", **({"Space-Token": token} if token else {})}
        return Api(server).open("POST" if body else "GET", path, body, status, {**own, **(headers or {})})

    wait_until(lambda: ask("/", token=guest.token, status=None).status == 200, "the web server")
    return ask


def test_a_port_is_private_until_it_is_made_public(server, api, guest, web):
    port = "/v1/sandboxes/shared/ports/8000"
    assert b"is missing" in web("/", status=401).read()
    assert b"management token" in web("/", token=api.token, status=403).read()
    opened = api("PUT", port, {"public": True})
    assert opened["url"] == f"http://8000-{guest.id}.{DOMAIN}" and opened == api("GET", port)
    assert web("/v1/sandboxes").read().startswith(b"GET /v1/sandboxes HTTP/1.1")
    web("/", port=8001, status=401)
    Api(server, base=guest.base).refusal(401, "GET", "/commands")
    api("PUT", port, {"public": False})
    web("/", status=401)


def test_the_guest_gets_the_request_without_any_token(server, guest, web):
    body = random.Random(3).randbytes(500_000)
    token = guest.token
    headers = {"Cookie": f"a=1; space_token={token}; b=2", "Authorization": f"Bearer {token}"}
    head, _, echoed = (
        web(f"/x?a=%20&space_token={token}&b", headers, body=body, token=token).read().partition(b"\r\n\r\n")
    )
    assert echoed == body and b"sat_" not in head
    assert head.startswith(b"POST /x?a=%20&b HTTP/1.1") and b"Cookie: a=1; b=2" in head
    assert (
        b"Authorization: Bearer its-own" in web("/", {"Authorization": "Bearer its-own"}, token=token).read()
    )

    by_headers = {"Space-Sandbox": "shared", "Space-Port": "8000"}
    with Api(server, token).open("GET", "/y", headers=by_headers) as response:
        assert response.getheader("Content-Security-Policy") == "sandbox"
        assert b"sat_" not in (seen := response.read()) and seen.startswith(b"GET /y")
    assert b"8001" in web("/", port=8001, token=token, status=502).read()


def test_a_browser_trades_the_token_for_a_cookie_that_other_guests_cannot_use(guest, web):
    web("/?space_token=sat_wrong", status=401)
    sent_on = web(f"/page?space_token={guest.token}&a=1", status=303)
    assert sent_on.getheader("Location") == f"//8000-{guest.id}.{DOMAIN}/page?a=1"
    assert "HttpOnly" in sent_on.getheader("Set-Cookie")
    cookie = {"Cookie": sent_on.getheader("Set-Cookie").split(";")[0]}
    page = web("/page", {**cookie, "Origin": f"http://8000-{guest.id}.{DOMAIN}"})
    assert page.headers.get_all("Set-Cookie") == ["own=1"]
    web("/page", {**cookie, "Origin": f"http://8000-{'0' * 16}.{DOMAIN}"}, status=401)
    web("/page", {**cookie, "Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "script"}, status=401)


def test_a_websocket_wakes_the_sandbox_and_a_cut_answer_is_not_whole(server, api, guest, web):
    async def talk():
        url = f"ws://8000-{guest.id}.{DOMAIN}/ws?space_token={guest.token}"
        async with websockets.connect(url, sock=server.connect(), open_timeout=None) as socket:
            for text in ("one", "two"):
                await socket.send(text)
                assert await socket.recv() == text

    endless = web("/endless", token=guest.token)
    assert endless.read(6) == b"first\n"
    api("POST", "/v1/sandboxes/shared/suspend")
    with pytest.raises(http.client.IncompleteRead):
        endless.read()
    asyncio.run(talk())


def test_a_client_that_still_writes_gets_the_guests_last_bytes(server, guest, web):
    with server.connect() as connection:
        head = f"GET /flood HTTP/1.1\r\nHost: 8000-{guest.id}.{DOMAIN}\r\nSpace-Token: {guest.token}\r\n"
        connection.sendall(f"{head}Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n".encode())
        received = connection.recv(1)
        wait_until(
            lambda: ":1F40 " in (table := guest.sh("cat /proc/net/tcp")) and " 01 " not in table, "its close"
        )
        connection.sendall(b"ping")
        received += connection.makefile("rb").read()
    assert received.partition(b"\r\n\r\n")[2] == b"x" * 500_000
