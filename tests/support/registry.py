"""A registry in the closed world, and images for it that are made of the host's own programs."""

import json
import re
import subprocess
import tarfile
from pathlib import Path

from support import images
from support.world import SPARE

REGISTRY = "registry.example.test"


def from_host(*paths, leave_out=()):
    """Files and trees as members of a layer, at the same paths, with links followed."""
    members = []
    for top in map(Path, paths):
        for path in [top, *sorted(top.rglob("*"))]:
            if path.is_file() and not any(re.search(pattern, str(path)) for pattern in leave_out):
                status = path.stat()
                # Python compares a module's time with the one in its bytecode.
                fields = {"mode": status.st_mode & 0o777, "mtime": int(status.st_mtime)}
                members.append(images.member(str(path).lstrip("/"), path.read_bytes(), **fields))
    return members


def libraries_of(*programs):
    listed = subprocess.run(["ldd", *programs], stdout=subprocess.PIPE, text=True, check=True).stdout
    return set(re.findall(r"(/\S+) \(0x", listed))


def shell_layer():
    """BusyBox, and the files that every image has."""
    applets = subprocess.run(["/bin/busybox", "--list"], stdout=subprocess.PIPE, text=True, check=True)
    return [
        *map(images.directory, ("bin", "etc", "root")),
        images.directory("tmp", mode=0o1777),
        *from_host("/bin/busybox"),
        *(images.symlink(f"bin/{name}", "busybox") for name in applets.stdout.split() if name != "busybox"),
        images.member("etc/passwd", b"root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n"),
    ]


def tree_layer(directory, prefix):
    """What is in `directory`, below `prefix`, with its owners and modes."""
    with tarfile.open("/dev/null", "w") as describer:
        return [
            (
                describer.gettarinfo(path, str(prefix / path.relative_to(directory))),
                path.read_bytes() if path.is_file() else b"",
            )
            for path in [directory, *sorted(directory.rglob("*"))]
        ]


class Registry:
    """https://REGISTRY, with the world's certificate."""

    def __init__(self, world):
        self._world = world
        self._home = world.directory / "registry"
        self._home.mkdir()
        tls = {"certificate": str(world.certificate), "key": str(world.certificate)}
        configuration = {
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": str(self._home / "data")}},
            "http": {"addr": f"{SPARE}:443", "tls": tls},
        }
        (self._home / "config.yml").write_text(json.dumps(configuration))
        with open(self._home / "log", "w") as log:
            argv = ("docker-registry", "serve", self._home / "config.yml")
            world.internet.start(*argv, address=SPARE, port=443, stdout=log, stderr=log)
        world.set_dns(registry=SPARE)

    def add(self, name, layers, *settings):
        """`settings` are options of `umoci config`. Returns the image's reference."""
        source = images.make_layout(self._home / "layout", layers, *settings, tag=re.sub("[:/]", "-", name))
        return self.copy(source, name)

    def copy(self, source, name):
        # An emulated guest unpacks zstd several times faster than gzip.
        options = ("-q", "--dest-compress-format=zstd", "--dest-compress-level=1")
        self._world.host.run("skopeo", "copy", *options, source, f"docker://{REGISTRY}/{name}")
        return f"{REGISTRY}/{name}"
