"""Commands in a running sandbox: their input, output, surroundings and end."""

import hashlib
import json
import os
import random
import signal
import subprocess
import threading

import pytest

from support.commands import IN_LAB, MIB, OVERFLOW, detach, finish, numbered, processes, read_line, running
from support.space import BUILD, TIMEOUT, wait_until

pytestmark = pytest.mark.everyday


def test_streams_are_apart_and_exact_and_the_code_is_the_commands(space, shared):
    script = r"printf '\0\377\r\n%s' " '"$0"' r"; printf '\376e' >&2; exit 42"
    result = space("exec", shared, "--", "sh", "-c", script, b"\xfe [a,b]", code=42)
    assert (result.stdout, result.stderr) == (b"\0\xff\r\n\xfe [a,b]", b"\xfee")


def test_a_background_child_does_not_hold_the_command_and_lives_on(space, shared):
    assert space.sh(shared, "sleep 3000 & echo hi") == "hi"
    (lingering,) = (key for key, p in processes(space, shared).items() if p["state"] == "lingering")
    assert space.sh(shared, "pgrep -cxf 'sleep 3000'") == "1"
    space("kill", shared, lingering)
    wait_until(lambda: lingering not in processes(space, shared), "the sleep to end")


def test_stdin_is_not_read_without_i(space, shared):
    loop = f'while read n; do space exec {shared} -- sh -c "cat; echo $n"; done'
    assert space.shell(loop, input="1\n2\n3\n").out == "1\n2\n3\n"


@pytest.mark.parametrize("mebibytes", [4 if IN_LAB else 24, pytest.param(1024, marks=pytest.mark.slow)])
def test_random_bytes_pass_through_cat_in_constant_memory(space, shared, mebibytes):
    sent = hashlib.sha256()
    # Less than the data, outside the lab, so a client that kept it all would fail.
    limited = space.using(["prlimit", f"--data={16 * MIB}"])
    with running(limited, "exec", shared, "-i", "--", "cat", stdin=subprocess.PIPE) as client:

        def feed():
            with open(client.stdin.fileno(), "wb", closefd=False) as pipe:
                for seed in range(mebibytes):
                    block = random.Random(seed).randbytes(MIB)
                    sent.update(block)
                    pipe.write(block)
            client.stdin.close()

        feeder = threading.Thread(target=feed)
        feeder.start()
        received = hashlib.file_digest(client.stdout, "sha256")
        feeder.join()
        assert client.wait(TIMEOUT) == 0
    assert received.digest() == sent.digest()


def test_a_command_that_reads_no_input_ends_all_the_same(space, shared):
    assert space.shell(f"yes | space exec {shared} -i -- head -n 1").out == "y\n"


def test_a_slow_reader_holds_the_command_back_and_loses_nothing(space, shared):
    with running(space, "exec", shared, "--", "head", "-c", OVERFLOW, "/dev/zero") as client:
        wait_until(
            lambda: any(p["state"] == "blocked" for p in processes(space, shared).values()),
            "the spool to fill",
        )
        assert finish(client) == (0, bytes(OVERFLOW), "")


def test_a_closed_pipe_ends_the_command_quietly(space, shared):
    result = space.tool("bash", "-c", f'space exec {shared} -- yes | head -1; echo "${{PIPESTATUS[0]}}"')
    assert (result.out, result.err) == ("y\n141\n", "")
    space("exec", shared, "--", "pgrep", "-x", "yes", code=1)


@pytest.mark.parametrize(
    ("arguments", "code", "reason", "words"),
    [
        (["--", "sh", "-c", "kill -9 $$"], 137, "signal", "killed by SIGKILL"),
        (["--timeout", "200ms", "--", "sleep", "3000"], 124, "timeout", "timed out"),
        (["--", "no-such-command"], 127, "not_found", "no-such-command: no such command"),
        (["--", "/etc/passwd"], 126, "cannot_run", "Permission denied"),
        (["-d", "--", "no-such-command"], 127, "not_found", "no such command"),
        (["-w", "/nowhere", "--", "true"], 126, "cannot_run", "/nowhere"),
        (["-u", "nemo", "--", "true"], 126, "cannot_run", "nemo: no such user"),
    ],
)
def test_each_ending_has_its_code_and_reason(space, shared, tmp_path, arguments, code, reason, words):
    result = space("exec", shared, "--result", tmp_path / "result", *arguments, code=code)
    assert (result.out, result.err.count("\n")) == ("", 1)
    assert words in result.err
    assert json.loads((tmp_path / "result").read_text())["reason"] == reason


