"""What a root holds on the host, found without asking the toolkit."""

import os
from pathlib import Path

from support.space import BUILD


def _names(directory):
    return os.listdir(directory) if directory.is_dir() else []


def _processes(root):
    """Those in the root's cgroups, and helpers that name the root in their environment."""
    group = f"/space-{os.stat(root / 'run').st_dev}/"
    for pid in filter(str.isdigit, os.listdir("/proc")):
        process = Path("/proc", pid)
        try:
            ours = group in (process / "cgroup").read_text() or (
                os.readlink(process / "exe").startswith(f"{BUILD}/libexec/")
                and f"SPACE_ROOT={root}".encode() in (process / "environ").read_bytes().split(b"\0")
            )
            if ours and (command := (process / "cmdline").read_bytes()):
                yield f"process {pid} {os.fsdecode(command.split(bytes(1))[0])}"
        except OSError:
            continue


def inventory(root):
    """A set of lines. Objects that a tag, a cache, a base or a sandbox holds are not in it."""
    root = Path(root)
    if not (root / "run").is_mount():
        return set()
    found = set(_processes(root))
    for line in Path("/proc/self/mountinfo").read_text().splitlines():
        if (point := line.split()[4]).startswith(f"{root}/run/"):
            found.add(f"mount {point}")
    cgroups = Path("/sys/fs/cgroup")
    for hierarchy in (".", "cpu", "cpuacct", "memory", "pids"):
        parent = cgroups / hierarchy / f"space-{os.stat(root / 'run').st_dev}"
        found.update(f"cgroup {parent / name}" for name in _names(parent) if (parent / name).is_dir())
    for directory in ("sandboxes", "names", "families", "run/families", "store/sandboxes", "store/staging"):
        found.update(f"file {directory}/{name}" for name in _names(root / directory))
    found.update(f"file run/{name}" for name in _names(root / "run") if len(name) == 16 and "." not in name)
    refs = [
        *root.glob("bases/*/*"),
        *root.glob("tags/*"),
        *root.glob("caches/*"),
        *root.glob("tenants/*/tags/*"),
        *root.glob("tenants/*/caches/*"),
        *root.glob("sandboxes/*/refs/*"),
    ]
    kept = {ref.read_text() for ref in refs}
    found.update(f"object {name}" for name in _names(root / "store/objects") if name not in kept)
    return found
