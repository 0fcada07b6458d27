"""Templates that tests share. Each build takes a minute, so there is only one beside `default`."""

import json

COMPILER = "compiler"


def templates(space):
    """`space template ls --json`, by name and tag."""
    listed = map(json.loads, space.tool("space-template", "ls", "--json").stdout.splitlines())
    return {entry["name"]: entry for entry in listed}


def image_of(space, name):
    """The path of a template's ext4 image."""
    digest = templates(space)[name if ":" in name else f"{name}:latest"]["digest"]
    return space.root / "store/objects" / digest.replace("sha256:", "template-") / "disk.img"


def ensure_compiler(space):
    # The lab's copy was imported, so a build there would not recognise it.
    if f"{COMPILER}:latest" not in templates(space):
        space.tool("space-template", "build", COMPILER, "--include", "g++,make")
    return COMPILER


def kernel_package(space):
    """The Debian package that this root's guest kernel came from."""
    digest = json.loads((space.root / "host.json").read_text())["kernel"]["package"]
    return space.root / "artifacts" / digest / "kernel.deb"
