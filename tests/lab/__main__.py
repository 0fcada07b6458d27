"""Runs the system tests on real Firecracker, under its jailer.

    tests/lab/run [PYTEST ARGUMENT]...    tests/system, unless other paths are given
    tests/lab/run --shell SCRIPT          a Bash script instead, with the tools in PATH and a root set up

With hardware KVM they run directly. Otherwise they run in the lab, which needs `firecracker` and `jailer` in
SPACE_FIRECRACKER_DIR; without those, they are reported as skipped. Paths are relative to the checkout.
"""

import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from lab import disk, machine
from support.space import BUILD, REPO, Space
from support.templates import ensure_compiler, kernel_package

PYTEST = [sys.executable, "-m", "pytest", "-o", "testpaths=tests/system", "-m", "not slow"]
PASSED_ON = ("SPACE_TRACE", "PYTEST_ADDOPTS", "PYTHONPATH", "LANG", "COLUMNS")


def has_hardware_kvm():
    flags = Path("/proc/cpuinfo").read_text()
    return os.access("/dev/kvm", os.R_OK | os.W_OK) and re.search(r"\b(vmx|svm)\b", flags)


def variables_for(root):
    return {
        "SPACE_VMM": "firecracker",
        "SPACE_ROOT": str(root),
        "SPACE_TEST_ROOT": str(root),
        "SPACE_BUILD": str(BUILD),
        "PATH": f"{BUILD}/bin:{os.environ['PATH']}",
    }


def lab_script(command, firecracker_dir):
    variables = {
        **{name: os.environ[name] for name in PASSED_ON if name in os.environ},
        **variables_for(f"{disk.MOUNT_POINT}/root"),
        "SPACE_FIRECRACKER_DIR": firecracker_dir,
        "SPACE_IN_LAB": "1",
        "HOME": "/root",
        "PYTHONUNBUFFERED": "1",
        # Looking for plugins reads every installed package's metadata, which takes seconds here.
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    steps = [
        ["mount", "--mkdir", "-o", "noatime", "/dev/vda", disk.MOUNT_POINT],
        ["cd", str(REPO)],
        ["exec", "env", *(f"{name}={value}" for name, value in variables.items()), *command],
    ]
    return " && ".join(map(shlex.join, steps))


def run_in_lab(command, space, firecracker_dir):
    # Nothing can be fetched in the lab, and nothing built in good time.
    space("setup")
    ensure_compiler(space)
    package = kernel_package(space)
    kernel = machine.unpack_kernel(package, BUILD / "lab" / package.parent.name)
    with tempfile.TemporaryDirectory(prefix="space-lab-", dir="/var/tmp") as directory:
        image = Path(directory, "root.img")
        disk.make(image, space, firecracker_dir)
        return machine.run_script(kernel, image, lab_script(command, firecracker_dir))


def main(arguments):
    if arguments[:1] in (["-h"], ["--help"]):
        print(__doc__, end="")
        return 0
    is_script = arguments[:1] == ["--shell"]
    command = ["bash", "-c", *arguments[1:]] if is_script else [*PYTEST, *arguments]
    space = Space(os.environ.get("SPACE_TEST_ROOT", "/var/tmp/space-test"))
    if has_hardware_kvm():
        return subprocess.run(command, env={**os.environ, **variables_for(space.root)}).returncode

    firecracker_dir = os.environ.get("SPACE_FIRECRACKER_DIR")
    if not firecracker_dir and is_script:
        raise machine.LabError("SPACE_FIRECRACKER_DIR is not set")
    if not firecracker_dir:
        return subprocess.run([*command, "-p", "lab.skip_all"]).returncode
    if not is_script:
        # This finds a wrong argument before the boot, and compiles the tests at the host's speed.
        collected = subprocess.run([*command, "--collect-only"], stdout=subprocess.PIPE)
        if collected.returncode != 0:
            sys.stdout.buffer.write(collected.stdout)
            return collected.returncode
    return run_in_lab(command, space, os.path.abspath(firecracker_dir))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        sys.exit(main(sys.argv[1:]))
    except (machine.LabError, AssertionError) as error:
        sys.exit(f"lab: {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
