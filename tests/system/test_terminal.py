"""`space shell` and `exec -t`, under a real terminal: tmux's."""

import os
import signal
import subprocess
import termios
from pathlib import Path

import pytest

from support.space import wait_until

pytestmark = pytest.mark.everyday


class Pane:
    """A host shell that restores nothing itself, as dash does not."""

    def __init__(self, space, socket):
        self.tmux = lambda *arguments: space.tool("tmux", "-S", socket, "-f", "/dev/null", *arguments).out
        start = ["new-session", "-d", "-x", "100", "-y", "40", "env", "PS1=host> ", "dash", "-i"]
        subprocess.run(["tmux", "-S", socket, "-f", "/dev/null", *start], env=space.env, check=True)
        self.tty, pid = self.tmux("display-message", "-p", "#{pane_tty} #{pane_pid}").split()
        self.children = Path(f"/proc/{pid}/task/{pid}/children")

    def keys(self, *keys):
        self.tmux("send-keys", *keys)

    def expect(self, text):
        try:
            wait_until(lambda: text in self.screen(), repr(text))
        except AssertionError as error:
            pytest.fail(f"{error}:\n{self.screen()}")

    def screen(self):
        return self.tmux("capture-pane", "-p", "-J", "-S", "-200")

    def modes(self):
        tty = os.open(self.tty, os.O_RDONLY | os.O_NOCTTY)
        try:
            return termios.tcgetattr(tty)
        finally:
            os.close(tty)

    def is_raw(self):
        return not self.modes()[3] & termios.ICANON

    def open_shell(self, name):
        self.keys(f"space shell {name}", "Enter")
        self.expect(f"root@{name}")


@pytest.fixture
def pane(module_space, tmp_path):
    made = Pane(module_space, tmp_path / "tmux")
    yield made
    made.tmux("kill-server")


def test_a_shell_has_resize_job_control_and_ctrl_c(pane, shared):
    before = pane.modes()
    pane.open_shell(shared)
    pane.keys("stty size", "Enter")
    pane.expect("40 100")
    pane.keys("until [ \"$(stty size)\" = '30 120' ]; do sleep 0.1; done; echo re''sized", "Enter")
    pane.tmux("resize-window", "-x", "120", "-y", "30")
    pane.expect("resized")

    pane.keys('sh -c \'trap "echo conti""nued" CONT; echo wai""ting; while :; do sleep 0.1; done\'', "Enter")
    pane.expect("waiting")
    pane.keys("C-z")
    pane.expect("Stopped")
    pane.keys("fg", "Enter")
    pane.expect("continued")
    pane.keys("C-c")
    pane.expect("^C")
    pane.keys("echo job=$?; exit 3", "Enter")
    pane.expect("job=130")
    pane.expect("\nhost> ")
    pane.keys("echo shell=$?", "Enter")
    pane.expect("shell=3")
    assert pane.modes() == before


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_terminal_is_restored_when_the_client_is_killed(pane, shared, number):
    before = pane.modes()
    pane.open_shell(shared)
    assert pane.is_raw()
    os.kill(int(pane.children.read_text()), number)
    wait_until(lambda: pane.modes() == before and not pane.children.read_text(), "the terminal's modes")


def test_a_shell_lends_the_terminal_back_while_its_sandbox_sleeps(pane, module_space, shared):
    pane.open_shell(shared)
    pane.keys("kept=yes; echo is''set", "Enter")
    pane.expect("isset")
    module_space("suspend", shared)
    pane.expect("waiting for it to wake")
    assert not pane.is_raw()
    module_space("wake", shared)
    wait_until(pane.is_raw, "raw mode")
    pane.keys("echo kept=$kept!", "Enter")
    pane.expect("kept=yes!")


def test_attach_connects_to_a_detached_terminal(pane, module_space, shared):
    process = module_space("exec", shared, "-dti", "--", "bash").out.strip()
    pane.keys(f"space attach {shared} {process} -i", "Enter")
    pane.expect(f"root@{shared}")
    wait_until(pane.is_raw, "raw mode")
    pane.keys("stty size; exit 6", "Enter")
    pane.expect("40 100")
    module_space("attach", shared, process, code=6)


def test_away_from_a_terminal(space, shared):
    result = space("exec", shared, "-t", "--", "sh", "-c", "test -t 0 && stty size >&2", input="unread")
    assert (result.out, result.err) == ("24 80\r\n", "")
    assert space("exec", shared, "-it", "--", "wc", "-c", input="no newline").out.endswith("10\r\n")
    assert space("shell", shared, input="echo $((6 * 7)); exit 4\n", code=4).out == "42\n"
