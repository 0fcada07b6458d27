"""OCI bundles for space-runtime itself, with no engine in between."""

import json
import subprocess

from support import images
from support.engines import CGROUP, box_layers

ID = "c0ffee" * 8


class Bundles:
    """They share one root, which is a plain directory."""

    def __init__(self, node):
        self.node = node
        layout = images.make_layout(node.directory / "layout", box_layers("/usr/bin/curl"))
        self.rootfs = node.directory / "unpacked/rootfs"
        subprocess.run(
            ["umoci", "unpack", "--image", layout.removeprefix("oci:"), self.rootfs.parent], check=True
        )

    def write(
        self, script="sleep 9999", name=ID, process=None, linux=None, mounts=(), parent="plain", **members
    ):
        """Returns the bundle's directory."""
        kinds = ("pid", "network", "ipc", "uts", "mount")
        config = {
            "ociVersion": "1.0.2",
            "root": {"path": str(self.rootfs)},
            "process": {
                "args": ["sh", "-c", script],
                "env": ["PATH=/bin:/usr/bin"],
                "cwd": "/",
                **(process or {}),
            },
            "mounts": [
                {"destination": "/proc", "type": "proc"},
                {"destination": "/dev", "type": "tmpfs"},
                *mounts,
            ],
            "linux": {
                "namespaces": [{"type": k} for k in kinds],
                "cgroupsPath": f"/{CGROUP}/{name}",
                **(linux or {}),
            },
            **members,
        }
        bundle = self.node.directory / parent / name
        bundle.mkdir(parents=True, exist_ok=True)
        (bundle / "config.json").write_text(json.dumps(config))
        return bundle

    def __call__(self, *arguments, **options):
        return self.node("space-runtime", *arguments, **options)

    def run(self, *script, code=0, name=ID, **config):
        return self("run", "--bundle", self.write(*script, name=name, **config), name, code=code)

    def create(self, *script, name=ID, **config):
        """Returns the file that has its output."""
        bundle = self.write(*script, name=name, **config)
        self.node.space.shell(f"cd {bundle}; space-runtime create {name} </dev/null >log 2>&1 || ! cat log")
        return bundle / "log"

    def start(self, *script, name=ID, **config):
        log = self.create(*script, name=name, **config)
        self("start", name)
        return log

    def state(self, name=ID):
        return json.loads(self("state", name).out)

    def sh(self, script, name=ID, **options):
        return self("exec", name, "--", "sh", "-c", script, **options).out.strip()

    def in_pod_of(self, name, *more):
        """The `linux` of a container that shares the network of that one, and these namespaces too."""
        pid = self.state(name)["pid"]
        own = [{"type": kind} for kind in ("pid", "ipc", "uts", "mount") if kind not in more]
        shared = [{"type": kind, "path": f"/proc/{pid}/ns/{kind[:3]}"} for kind in ("network", *more)]
        return {"namespaces": own + shared}

    def remove_all(self):
        for name in self("list", "-q").out.split():
            self("delete", "--force", name)


def bind(source, destination, *options):
    return {"destination": destination, "type": "bind", "source": str(source), "options": ["rbind", *options]}
