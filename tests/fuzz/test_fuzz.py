"""Runs each libFuzzer target from its seeds. `make sanitized` builds them."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from support.space import BUILD, TIMEOUT

SEEDS = Path(__file__).parent / "seeds"
TARGETS = sorted(path.stem for path in Path(__file__).parent.glob("*.cc") if path.stem != "fuzz")
SHORT_RUNS = 5000
LONG_SECONDS = int(os.environ.get("SPACE_FUZZ_SECONDS", 300))


def fuzz(target, directory, *flags, timeout=TIMEOUT):
    """Returns how many inputs ran. An input that fails is left in `directory`, and the report names it."""
    (directory / "corpus").mkdir()
    assert any((SEEDS / target).iterdir())
    limits = ["-max_len=4096", "-timeout=120", "-malloc_limit_mb=64", f"-artifact_prefix={directory}/"]
    done = subprocess.run(
        [
            BUILD / f"sanitized/fuzz/fuzz-{target}",
            "-print_funcs=0",
            *limits,
            *flags,
            "corpus",
            SEEDS / target,
        ],
        cwd=directory,
        env={**os.environ, "ASAN_OPTIONS": "allow_addr2line=1:quarantine_size_mb=16"},
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        timeout=timeout,
    )
    assert done.returncode == 0, re.sub(r"(?m)^#\d+\t.*\n", "", done.stderr)
    return int(re.search(r"^Done (\d+) runs", done.stderr, re.M)[1])


@pytest.mark.parametrize("target", TARGETS)
def test_a_short_run_finds_nothing(target, tmp_path):
    assert fuzz(target, tmp_path, "-seed=1", f"-runs={SHORT_RUNS}") >= SHORT_RUNS


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
def test_a_long_run_finds_nothing(target, tmp_path):
    assert fuzz(target, tmp_path, f"-max_total_time={LONG_SECONDS}", timeout=LONG_SECONDS + TIMEOUT) > 0
