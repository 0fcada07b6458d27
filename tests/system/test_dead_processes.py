"""A VMM or a gateway that dies, or stops answering."""

import contextlib
import ctypes
import os
import signal

import pytest

from support.leaks import inventory
from support.space import wait_for_exit, wait_until

API = "api.example.test"
PTRACE_ATTACH = 16


@pytest.fixture(scope="module")
def host(world, module_space):
    return world.tools(module_space)


@pytest.fixture(scope="module")
def guest(host):
    host("gc")  # a root that is kept between runs may have old bases
    return host.create("--allow", API)


def row(space, name):
    return space("ls", name).out.splitlines()[1]


def assert_traffic_flows(space, name):
    assert space.sh(name, f"curl -fsS http://{API}/") == f"hello from {API}"


@contextlib.contextmanager
def stalled_vmm(space, name):
    pid = space.describe(name)["vm"]["pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        wait_until(lambda: "VMM stalled" in row(space, name), "ls to tell")
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)


@pytest.mark.parametrize("victim", [0, 1], ids=["monitor", "front"])
@pytest.mark.parametrize(
    ("number", "note"),
    [(signal.SIGKILL, "gateway down"), (signal.SIGSTOP, "gateway stalled")],
    ids=["dead", "stalled"],
)
def test_a_gateway_comes_back_with_the_next_command(host, guest, victim, number, note):
    before = host.describe(guest)
    os.kill(before["gateway"]["pids"][victim], number)
    wait_until(lambda: note in row(host, guest), "ls to tell")
    assert_traffic_flows(host, guest)
    for pid in before["gateway"]["pids"]:
        wait_for_exit(pid)
    assert host.describe(guest)["vm"] == before["vm"] and "gateway" not in row(host, guest)
    assert host("gc", "--dry-run").out == ""


@pytest.mark.slow
def test_a_gateway_that_hangs_without_a_sign_is_replaced_by_a_wake(host, guest):
    monitor = host.describe(guest)["gateway"]["pids"][0]
    assert ctypes.CDLL(None).ptrace(PTRACE_ATTACH, monitor, None, None) == 0
    os.waitpid(monitor, 0)
    assert "the gateway does not answer" in host("wake", guest).err
    assert os.WIFSIGNALED(os.waitpid(monitor, 0)[1])
    assert_traffic_flows(host, guest)


def test_a_command_gives_up_on_a_stalled_vmm_and_loses_nothing(host, guest):
    host.sh(guest, "echo kept >/dev/shm/a")
    with stalled_vmm(host, guest):
        assert host.describe(guest)["vm"]["stalled"]
        impatient = host.using(SPACE_AGENT_TIMEOUT="1s")
        assert "does not answer" in impatient("exec", guest, "--", "true", code=125).err
    assert host.sh(guest, "cat /dev/shm/a") == "kept" and "stalled" not in row(host, guest)


@pytest.mark.slow
@pytest.mark.parametrize("verb", ["pause", "suspend", "fork"])
def test_a_step_gives_up_on_a_stalled_vmm_and_loses_nothing(host, guest, verb):
    host.sh(guest, f"echo {verb} >/dev/shm/a")
    with stalled_vmm(host, guest):
        assert "no answer in time" in host(verb, guest, code=1).err.splitlines()[-1]
    assert host.sh(guest, "cat /dev/shm/a") == verb
    host("gc")
    assert host("gc", "--dry-run").out == ""


@pytest.mark.parametrize("verb", ["rm", pytest.param("stop", marks=pytest.mark.slow)])
def test_a_sandbox_ends_although_all_its_processes_are_stalled(space, verb):
    made = space("create").descriptor
    for pid in made["gateway"]["pids"]:
        os.kill(pid, signal.SIGSTOP)
    with stalled_vmm(space, made["name"]):
        space(verb, made["name"])
        for pid in (made["vm"]["pid"], *made["gateway"]["pids"]):
            wait_for_exit(pid)


def test_a_dead_vmm_is_listed_as_failed_and_gc_takes_all_but_its_files(space):
    before = inventory(space.root)
    made = space("create").descriptor
    name = made["name"]
    os.kill(made["vm"]["pid"], signal.SIGKILL)
    wait_for_exit(made["vm"]["pid"])
    for verb in ("suspend", "fork", "wake"):
        assert "the VM died, so it cannot be" in space(verb, name, code=4).err
    assert space("gc").out.startswith(f"{name}: release its VM, gateway and network: it is failed\n")
    assert "failed" in row(space, name) and "the VM died" in row(space, name)
    left = inventory(space.root) - before
    assert all(line.startswith("file ") and not line.startswith("file run/") for line in left), left
