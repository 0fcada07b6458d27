"""Commands through the API, and what becomes of them when the server is killed."""

import contextlib
import http.client
import json
import random

import pytest

from support.api import Server, Tenant, next_line, output_in
from support.commands import IN_LAB, MIB, finish, numbered, read_exactly, running
from support.space import wait_until


def start(guest, script, **request):
    """The process's id, and the rest of the answer."""
    response = guest.open("POST", "/commands", {"command": script, **request})
    return next_line(response)["process"], response


def rest_of(response):
    with response:
        return [json.loads(line) for line in response]


def test_exec_gives_text_and_takes_input(guest):
    request = {"command": ["sh", "-c", 'cat; echo "$A $PWD" >&2; id -un; exit 3'], "input": "é\n"}
    result = guest("POST", "/exec", {**request, "env": {"A": "$b"}, "workdir": "/tmp", "user": "nobody"})
    assert (result["exit_code"], result["stdout"], result["stderr"]) == (3, "é\nnobody\n", "$b /tmp\n")
    long = guest("POST", "/exec", {"command": f"head -c {MIB + 1} /dev/zero", "input": "unread" * 200_000})
    assert long["truncated"] and len(long["stdout"]) == MIB and not result["truncated"]
    assert guest("POST", "/exec", {"command": "sleep 999", "timeout": "200ms"})["reason"] == "timeout"
    (result,) = guest("POST", "/commands", {"command": ["no-such"]})
    assert result["exit_code"] == 127 and "no such command" in result["explanation"]


def test_input_comes_in_several_requests_and_output_is_exact(guest):
    data = random.Random(1).randbytes(300_000)
    process, response = start(guest, "cat; printf '\\376' >&2", stdin=True)
    guest("POST", f"/commands/{process}/input", data[:1000], status=204)
    guest("POST", f"/commands/{process}/input?end=true", data[1000:], status=204)
    lines = rest_of(response)
    assert (output_in(lines), output_in(lines, "stderr"), lines[-1]["exit_code"]) == (data, b"\xfe", 0)
    assert "takes no more input" in guest.refusal(409, "POST", f"/commands/{process}/input", b"x")


def test_a_terminal_is_resized_and_a_command_signalled(guest):
    process, response = start(guest, "stty size; read x; stty size; exec sleep 999", terminal={"rows": 5})
    lines = []

    def await_output(text):
        while text not in output_in(lines):
            lines.append(next_line(response))

    await_output(b"5 80")
    guest("POST", f"/commands/{process}/resize", {"rows": 7, "columns": 99}, status=204)
    guest("POST", f"/commands/{process}/input", b"\r", status=204)
    await_output(b"7 99")
    assert {each["id"]: each["state"] for each in guest("GET", "/commands")["commands"]}[process] == "running"
    guest("POST", f"/commands/{process}/signal", {"signal": "usr1"}, status=204)
    assert rest_of(response)[-1]["signal"] == "USR1"


def test_output_is_read_again_from_an_offset(guest):
    process = guest.detach("echo abcdef; echo ghi >&2")
    assert output_in(guest("GET", f"/commands/{process}/output")) == b"abcdef\n"
    lines = guest("GET", f"/commands/{process}/output?stdout_offset=4&stderr_offset=4")
    assert (lines[1]["offset"], output_in(lines), output_in(lines, "stderr")) == (4, b"ef\n", b"")
    assert "beyond" in guest.refusal(400, "GET", f"/commands/{process}/output?stdout_offset=99")
    assert "has no terminal" in guest.refusal(409, "POST", f"/commands/{process}/resize", {})


def test_a_result_that_may_not_have_arrived_is_kept(guest):
    process = guest("POST", "/commands", {"command": "exit 5"})[0]["process"]
    for _ in range(18):
        guest("POST", "/exec", {"command": ["true"]})
    assert guest("GET", f"/commands/{process}/output")[-1]["exit_code"] == 5


