"""A benchmark's options, and the root that it runs in."""

import argparse
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from support.space import Space

# A gateway that has something to decide. No benchmark of a sandbox sends traffic.
GATEWAY = ("--allow", "api.example.test")
NAME = "benchmark"

Samples = dict[str, list[float]]


def count(text: str) -> int:
    if not text.isdigit() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")
    return int(text)


def parser_for(description: str, rounds: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rounds", type=count, default=rounds, help=f"for each row (default {rounds})")
    return parser


@contextmanager
def tests_root() -> Iterator[Space]:
    """Sandboxes that are made meanwhile are removed at the end."""
    space = Space(os.environ.get("SPACE_TEST_ROOT", "/var/tmp/space-test"))
    space("setup")
    before = space.ids()
    try:
        yield space
    finally:
        space.remove(space.ids() - before)


def record_of(space: Space, name: str) -> Any:
    return json.loads((space.root / "sandboxes" / space.describe(name)["id"] / "record.json").read_text())


def traced_steps(stderr: str) -> dict[str, float]:
    """Milliseconds, from what SPACE_TRACE=1 prints. A tool's work on the sandbox NAME has the tool's name."""
    lines = re.findall(r"^(\S+): trace: (\S+): ([\d.]+) ms", stderr, re.MULTILINE)
    return {tool if step in (NAME, "create") else step: float(ms) for tool, step, ms in lines}
