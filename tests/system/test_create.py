"""Making sandboxes, and the pipeline that does it."""

import json
import os
import re
import shutil
import signal
import tempfile
import time
from pathlib import Path

import pytest

from support.leaks import inventory
from support.space import BUILD, wait_for_exit, wait_until

pytestmark = pytest.mark.everyday


def test_the_tools_pipe_into_a_command(space):
    result = space.shell("space-create | space-net | space-jail | space-exec -- uname -r")
    assert re.fullmatch(r"6\.12\.\S*cloud-amd64\n", result.out)


def test_the_descriptor_says_what_runs(module_space, shared):
    descriptor = module_space.describe(shared)
    assert (descriptor["v"], descriptor["state"], descriptor["vm"]["boot"]) == (1, "running", "snapshot")
    assert descriptor["template"]["digest"].startswith("sha256:")
    isolation = {"firecracker": "kvm", "qemu": "emulated"}[descriptor["vm"]["vmm"]]
    assert descriptor["vm"]["isolation"] == isolation
    assert os.path.ismount(descriptor["net"]["netns"])


def test_a_repeated_step_changes_nothing_and_passes_on_unknown_members(module_space, shared):
    before = {**module_space.describe(shared), "mine": {"job": [1]}}
    again = module_space.shell("space-net | space-gateway | space-jail", input=json.dumps(before, indent=2))
    assert again.descriptor == before


def test_paths_and_pids_in_a_descriptor_are_not_believed(space, tmp_path):
    bystander = space.popen("sleep", "600")
    (tmp_path / "netns").touch()
    descriptor = space("create").descriptor
    descriptor["vm"]["pid"] = descriptor["gateway"]["pids"][0] = bystander.pid
    descriptor["net"]["netns"] = str(tmp_path / "netns")
    remove = "space-jail down | space-gateway down | space-net down | space-create down"
    space.shell(remove, input=json.dumps(descriptor))
    space.tool("space-list", descriptor["name"], code=3)
    assert bystander.poll() is None and (tmp_path / "netns").exists()
    bystander.kill()
    bystander.communicate()


def test_each_guest_has_the_time_and_an_identity_of_its_own(space, shared):
    probe = "hostname; cat /etc/machine-id; head -c16 /dev/urandom | od -An -tx1 | tr -d ' '"
    name = space.create()
    start = time.time()
    clock = float(space("exec", name, "--", "date", "+%s.%N").out)
    assert start - 1 < clock < time.time() + 1
    ours, theirs = space.sh(name, probe).split(), space.sh(shared, probe).split()
    assert ours[0] == name
    assert len(set(ours + theirs)) == 6


@pytest.mark.only_as_root("its variable is not UTF-8")
def test_a_cold_boot_on_the_machine_that_was_asked_for(space):
    options = ["--cpus", "2", "--memory", "300M", "--disk", "3G", "-e", b"A=\xff b", "--label", "job=7"]
    descriptor = space("create", "--cold", *options).descriptor
    name = descriptor["name"]
    assert descriptor["vm"]["boot"] == "cold"
    probe = "nproc; awk '/MemTotal/ {print $2}' /proc/meminfo; df --output=size / | tail -1"
    cpus, memory_kib, disk_kib = map(int, space.sh(name, probe).split())
    assert cpus == 2 and 220 < memory_kib / 1024 < 300 and 2.7 < disk_kib / 2**20 <= 3
    assert space("exec", name, "--", "printenv", "A").stdout == b"\xff b\n"
    assert space("ls", "-q", "--label", "job=7").out == f"{name}\n"


