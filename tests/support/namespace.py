"""A network namespace of the caller's own, which ends when the caller does."""

import contextlib
import ctypes
import os
import shlex
import socket
import subprocess

from support.space import TIMEOUT, wait_until

CLONE_NEWNET = 0x40000000
_libc = ctypes.CDLL(None, use_errno=True)


def _enter(fd):
    if _libc.setns(fd, CLONE_NEWNET) != 0:
        raise OSError(ctypes.get_errno(), "setns")


class Namespace:
    """`files` maps paths to the files that replace them for the programs in it."""

    def __init__(self, files=None):
        steps = [f"mount --bind {shlex.quote(str(own))} {path}" for path, own in (files or {}).items()]
        script = " && ".join([*steps, "ip link set lo up", "echo ready", "exec cat"])
        mounts = ["--mount", "--propagation=slave"] if files else []
        self._holder = subprocess.Popen(
            ["unshare", "--net", *mounts, "sh", "-c", script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        assert self._holder.stdout.readline() == b"ready\n", "cannot make a namespace"
        self._children = []
        self.pid = self._holder.pid
        self.path = f"/proc/{self.pid}/ns/net"
        self.prefix = ["nsenter", f"--net={self.path}"]
        if files:
            # Entering a mount namespace loses the working directory.
            self.prefix = ["sh", "-c", f'exec nsenter -t {self.pid} -n -m env -C "$PWD" "$@"', "sh"]

    def run(self, *argv, **options):
        """Returns stdout as text. The program must succeed."""
        argv = [*self.prefix, *map(str, argv)]
        done = subprocess.run(argv, stdout=subprocess.PIPE, text=True, timeout=TIMEOUT, check=True, **options)
        return done.stdout

    def ip(self, *commands):
        self.run("ip", "-batch", "-", input="\n".join(commands) + "\n")

    def start(self, *argv, port=None, address="127.0.0.1", **options):
        """A server, which ends with the namespace. Given a TCP `port`, waits until it answers there."""
        argv = [*self.prefix, "setpriv", "--pdeathsig=KILL", *map(str, argv)]
        child = subprocess.Popen(argv, **{"stdin": subprocess.DEVNULL, **options})
        self._children.append(child)

        def answers():
            assert child.poll() is None, f"{shlex.join(argv)} has ended"
            with self.socket() as probe:
                return probe.connect_ex((address, port)) == 0

        if port:
            wait_until(answers, f"port {port} to answer")
        return child

    @contextlib.contextmanager
    def entered(self):
        """Sockets that this thread makes meanwhile belong to the namespace, and stay in it."""
        with open("/proc/thread-self/ns/net") as home, open(self.path) as own:
            _enter(own.fileno())
            try:
                yield
            finally:
                _enter(home.fileno())

    def socket(self, family=socket.AF_INET, kind=socket.SOCK_STREAM, protocol=0):
        with self.entered():
            made = socket.socket(family, kind, protocol)
        made.settimeout(TIMEOUT / 10)
        return made

    def connect(self, address, port):
        connection = self.socket()
        try:
            connection.connect((address, port))
        except OSError:
            connection.close()
            raise
        return connection

    def listen(self, address, port=0):
        with self.entered():
            listener = socket.create_server((address, port))
        listener.settimeout(TIMEOUT / 10)
        return listener

    def sysctl(self, name, value):
        with self.entered(), open(os.path.join("/proc/sys", *name.split(".")), "w") as file:
            file.write(str(value))

    def close(self):
        for process in [*self._children, self._holder]:
            process.kill()
            process.wait()
        self._holder.stdin.close()
        self._holder.stdout.close()