def test_a_peer_has_only_a_few_large_requests_at_once(guest):
    large = {"command": "cat", "stdin": True, "env": {"A": "x" * 70_000}}
    started = [start(guest, "cat", stdin=True, env=large["env"]) for _ in range(8)]
    assert "too many large" in guest.refusal(429, "POST", "/commands", large)
    for process, response in started:
        guest("POST", f"/commands/{process}/input?end=true", status=204)
        assert rest_of(response)[-1]["exit_code"] == 0


@pytest.mark.parametrize(
    ("status", "path", "body", "words"),
    [
        (400, "/exec", {}, "command: is required"),
        (400, "/exec", {"command": ["a", 1]}, "command[1]"),
        (400, "/exec", {"command": "a\0"}, "NUL"),
        (400, "/exec", {"command": "a", "env": {"A=": ""}}, "'='"),
        (400, "/commands", {"command": "a", "terminal": {"rows": 0}}, "rows"),
        (400, "/commands/1/signal", {"signal": "LOUD"}, "no such signal"),
        (404, "/commands/99999/signal", {}, "no such process"),
        (404, "/commands/99999/input", b"x", "no such process"),
    ],
)
def test_bad_input_is_named(guest, status, path, body, words):
    assert words in guest.refusal(status, "POST", path, body)


def test_a_stream_outlives_a_suspend_and_its_token_but_not_a_rollback(api, guest):
    api("PUT", "/v1/sandboxes/shared/checkpoints/before")
    brief = api.attach("shared", ttl=30 if IN_LAB else 3)
    process, response = start(brief, "cat", stdin=True)
    api("POST", "/v1/sandboxes/shared/suspend")
    wait_until(lambda: "expired" in str(brief("GET", "/commands", status=None)), "the token to expire")
    guest("POST", f"/commands/{process}/input", b"awake", status=204)
    assert output_in([next_line(response)]) == b"awake"
    api("POST", "/v1/sandboxes/shared/rollback", {"tag": "before"})
    assert "rolled back" in rest_of(response)[-1]["error"]["cause"]


def test_clients_get_each_byte_once_however_often_the_server_is_killed(world, module_space):
    expected = numbered(100_000 if IN_LAB else 1_500_000)
    script = f"seq {expected.count(10)}"
    with Server(world.tools(module_space), world.host) as server, contextlib.ExitStack() as stack:
        api = Tenant(server)
        stack.callback(api.remove)
        pid = api.create(name="dev")["vm"]["pid"]
        guest = api.attach("dev")
        remote = server.space.using(SPACE_URL=server.url, SPACE_TOKEN=api.token)
        client = stack.enter_context(running(remote, "exec", "dev", "--", "sh", "-c", script))
        process, response = start(guest, script)
        by_client = by_api = b""
        for kills in range(1, 4):
            by_client += read_exactly(client.stdout, len(expected) // 5)
            while len(by_api) < kills * len(expected) // 20:
                by_api += output_in([next_line(response)])
            server.kill()
            with response, contextlib.suppress(http.client.IncompleteRead, ValueError, ConnectionError):
                while True:
                    by_api += output_in([next_line(response)])
            server.start()
            response = guest.open("GET", f"/commands/{process}/output?stdout_offset={len(by_api)}")
        lines = rest_of(response)
        code, rest, _ = finish(client)
        assert by_api + output_in(lines) == expected and lines[-1]["exit_code"] == 0
        assert by_client + rest == expected and code == 0
        assert api("GET", "/v1/sandboxes/dev")["vm"]["pid"] == pid


def test_a_create_is_finished_although_the_server_is_killed(world, module_space):
    with Server(world.tools(module_space), world.host) as server, contextlib.ExitStack() as stack:
        api = Tenant(server)
        stack.callback(api.remove)
        head = f"POST /v1/sandboxes HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {api.token}\r\n"
        stack.enter_context(server.connect()).sendall(f"{head}Idempotency-Key: k\r\n\r\n".encode())
        wait_until(lambda: any(server.space.root.glob(f"names/*.{api.name}")), "the create to begin")
        server.kill()
        server.start()
        made = api("POST", "/v1/sandboxes", status=201, headers={"Idempotency-Key": "k"})
        assert [each["id"] for each in api("GET", "/v1/sandboxes")["sandboxes"]] == [made["id"]]
        assert api.attach(made["name"]).sh("echo whole") == "whole"