@pytest.mark.parametrize(
    ("options", "code", "cause"),
    [
        (["--template", "nonesuch"], 3, "nonesuch"),
        (["--name", "Not_A_Label"], 2, "not a valid sandbox name"),
        (["--memory", "lots"], 2, "not a size"),
        (["--memory", "512"], 2, "is not from 128M"),
        (["--memory", "1000G"], 5, "not enough memory"),
        (["--disk", "20M"], 2, "needs"),
        (["--cpus", "0"], 2, "--cpus"),
        (["-e", "=nameless"], 2, "KEY=VALUE"),
        (["--env-file", "/nonexistent"], 2, "/nonexistent"),
        (["-p", "53:53/udp"], 2, "only TCP"),
        (["-P"], 2, "name each port"),
        (["--policy", "/nonexistent"], 2, "/nonexistent"),
        (["--frobnicate"], 2, "unknown option"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(space, options, code, cause):
    before = inventory(space.root)
    result = space("create", *options, code=code)
    assert cause in result.err and result.err.count("\n") == 1
    assert inventory(space.root) == before


def test_a_name_that_is_taken_is_a_conflict(space, shared):
    assert "exists" in space("create", "--name", shared, code=4).err
    assert space.describe(shared)["state"] == "running"


def test_failure_travels_down_a_pipe_without_pipefail(space):
    failed = "space-create --template nonesuch | space-net | space-gateway | space-jail"
    result = space.shell(failed, code=3)
    assert result.descriptor["error"]["tool"] == "space-create" and result.err.count("\n") == 1
    space.shell(f"{failed} | space-exec -- true", code=125)


@pytest.mark.parametrize("text", ["{", "[]", "dev", '{"v":1}', '{"id":"../../etc"}', '{"name":7}'])
def test_a_malformed_descriptor_is_refused(space, text):
    result = space.tool("space-jail", input=text, code=2)
    assert result.err.count("\n") == 1 and result.descriptor["error"]["code"] == 2


def test_no_descriptors_in_is_none_out(space):
    assert space.shell("space-net | space-gateway | space-jail | space-snap suspend").stdout == b""
    space.tool("space-exec", "--", "true", code=125)


def test_one_that_fails_does_not_stop_the_others(space, shared):
    result = space.tool("space-jail", "nonesuch", shared, code=3)
    assert {d["name"]: "error" in d for d in result.descriptors} == {"nonesuch": True, shared: False}


def test_a_user_who_is_not_root_is_told_so(space):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
        os.chmod(directory, 0o755)
        result = space.tool(shutil.copy(BUILD / "bin/space-create", directory), user=65534, code=5)
    assert result.err == "space-create: must be run as root (use sudo)\n"


def test_a_misspelt_verb_gets_a_suggestion(space):
    assert "did you mean 'suspend'" in space("supsend", code=2).err


def test_run_exits_with_the_commands_code_and_leaves_nothing(space):
    before = inventory(space.root)
    result = space(
        "run",
        "-i",
        "-e",
        "A=1",
        "-w",
        "/tmp",
        "--",
        "sh",
        "-c",
        "cat; echo $A $PWD >&2; exit 7",
        input="in",
        code=7,
    )
    assert result.out == "in" and result.err.endswith("1 /tmp\n")
    assert {line for line in inventory(space.root) - before if "space-tether" not in line} == set()


def start_run(space, script):
    run = space.popen("space", "run", "--label", "test=run", "--", "sh", "-c", script, start_new_session=True)
    assert run.stdout.readline() == b"ready\n"
    return run, space.tool("space-list", "--label", "test=run").descriptor


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_a_run_that_is_killed_takes_its_sandbox_along(space, kill):
    run, descriptor = start_run(space, "echo ready; sleep 600")
    kill(run.pid, signal.SIGKILL)
    for pid in [descriptor["vm"]["pid"], *descriptor["gateway"]["pids"]]:
        wait_for_exit(pid)
    wait_until(lambda: descriptor["id"] not in space.ids(), "the record to go")
    run.communicate()


@pytest.mark.parametrize(("kill", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
def test_a_signal_to_run_reaches_the_command(space, kill, number):
    run, descriptor = start_run(space, "trap 'echo caught; exit 9' INT TERM; echo ready; sleep 600 & wait")
    kill(run.pid, number)
    assert (run.communicate()[0], run.returncode) == (b"caught\n", 9)
    assert descriptor["id"] not in space.ids()


def test_run_copies_out_and_keeps_the_sandbox_after_a_failure(space, tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/input").write_text("text")
    options = ["--copy-in", "src:/src", "--copy-out", "/src/report:report", "--audit", "audit.jsonl"]
    script = "cp input report; curl -s http://denied.example/; exit 3"
    result = space(
        "run", *options, "--on-failure=suspend", "-w", "/src", "--", "sh", "-c", script, cwd=tmp_path, code=3
    )
    assert (tmp_path / "report").read_text() == "text"
    assert "denied.example" in (tmp_path / "audit.jsonl").read_text()
    name = re.search(r"space shell (\S+)", result.err)[1]
    assert re.search(r"suspended .* exit 3, expires in (23h|1d)", space("ls", name).out)
    assert space.sh(name, "cat /src/input") == "text"


@pytest.mark.only_as_root("it traces the tools")
def test_creates_that_race_for_a_base_boot_once(space):
    memory = "136M"
    for ref in (space.root / "bases").glob("*/*"):
        manifest = json.loads((space.root / "store/objects" / ref.read_text() / "manifest.json").read_text())
        if manifest["machine"]["memory"] == 136 << 20:
            ref.unlink()
    space("gc")
    # The lab has one emulated core, on which 32 restores at once outlast the readiness budget.
    count = 4 if os.environ.get("SPACE_IN_LAB") else 32
    jobs = " ".join(map(str, range(count)))
    makefile = f".PHONY: all\nall: {jobs}\n%:\n\t@space run --memory {memory} -- echo $@\n"
    result = space.using(SPACE_TRACE="1").tool("make", "-rs", f"-j{count}", "-f", "-", input=makefile)
    assert sorted(map(int, result.out.split())) == list(range(count))
    assert result.err.count("trace: capture") == 1


def test_with_no_wait_the_guest_still_starts_with_the_gateways_ca(space):
    starting = space.shell("space-create | space-net | space-gateway --no-wait")
    assert starting.descriptor["gateway_starting"]
    running = space.tool("space-jail", input=starting.stdout).descriptor
    assert "gateway_starting" not in running
    assert (
        space.sh(running["name"], "cat /run/space/ca.pem")
        == Path(running["gateway"]["ca"]).read_text().strip()
    )


def test_with_no_wait_a_gateway_that_ends_keeps_the_guest_from_running(space):
    starting = space.shell("space-create | space-net | space-gateway --no-wait")
    monitor = starting.descriptor["gateway"]["pids"][0]
    os.kill(monitor, signal.SIGKILL)
    wait_for_exit(monitor)
    assert "the gateway ended as it started" in space.tool("space-jail", input=starting.stdout, code=1).err
    left = space.describe(starting.descriptor["name"])
    assert left["state"] == "created" and "vm" not in left
