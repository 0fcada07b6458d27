"""The reference: a VMM that restores a snapshot by hand, with no jail, rules, gateway or record.

All that can be done beforehand is done before the clock starts: the copy of the disk, the namespace, and the
taps without which the snapshot would not load. The guest is given no clock, entropy, name or CA.
"""

import fcntl
import json
import os
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from rig.session import record_of
from support.namespace import Namespace
from support.space import TIMEOUT, Space
from support.stand_in_agent import Host, Type, frame

TUNSETIFF = 0x400454CA
TAP_WITH_VNET_HEADER = 0x5002
AGENT_PORT = 1024


def reflink(source: Path, target: Path) -> None:
    subprocess.run(["cp", "--reflink=always", source, target], check=True)


def patiently(attempt: Callable[[], socket.socket]) -> socket.socket:
    deadline = time.monotonic() + TIMEOUT
    while True:
        try:
            return attempt()
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.0005)


def connect_unix(path: Path) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(TIMEOUT)
    # A socket's path is short, and a root's may not be.
    directory = os.open(path.parent, os.O_PATH)
    try:
        connection.connect(f"/proc/self/fd/{directory}/{path.name}")
    except OSError:
        connection.close()
        raise
    finally:
        os.close(directory)
    return connection


def run(connection: socket.socket, program: str) -> None:
    agent = Host(connection)
    agent.send(frame(Type.HELLO, version=1) + frame(Type.START, token=program, argument=program))
    while (message := agent.receive())[0] not in (Type.EXIT, Type.FAILURE):
        pass
    kind, fields = message
    if kind != Type.EXIT or any(fields.get("code", b"")):
        raise RuntimeError(f"{program} failed in the bare VM: {message}")


class Vm(ABC):
    """`files` has the snapshot's memory, state and disk; `directory` is this VM's own."""

    def __init__(self, files: Path, directory: Path, cleanup: ExitStack):
        self.files, self.directory, self.cleanup = files, directory, cleanup
        self.net = Namespace()
        cleanup.callback(self.net.close)
        (directory / "vm").mkdir()
        for drive in files.glob("*.img"):
            reflink(drive, directory / "vm" / drive.name)

    def spawn(self, argv: list[str], fds: dict[int, int]) -> None:
        # Out of the way first, so that no descriptor is overwritten before it has been copied.
        moved = {number: fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 512) for number, fd in fds.items()}
        actions = [(os.POSIX_SPAWN_DUP2, fd, number) for number, fd in moved.items()]
        pid = os.posix_spawnp(argv[0], argv, os.environ, file_actions=actions)
        self.cleanup.callback(os.waitpid, pid, 0)
        self.cleanup.callback(os.kill, pid, signal.SIGKILL)
        for fd in moved.values():
            os.close(fd)

    def open(self, path: Path | str, flags: int = os.O_RDWR) -> int:
        fd = os.open(path, flags)
        self.cleanup.callback(os.close, fd)
        return fd

    @abstractmethod
    def load(self) -> None:
        """Starts the VMM, and leaves the guest ready to run."""

    @abstractmethod
    def resume(self) -> socket.socket:
        """Lets the guest run, and returns a connection to its agent."""

    def first_result(self) -> None:
        self.load()
        with self.resume() as connection:
            run(connection, "true")


def first_results(vms: list[Vm]) -> None:
    with ThreadPoolExecutor(len(vms)) as pool:
        list(pool.map(Vm.first_result, vms))


class Qemu(Vm):
    """Its command line is that of a sandbox's QEMU, with other paths."""

    def __init__(self, files: Path, directory: Path, cleanup: ExitStack, argv: list[str]):
        super().__init__(files, directory, cleanup)
        self.argv = [
            word.replace("=/memory", f"={files}/memory").replace("=/vm/", f"={directory}/vm/")
            for word in argv
        ]
        listener = cleanup.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind("")
        listener.listen()
        self.qmp = cleanup.enter_context(socket.socket(socket.AF_UNIX))
        self.qmp.connect(listener.getsockname())
        self.answers = self.qmp.makefile()
        console, state = self.open(os.devnull, os.O_WRONLY), self.open(files / "vmstate", os.O_RDONLY)
        self.fds = {3: listener.fileno(), 4: console, 5: self.tap("tap0"), 6: self.tap("agent0"), 7: state}
        self.net.ip(
            "link set agent0 address 06:00:c6:13:ff:f9 up",
            "address add 198.19.255.249/30 dev agent0",
            "neighbour add 198.19.255.250 lladdr 06:00:c6:13:ff:fa dev agent0",
        )

    def tap(self, name: str) -> int:
        with self.net.entered():
            fd = self.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
        fcntl.ioctl(fd, TUNSETIFF, struct.pack("16sH22x", name.encode(), TAP_WITH_VNET_HEADER))
        return fd

    def wait_for(self, text: str) -> None:
        while text not in (line := self.answers.readline()):
            if not line or '"error"' in line or '"failed"' in line:
                raise RuntimeError(f"QEMU: {line or 'it has ended'}")

    def execute(self, command: str, **arguments: object) -> None:
        self.qmp.sendall(json.dumps({"execute": command, "arguments": arguments}).encode())
        self.wait_for('"return"')

    def load(self) -> None:
        self.qmp.settimeout(TIMEOUT)
        self.spawn(self.argv, self.fds)
        self.execute("qmp_capabilities")
        self.execute("migrate-set-capabilities", capabilities=[{"capability": "events", "state": True}])
        self.execute("migrate-incoming", uri="fd:7")
        self.wait_for('"completed"')

    def resume(self) -> socket.socket:
        self.execute("cont")
        connection: socket.socket = self.net.connect("198.19.255.250", AGENT_PORT)
        return connection


