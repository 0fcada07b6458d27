"""Runs the commands of a page of the manual, and compares what they print with what it shows."""

import re

from support.space import REPO
from support.world import ORIGIN

# A block of commands, and the block of their output if one follows.
STEP = re.compile(r"^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.MULTILINE | re.DOTALL)
END_OF_STEP = "--- end of step ---"
TUTORIAL = (REPO / "docs/tutorial.md").read_text()
WITH_PIP = re.search(r"^## Learn what a job needs\n.*?(?=^## )", TUTORIAL, re.MULTILINE | re.DOTALL)[0]


def is_as_shown(printed, shown):
    """`…` stands for any text within a line, and the width of a table's columns does not matter."""
    pattern = ".*".join(map(re.escape, re.sub(" +", " ", shown).split("…")))
    return re.fullmatch(pattern, re.sub(" +", " ", printed)) is not None


def follow(text, space, directory):
    steps = STEP.findall(text)
    assert steps and text.count("```") == sum(4 if shown else 2 for _, shown in steps), "a block is not run"

    script = "exec 2>&1\n" + "".join(f"{commands}echo '{END_OF_STEP}'\n" for commands, _ in steps)
    *outputs, rest = space.tool("bash", "-c", script, cwd=directory, timeout=1800).out.split(
        f"{END_OF_STEP}\n"
    )
    assert (len(outputs), rest) == (len(steps), "")
    for (commands, shown), printed in zip(steps, outputs, strict=True):
        assert is_as_shown(printed, shown), f"{commands}printed:\n{printed}but the tutorial shows:\n{shown}"


def play(world, *names):
    """The reader reaches the real hosts. Here the closed world's own server has their names."""
    world.certificate = world.authority.issue(*names)
    world.set_dns(*(f"--address=/{name}/{ORIGIN}" for name in names))
