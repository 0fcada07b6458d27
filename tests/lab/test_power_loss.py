"""Kills the lab as a power cut would, and boots it again on the same disk. power_loss.py runs inside."""

import os
import sys
import tempfile
from pathlib import Path

import pytest

from lab import disk, machine
from lab.script import lab_script

FIRECRACKER_DIR = os.environ.get("SPACE_FIRECRACKER_DIR")


@pytest.mark.slow
@pytest.mark.skipif(not FIRECRACKER_DIR, reason="the lab needs Firecracker, in SPACE_FIRECRACKER_DIR")
def test_a_power_cut_loses_no_sandbox(toolkit):
    binaries = os.path.abspath(FIRECRACKER_DIR)
    kernel = machine.kernel_of(toolkit)
    with tempfile.TemporaryDirectory(prefix="space-lab-", dir="/var/tmp") as directory:
        image = Path(directory, "root.img")
        disk.make(image, toolkit, binaries, ["default"])

        def boot(part):
            script = lab_script([sys.executable, "-m", "lab.power_loss", part], binaries)
            return machine.run_script(kernel, image, script, keep_writes=True)

        with pytest.raises(machine.PowerCut):
            boot("before")
        assert boot("after") == 0
