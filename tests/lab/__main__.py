"""Runs the system tests on real Firecracker, under its jailer.

    tests/lab/run [PYTEST ARGUMENT]...    tests/system and containerd's, unless other paths are given
    tests/lab/run --shell SCRIPT          a Bash script instead, with the tools in PATH and a root set up

With hardware KVM they run directly. Otherwise they run in the lab, which needs `firecracker` and `jailer` in
SPACE_FIRECRACKER_DIR; without those, they are reported as skipped. Paths are relative to the checkout.
"""

import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from lab import disk, machine
from lab.script import lab_script, variables_for
from support.space import Space
from support.templates import COMPILER, ensure_compiler, templates

SUITES = "tests/system tests/runtime/test_bundles.py tests/runtime/test_containerd.py"
PYTEST = [sys.executable, "-m", "pytest", "-o", f"testpaths={SUITES}", "-m", "not slow"]


def has_hardware_kvm():
    flags = Path("/proc/cpuinfo").read_text()
    return os.access("/dev/kvm", os.R_OK | os.W_OK) and re.search(r"\b(vmx|svm)\b", flags)


def run_in_lab(command, space, firecracker_dir):
    # Nothing can be fetched in the lab, and nothing built in good time.
    space("setup")
    ensure_compiler(space)
    # The slow tests of Docker need one more, which they build when they run outside the lab.
    names = [
        "default",
        COMPILER,
        *(n for n in ("engines", "e2b-base", "e2b-keeper") if f"{n}:latest" in templates(space)),
    ]
    kernel = machine.kernel_of(space)
    with tempfile.TemporaryDirectory(prefix="space-lab-", dir="/var/tmp") as directory:
        image = Path(directory, "root.img")
        disk.make(image, space, firecracker_dir, names)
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
