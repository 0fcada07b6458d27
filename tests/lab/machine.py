"""The lab: a QEMU VM whose emulated CPU has AMD SVM, so that real Firecracker runs inside it.

It has no network device. Its root is the host's own file tree, shared by virtiofs under an overlay
in memory, so it runs the very binaries and tests of the checkout and changes none of them.
"""

import contextlib
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from support.space import BUILD, Space
from support.templates import kernel_package

MEMORY = "6G"
# A script that prints this loses its machine at once.
CUT_THE_POWER = "lab: cut the power now"
# Debian 12 ships the first; later releases and other distributions the second.
VIRTIOFSD_PATHS = ("/usr/lib/qemu/virtiofsd", "/usr/libexec/virtiofsd")


class LabError(Exception):
    """The lab itself failed, as opposed to the command inside it."""


class PowerCut(Exception):
    """The script asked for it, and QEMU has been killed."""


@dataclass(frozen=True)
class Kernel:
    image: Path
    modules: Path


def unpack_kernel(package: Path, directory: Path) -> Kernel:
    """Unpack a Debian kernel package into `directory`, unless that was done before."""
    if not directory.exists():
        staging = directory.with_suffix(".partial")
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir(parents=True)
        subprocess.run(["dpkg-deb", "--extract", package, staging], check=True)
        (modules,) = staging.glob("**/lib/modules/*")
        subprocess.run(["depmod", "--basedir", modules.parents[2], modules.name], check=True)
        staging.rename(directory)
    (image,) = directory.glob("boot/vmlinuz-*")
    (index,) = directory.glob("**/modules.dep")
    return Kernel(image, index.parent)


def kernel_of(space: Space) -> Kernel:
    """The lab boots the package that this root's guests boot."""
    package = kernel_package(space)
    return unpack_kernel(package, BUILD / "lab" / package.parent.name)


def run_script(kernel: Kernel, disk: Path, script: str, keep_writes: bool = False) -> int:
    """Run a Bash script in a new lab with `disk` as /dev/vda; stream its output, return its status.

    What the lab writes to the disk is thrown away, unless `keep_writes`. Even then the disk gets only what
    the lab's kernel has sent to it: that kernel's page cache ends with the machine.
    """
    with tempfile.TemporaryDirectory(prefix="space-lab-", dir="/var/tmp") as name:
        job = Path(name)
        (job / "scratch").mkdir()
        (job / "modules").symlink_to(kernel.modules)
        (job / "command").write_text(script)
        (job / "status").touch()
        with _share_host_files(job / "virtiofs"):
            _run_qemu(_qemu_command(kernel, disk, job, keep_writes))
        if status := (job / "status").read_text():
            return int(status)
        logs = "".join(log.read_text(errors="replace") for log in sorted(job.glob("*.log"))).splitlines()
        raise LabError("\n".join(["it stopped early; its logs end:", *logs[-60:]]))


def _dying_with_us(command: list) -> list:
    return ["setpriv", "--pdeathsig", "KILL", *command]


@contextlib.contextmanager
def _share_host_files(path: Path):
    program = next((p for p in VIRTIOFSD_PATHS if os.path.exists(p)), None)
    if program is None:
        raise LabError("virtiofsd is not installed; run `make deps`")
    # Listening here, not in virtiofsd, means that QEMU cannot connect too early.
    with socket.socket(socket.AF_UNIX) as listener, open(path.with_suffix(".log"), "w") as log:
        listener.bind(str(path))
        listener.listen()
        options = "source=/,cache=always,sandbox=chroot,log_level=err"
        daemon = subprocess.Popen(
            _dying_with_us([program, f"--fd={listener.fileno()}", "-o", options]),
            pass_fds=[listener.fileno()],
            stdin=subprocess.DEVNULL,
            stderr=log,  # It complains of every hang-up, the expected one too.
        )
    try:
        yield
    finally:
        daemon.kill()
        daemon.wait()


def _kernel_command_line(job: Path) -> str:
    megahertz = re.search(r"cpu MHz\s*: ([\d.]+)", Path("/proc/cpuinfo").read_text())[1]
    return " ".join(
        [
            "console=ttyS0 quiet panic=-1 mitigations=off",
            # Calibrating the TSC under emulation hangs the boot at random.
            f"tsc=reliable tsc_early_khz={int(float(megahertz) * 1000)}",
            "root=host rootfstype=virtiofs ro",
            f'init="{Path(__file__).resolve().with_name("init")}" LAB_JOB="{job}"',
        ]
    )


def _qemu_command(kernel: Kernel, disk: Path, job: Path, keep_writes: bool) -> list:
    cache = "cache=writeback" if keep_writes else "snapshot=on"
    options = [
        ("-machine", "q35,memory-backend=ram,sata=off,smbus=off"),
        ("-accel", "tcg"),
        ("-cpu", "max,erms=off,la57=off"),  # Both are slow to emulate.
        ("-smp", "1"),  # With two, QEMU 7.2 crashes a kernel that runs nested guests.
        ("-m", MEMORY),
        ("-object", f"memory-backend-memfd,id=ram,size={MEMORY},share=on"),
        ("-nic", "none"),
        ("-display", "none"),
        ("-kernel", kernel.image),
        ("-append", _kernel_command_line(job)),
        ("-serial", f"file:{job}/console.log"),
        ("-drive", f"file={disk},format=raw,if=virtio,{cache},discard=unmap"),
        ("-chardev", f"socket,id=files,path={job}/virtiofs"),
        ("-device", "vhost-user-fs-pci,chardev=files,tag=host"),
        ("-device", "virtio-rng-pci"),
        ("-device", "virtio-serial-pci"),
        ("-chardev", "file,id=output,path=/dev/stdout"),
        ("-device", "virtserialport,chardev=output,name=output"),
        ("-chardev", f"file,id=status,path={job}/status"),
        ("-device", "virtserialport,chardev=status,name=status"),
    ]
    words = [word for option in options for word in option]
    return ["qemu-system-x86_64", "-nodefaults", "-no-reboot", *words]


def _run_qemu(command: list) -> None:
    # QEMU reopens its stdout, which would truncate a log file; so it gets a pipe.
    with subprocess.Popen(_dying_with_us(command), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as qemu:
        try:
            tail = b""
            while chunk := qemu.stdout.read1():
                tail = tail[-len(CUT_THE_POWER) :] + chunk
                if CUT_THE_POWER.encode() in tail:
                    raise PowerCut
                sys.stdout.buffer.write(chunk)
                sys.stdout.buffer.flush()
        except BaseException:
            qemu.kill()
            raise
