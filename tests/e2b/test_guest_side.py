"""Commands, terminals, files and ports, through E2B's SDKs."""

import asyncio
import hashlib
import io
import os
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from support.e2b import with_sdk
from support.space import wait_until


def fetch(url, data=None, **headers):
    """The status and the body."""
    request = urllib.request.Request(url, data, {k.replace("_", "-"): v for k, v in headers.items()})
    try:
        with urllib.request.urlopen(request) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as error:
        return error.code, error.read()


@with_sdk
def test_commands(e2b, outside):
    box = e2b.Sandbox.create(envs={"A": "of the sandbox"})
    run = box.commands.run
    assert run('echo "$(whoami) $PWD $A $B $E2B_SANDBOX_ID"', envs={"B": "$x'"}).stdout == (
        f"user /home/user of the sandbox $x' {box.sandbox_id}\n"
    )
    assert run("sudo id -u; pwd", user="root").stdout == "0\n/root\n"
    assert run("(sleep 1; echo late) & echo early").stdout == "early\nlate\n"
    with pytest.raises(e2b.CommandExitException) as failed:
        run("echo bad >&2; exit 3")
    assert (failed.value.exit_code, failed.value.stderr) == (3, "bad\n")
    with pytest.raises(e2b.AuthenticationException, match="invalid username: 'stranger'"):
        run("true", user="stranger")
    with pytest.raises(e2b.InvalidArgumentException, match="/nowhere"):
        run("true", cwd="/nowhere")
    with pytest.raises(e2b.TimeoutException):
        run("sleep 1000", timeout=2)
    wait_until(lambda: not box.commands.list(), "the timeout to end the command")

    cat = run("echo $$ >/tmp/pid; cat", background=True, stdin=True, envs={"C": "d"})
    cat.send_stdin("in")
    (listed,) = box.commands.list()
    assert (listed.pid, listed.envs, listed.args[-1][-3:]) == (cat.pid, {"C": "d"}, "cat")
    cat.close_stdin()
    assert cat.wait().stdout == "in" and box.files.read("/tmp/pid") == f"{cat.pid}\n"
    assert not box.commands.kill(cat.pid)

    sleeper = run("sleep 1000", background=True)
    sleeper.disconnect()
    again = box.commands.connect(sleeper.pid)
    assert again.kill()
    with pytest.raises(e2b.CommandExitException) as killed:
        again.wait()
    assert killed.value.exit_code == -1

    doomed = run("sleep 1000", background=True)
    assert box.kill() and not box.kill() and not box.is_running()
    with pytest.raises(e2b.TimeoutException, match="was killed"):
        doomed.wait()


@with_sdk
def test_a_command_outlives_its_client_however_much_it_prints(e2b, outside):
    box = e2b.Sandbox.create()
    script = "until [ -e /tmp/go ]; do sleep .2; done; head -c 30M /dev/zero; touch /tmp/done"
    box.commands.run(script, background=True, timeout=0).disconnect()
    box.files.write("/tmp/go", "")
    wait_until(lambda: box.files.exists("/tmp/done"), "the command to get rid of its output")


@with_sdk
def test_a_terminal(e2b, outside):
    box = e2b.Sandbox.create()
    terminal = box.pty.create(e2b.PtySize(rows=24, cols=80))
    box.pty.resize(terminal.pid, e2b.PtySize(rows=31, cols=117))
    box.pty.send_stdin(terminal.pid, b"stty size; exit\n")
    shown = []
    assert terminal.wait(on_pty=shown.append).exit_code == 0 and b"31 117" in b"".join(shown)


@with_sdk
def test_files(e2b, outside):
    box = e2b.Sandbox.create()
    files = box.files
    odd = "dir/ü n;a=me.txt"
    written = files.write_files(
        [{"path": odd, "data": "one"}, {"path": "~/empty", "data": ""}], metadata={"k": "v"}
    )
    assert [entry.path for entry in written] == [f"/home/user/{odd}", "/home/user/empty"]
    info = files.get_info(odd)
    assert (info.owner, info.permissions, info.size, info.metadata) == ("user", "-rw-r--r--", 3, {"k": "v"})
    assert files.get_info("dir").owner == "user" and files.read("empty") == ""

    data = os.urandom(3 << 20) + b"\r\n--"
    for options in ({}, {"use_octet_stream": True}, {"gzip": True}):
        files.write("big", io.BytesIO(data), **options)
        assert box.commands.run("md5sum <big").stdout.split()[0] == hashlib.md5(data).hexdigest()
    assert files.read("big", format="bytes") == data

    box.commands.run("chmod 755 empty; ln -s empty link")
    files.write("link", "through")
    assert (files.get_info("empty").mode, files.read("empty")) == (0o755, "through")
    assert files.get_info("link").symlink_target == "/home/user/empty"

    assert files.make_dir("a/b") and not files.make_dir("a/b")
    assert files.rename(odd, "a/c/moved").metadata == {"k": "v"}
    assert [entry.path[10:] for entry in files.list("a", depth=2)] == ["/a/b", "/a/c", "/a/c/moved"]
    files.remove("a")
    files.remove("a")
    with pytest.raises(e2b.FileNotFoundException):
        files.read("a/c/moved")
    for mistake in (files.read, lambda path: files.write(path, "x")):
        with pytest.raises(e2b.InvalidArgumentException, match="is a directory"):
            mistake("dir")
    box.commands.run("mkdir /small && mount -t tmpfs -o size=4k none /small", user="root")
    with pytest.raises(e2b.NotEnoughSpaceException):
        files.write("/small/file", "x" * 9000)