class Firecracker(Vm):
    """The snapshot names its disk by an absolute path, so it runs in a chroot."""

    def __init__(self, files: Path, directory: Path, cleanup: ExitStack, program: Path):
        super().__init__(files, directory, cleanup)
        shutil.copy(program, directory / "firecracker")
        for name in ("memory", "vmstate"):
            os.link(files / name, directory / name)
        (directory / "dev/net").mkdir(parents=True)
        for device in ("dev/kvm", "dev/net/tun"):
            status = os.stat(f"/{device}")
            os.mknod(directory / device, status.st_mode, status.st_rdev)
        self.net.ip("tuntap add tap0 mode tap")

    def call(self, method: str, path: str, **body: object) -> None:
        text = json.dumps(body)
        self.api.sendall(f"{method} {path} HTTP/1.1\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode())
        if not (answer := self.api.recv(4096)).startswith(b"HTTP/1.1 204"):
            raise RuntimeError(f"Firecracker: {answer!r}")

    def load(self) -> None:
        argv = ["chroot", str(self.directory), "/firecracker", "--api-sock", "/api", "--level", "Error"]
        with self.net.entered():
            self.spawn(argv, {1: self.open(os.devnull)})
        self.api = self.cleanup.enter_context(patiently(lambda: connect_unix(self.directory / "api")))
        memory = {"backend_type": "File", "backend_path": "/memory"}
        self.call("PUT", "/snapshot/load", snapshot_path="/vmstate", mem_backend=memory)

    def dial(self) -> socket.socket:
        connection = connect_unix(self.directory / "space-vsock.sock")
        connection.sendall(f"CONNECT {AGENT_PORT}\n".encode())
        if not connection.recv(32).startswith(b"OK "):
            connection.close()
            raise ConnectionRefusedError
        return connection

    def resume(self) -> socket.socket:
        self.call("PATCH", "/vm", state="Resumed")
        patiently(self.dial).close()  # the reset that a snapshot leaves behind kills the first connection
        return patiently(self.dial)


class Bare:
    """Makes VMs like that of the sandbox `model`, which was restored from a snapshot."""

    def __init__(self, space: Space, model: str):
        self.store = space.root / "store"
        vm = record_of(space, model)["vm"]
        self.vmm: str = vm["vmm"]
        self.kind: Callable[[Path, Path, ExitStack, Any], Vm]
        self.program: list[str] | Path
        if self.vmm == "qemu":
            self.kind = Qemu
            self.program = Path(f"/proc/{vm['process']['pid']}/cmdline").read_text().split("\0")[:-1]
        else:
            self.kind = Firecracker
            self.program = space.root / "artifacts" / vm["platform"]["firecracker"] / "firecracker"

    @contextmanager
    def copy_of(self, snapshot: str) -> Iterator[Path]:
        """The VMs of one copy share its page cache, as sandboxes do."""
        with tempfile.TemporaryDirectory(prefix="bench-", dir=self.store) as directory:
            for name in ("memory", "vmstate", "disk.img", "modules.img"):
                reflink(self.store / "objects" / snapshot / name, Path(directory, name))
            yield Path(directory)

    @contextmanager
    def vm(self, files: Path) -> Iterator[Vm]:
        with tempfile.TemporaryDirectory(dir=files) as directory, ExitStack() as cleanup:
            yield self.kind(files, Path(directory), cleanup, self.program)

    @contextmanager
    def vms(self, snapshot: str, count: int) -> Iterator[list[Vm]]:
        with self.copy_of(snapshot) as files, ExitStack() as cleanup:
            yield [cleanup.enter_context(self.vm(files)) for _ in range(count)]