def test_a_timeout_kills_the_whole_group_even_if_it_ignores_term(space, shared):
    script = "(trap '' TERM; setsid sleep 3001) & sleep 3001"
    space("exec", shared, "--timeout", "3s", "--", "sh", "-c", script, code=124)
    space("exec", shared, "--", "pgrep", "-xf", "sleep 3001", code=1)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["SHARED", "ls"], "after --"),
        (["SHARED", "-e", "=nameless", "--", "true"], "KEY=VALUE"),
        (["SHARED", "--timeout", "soon", "--", "true"], "--timeout"),
        (["nobody-home", "--", "true"], "no such sandbox"),
        (["--", "true"], "no descriptor"),
        (["-i", "--", "true"], "name the sandbox"),
        (["--attach", "SHARED", "99999"], "no such process"),
    ],
)
def test_bad_usage_is_one_line_and_125(space, shared, arguments, words):
    result = space("exec", *(shared if a == "SHARED" else a for a in arguments), code=125)
    assert words in result.err
    assert result.err.count("\n") == 1


def test_environment_directory_and_user(space, shared):
    script = 'echo "$(id -un):$(id -gn) $HOME $PWD $A ${SPACE_ROOT-unset}" >/dev/stdout'
    result = space(
        "exec", shared, "-u", "nobody:tty", "-w", "/tmp", "-e", b"A=1=\xff", "--", "sh", "-c", script
    )
    assert result.stdout == b"nobody:tty /nonexistent /tmp 1=\xff unset\n"


def test_a_command_inherits_nothing_of_the_agent(space, shared):
    assert space("exec", shared, "--", "ls", "/proc/self/fd").out.split() == ["0", "1", "2", "3"]
    masks = space("exec", shared, "--", "grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status").out.split()[1::2]
    assert [int(mask, 16) for mask in masks] == [0, 0]
    assert ":0400 " not in space.sh(shared, "cat /proc/net/tcp"), "the agent's port can be seen"


def test_a_descriptor_selects_the_sandbox_and_a_failed_one_fails(space, shared):
    assert space.shell(f"space-list {shared} | jq . | space-exec -- hostname").out.strip() == shared
    failed = json.dumps({"v": 1, "error": {"tool": "space-create", "code": 3, "message": "no"}})
    assert space.tool("space-exec", "--", "true", input=failed, code=125).err == ""


def test_many_commands_run_at_once(space, shared):
    # Each waits for all the others to have started.
    space.sh(shared, "mkdir /tmp/met")
    script = "touch /tmp/met/$0; until set -- /tmp/met/*; [ $# = 8 ]; do sleep 0.5; done; echo $0"
    clients = [space.popen("space", "exec", shared, "--", "sh", "-c", script, n) for n in range(8)]
    assert [finish(client) for client in clients] == [(0, f"{n}\n".encode(), "") for n in range(8)]


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "USR1"])
def test_signals_are_forwarded(space, shared, name):
    number = getattr(signal, f"SIG{name}")
    script = f"trap 'echo caught; exit 9' {name}; echo ready; while :; do sleep 0.1; done"
    with running(
        space,
        "exec",
        shared,
        "--",
        "sh",
        "-c",
        script,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as client:
        assert read_line(client.stdout) == "ready"
        client.send_signal(number)
        assert finish(client)[:2] == (9, b"caught\n")


def test_grace_forwards_one_signal_and_then_kills(space, shared):
    script = "trap 'echo caught' INT TERM; echo ready; while :; do sleep 0.1; done"
    arguments = ["exec", shared, "--grace", "3s", "--", "sh", "-c", script]
    with running(
        space, *arguments, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN)
    ) as client:
        assert read_line(client.stdout) == "ready"
        client.send_signal(signal.SIGINT)
        assert read_line(client.stdout) == "caught"
        client.send_signal(signal.SIGTERM)
        assert finish(client)[:2] == (137, b"")