@with_sdk
def test_watches(e2b, outside):
    box = e2b.Sandbox.create()
    box.files.make_dir("seen")
    polled = box.files.watch_dir("seen", recursive=True, include_entry=True)
    box.files.make_dir("seen/below")
    box.files.write("seen/below/file", "x")
    box.pause()
    box.connect()
    events = [(event.name, event.type.value, event.entry.owner) for event in polled.get_new_events()]
    assert events[0][:2] == ("below", "create") and events[-1] == ("below/file", "write", "user")
    assert polled.get_new_events() == []
    polled.stop()

    async def streamed():
        same = await e2b.AsyncSandbox.connect(box.sandbox_id)
        told = asyncio.Queue()
        await same.files.watch_dir("seen/below", on_event=told.put_nowait)
        await same.files.remove("seen/below/file")
        return await asyncio.wait_for(told.get(), 60)

    event = asyncio.run(streamed())
    assert (event.name, event.type.value) == ("file", "remove")


def signed_urls(e2b, outside):
    other, box = e2b.Sandbox.create(), e2b.Sandbox.create()
    other.files.write("file", "the other's")
    assert fetch(box.upload_url("file"), b"sent")[0] == 200
    url = box.download_url("file", use_signature_expiration=600)
    assert fetch(url) == (200, b"sent")
    assert fetch(url.replace("path=file", "path=.bashrc"))[0] == 401
    assert fetch(url + "&username=root")[0] == 401
    assert fetch(url, b"a signature for reading")[0] == 401
    assert fetch(url.partition("&")[0])[0] in (400, 401)
    status, body = fetch(box.download_url("file", use_signature_expiration=-5))
    assert status == 401 and b"signature is already expired" in body
    assert box.files.read("file") == "sent"


def test_signed_urls(sdk, plain_sdk):
    for each in (sdk, plain_sdk):
        each.call(signed_urls)


ECHO = """
import http.server
class Echo(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(str(self.headers).encode())
http.server.HTTPServer(("127.0.0.1", 8000), Echo).serve_forever()
"""


@with_sdk
def test_ports(e2b, outside):
    def serving(**network):
        box = e2b.Sandbox.create(network=network)
        box.files.write("echo.py", ECHO)
        box.commands.run("python echo.py", background=True, timeout=0)
        url = f"https://{box.get_host(8000)}/"
        token = {"e2b_traffic_access_token": box.traffic_access_token or "none"}
        return box, url, wait_until(lambda: (got := fetch(url, **token))[0] == 200 and got[1], "the server")

    public, url, seen = serving(mask_request_host="inner:${PORT}")
    assert b"host: inner:8000\n" in seen.lower() and fetch(url)[0] == 200
    assert b"forged" not in fetch(url, space_environment="forged")[1]
    key = os.environ["E2B_API_KEY"]
    status, seen = fetch(url, space_token=public._envd_access_token, x_api_key=key)
    assert status == 200 and key.encode() not in seen
    status, body = fetch(f"https://{public.get_host(8001)}/")
    assert status == 502 and b"port is not open" in body
    public.pause()
    status, body = fetch(url)
    assert status == 502 and b"was not found" in body and public.get_info().state == "paused"

    private, url, seen = serving(allow_public_traffic=False)
    token = private.traffic_access_token
    assert token.encode() not in seen and fetch(url)[0] == 403
    daemon = f"https://{private.get_host(49983)}/files?path=echo.py"
    assert fetch(daemon, x_access_token=private._envd_access_token)[0] == 200
    for wrong, refusal in (
        (token, 403),
        (public._envd_access_token, 403),
        (os.environ["E2B_API_KEY"], 403),
        ("", 401),
    ):
        assert fetch(daemon, x_access_token=wrong)[0] == refusal


@pytest.mark.parametrize("way", ["sdk", "plain_sdk"])
def test_javascript(request, way):
    assert request.getfixturevalue(way).node(Path(__file__).with_name("program.mjs")) == "done\n"