def test_attach_replays_in_order_after_the_exit_and_from_an_offset(space, shared):
    process = detach(space, shared, "echo out; sleep 0.3; echo err >&2; sleep 0.3; echo more; exit 5")
    space("attach", shared, process, code=5)
    assert space.shell(f"space attach {shared} {process} 2>&1", code=5).out == "out\nerr\nmore\n"
    result = space("attach", shared, process, "--offset", "4,1", code=5)
    assert (result.out, result.err) == ("more\n", "rr\n")
    assert "beyond" in space("attach", shared, process, "--offset", "99", code=125).err
    assert "has ended" in space("kill", shared, process, code=4).err
    space("kill", shared, "99999", code=3)
    space("kill", shared, process, "-s", "NOPE", code=2)


def test_a_detached_command_is_not_held_back_and_the_gap_is_reported(space, shared, tmp_path):
    process = detach(space, shared, f"head -c {OVERFLOW} /dev/zero; echo end")
    wait_until(lambda: processes(space, shared)[process]["state"] == "ended", "the command to end")
    result = space("attach", shared, process, "--result", tmp_path / "result")
    lost = json.loads((tmp_path / "result").read_text())["lost_bytes"]
    assert f"gap in stdout: bytes 0 to {lost} " in result.err
    assert result.stdout == bytes(OVERFLOW - lost) + b"end\n"
    assert len(result.stdout) > 7 * MIB


def test_attach_can_feed_a_detached_command_and_a_signal_only_detaches(space, shared):
    process = detach(space, shared, "echo ready; tr a-z A-Z", "-i")
    with running(space, "attach", shared, process) as watcher:
        assert read_line(watcher.stdout) == "ready"
        watcher.terminate()
        assert finish(watcher) == (143, b"", "")
    assert space("attach", shared, process, "-i", input="loud\n").out == "ready\nLOUD\n"


def test_a_client_killed_ten_times_gets_each_line_once(space, shared):
    expected, received = numbered(300_000), b""
    arguments = ["exec", shared, "--", "sh", "-c", "seq 300000; exit 23"]
    for _ in range(10):
        with running(space, *arguments) as client:
            received += client.stdout.read(30_000)
            client.kill()
            received += client.stdout.readall()
        if arguments[0] == "exec":
            process = max(processes(space, shared), key=int)
        arguments = ["attach", shared, process, "--offset", len(received)]
    assert 0 < len(received) < len(expected)
    assert received + space(*arguments, code=23).stdout == expected


def test_the_death_of_the_vm_is_125_with_its_reason(space):
    name = space.create()
    with running(space, "exec", name, "--", "sh", "-c", "echo ready; sleep 3000") as client:
        assert read_line(client.stdout) == "ready"
        os.kill(space.describe(name)["vm"]["pid"], signal.SIGKILL)
        code, _, err = finish(client)
    assert code == 125
    assert "the VM died" in err
    assert "space start" in space("exec", name, "--", "true", code=125).err


def test_with_several_descriptors_each_runs_until_a_signal(space, shared):
    twice = space.tool("space-list", shared).stdout * 2
    assert (
        space.tool("space-exec", "--", "sh", "-c", "echo ran; exit 3", input=twice, code=3).out
        == "ran\nran\n"
    )
    with running(space, "exec", "--", "sh", "-c", "echo ready; sleep 3000", stdin=subprocess.PIPE) as client:
        client.stdin.write(twice)
        assert read_line(client.stdout) == "ready"
        client.terminate()
        assert finish(client)[:2] == (143, b"")


def test_one_program_can_hold_two_sessions(space, shared):
    """Each command needs the other to be running."""
    scripts = (
        "mkfifo /tmp/pair; cat /tmp/pair; rm /tmp/pair; exit 3",
        "until [ -p /tmp/pair ]; do sleep 0.1; done; echo passed >/tmp/pair; echo sent >&2",
    )
    assert space.tool(BUILD / "test-programs/two-sessions", shared, *scripts).out == "3 passed\n0 sent\n"
