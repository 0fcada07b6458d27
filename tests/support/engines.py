"""A node in the closed world, with real container engines that have space-runtime as a runtime.

The node is the world's host. What the engines write outside their own directories lands in mounts of its
own, and the machine's sysctls are read-only to them.
"""

import contextlib
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import images
from support.registry import from_host, libraries_of
from support.servers import SERVERS
from support.space import BUILD, REPO, wait_for_exit, wait_until
from support.world import HOST

ENGINES = Path(f"{SERVERS.parent}-engines")
SHIPPED = REPO / "examples/containers"
CNI_PLUGINS = "/usr/lib/cni"
IMAGE = "example.test/box:v1"
CURL_IMAGE = "example.test/curl:v1"
CGROUP = "space-tests"
POD_NETWORK = "10.244.0.0/24"
POD, POD_GATEWAY = "10.245.0.2", "10.245.0.1"

PRIVATE_MOUNTS = """
mount -t tmpfs -o mode=755 tmpfs /run
mkdir "$1/lib" "$1/log"
mount --bind "$1/lib" /var/lib
mount --bind "$1/log" /var/log
mount --bind /proc/sys/net /proc/sys/net
mount --rbind /proc/sys /proc/sys
mount -o remount,bind,ro /proc/sys
mount --bind -o ro /sys/module /sys/module
mount --make-rshared /var/lib
mount --make-rshared /run
"""


def box_layers(*programs):
    """BusyBox, with awkward files and a second layer that deletes some."""
    lower, upper = images.busybox_layers()
    have = {info.name for info, _ in lower}
    applets = subprocess.check_output(["/bin/busybox", "--list"], text=True).split()
    links = [images.symlink(f"bin/{name}", "busybox") for name in applets if f"bin/{name}" not in have]
    rest = [images.directory("tmp", mode=0o1777), images.directory("var"), images.symlink("var/run", "/run")]
    return [
        lower + links + rest,
        upper + (from_host(*programs, *libraries_of(*programs)) if programs else []),
    ]


class Node:
    """`node.space` runs the toolkit and any other program there."""

    def __init__(self, world, space):
        self.world = world
        # Not in /tmp, which in the lab is an overlay and so cannot hold one.
        self.directory = Path(tempfile.mkdtemp(prefix="node-", dir=space.root))
        self.wrapper = self.directory / "bin/space-runtime"
        self.wrapper.parent.mkdir()
        first = [
            self.wrapper.parent,
            os.environ.get("SPACE_TEST_CONTAINERD"),
            ENGINES / "usr/bin",
            ENGINES / "usr/sbin",
        ]
        path = ":".join(str(each) for each in (*first, space.env["PATH"]) if each)
        self.space = world.tools(space).using(PATH=path, HOME=str(self.directory))
        # An engine passes little of its environment on.
        kept = [f"{k}={v}" for k, v in self.space.env.items() if k.startswith("SPACE_") or k in world.env]
        self.wrapper.write_text(f'#!/bin/sh\nexec env {shlex.join(kept)} {BUILD}/bin/space-runtime "$@"\n')
        self.wrapper.chmod(0o755)
        world.host.run("sh", "-ec", PRIVATE_MOUNTS, "sh", self.directory)
        world.host.sysctl("net.ipv4.ip_forward", 1)
        self._daemons = []

    def __call__(self, *argv, **options):
        return self.space.tool(*argv, **options)

    def require(self, *programs):
        for program in programs:
            if not shutil.which(program, path=self.space.env["PATH"]):
                pytest.skip(f"{program} is not installed")

    def start(self, *argv, ready=None):
        """A daemon, whose output goes to NAME.log. `ready` is a command that succeeds once it serves."""
        log = self.directory / f"{Path(argv[0]).name}.log"
        with open(log, "a") as output:
            daemon = self.world.host.start(*argv, env=self.space.env, stdout=output, stderr=output)
        self._daemons.append(daemon)

        def serves():
            assert daemon.poll() is None, log.read_text()[-3000:]
            return self(*ready, code=None).returncode == 0

        if ready:
            wait_until(serves, f"{argv[0]} to serve")
        return daemon

    def archive(self, name=IMAGE, layers=None, *settings):
        """The image as `docker save` would write it."""
        stem = self.directory / re.sub(r"\W", "-", name)
        if not stem.with_suffix(".tar").exists():
            layout = images.make_layout(
                stem, layers or box_layers(), "--config.env=PATH=/bin:/usr/bin", *settings
            )
            subprocess.run(["skopeo", "copy", "-q", layout, f"docker-archive:{stem}.tar:{name}"], check=True)
        return stem.with_suffix(".tar")

    def set_policies(self, **policies):
        """`policy` and `widest`. One that is left out is removed."""
        directory = self.space.root / "runtime"
        shutil.rmtree(directory, ignore_errors=True)
        for name, policy in policies.items():
            directory.mkdir(exist_ok=True)
            (directory / f"{name}.json").write_text(json.dumps(policy))

    def processes(self):
        """The pids of all that the node's programs have left, which only they share its mounts with."""
        own = os.readlink(f"/proc/{self.world.host.pid}/ns/mnt")
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            with contextlib.suppress(OSError):
                if pid != self.world.host.pid and os.readlink(f"/proc/{pid}/ns/mnt") == own:
                    yield pid

    def close(self):
        for daemon in reversed(self._daemons):
            daemon.kill()
            daemon.wait()
        self.space.remove(
            {d["id"] for d in self("space-list", "--all").descriptors if "container" in d["labels"]}
        )
        for pid in list(self.processes()):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            wait_for_exit(pid)
        keys = [key for key in self.space("cache", "ls", "-q").out.split() if key.startswith("image-")]
        if keys:
            self.space("cache", "rm", *keys)
        self.set_policies()
        for top in (*Path("/sys/fs/cgroup").glob(f"*/{CGROUP}"), Path("/sys/fs/cgroup", CGROUP)):
            for group, _, _ in os.walk(top, topdown=False):
                os.rmdir(group)
        self.world.host.run("umount", "--lazy", "/var/lib", "/var/log", "/run")
        shutil.rmtree(self.directory)


@contextlib.contextmanager
def pod_network(node):
    """The path of a namespace with POD's address, which the node routes to the world unmasked."""
    node("ip", "netns", "add", "pod")
    try:
        node.world.host.ip(
            "link add pod type veth peer name eth0 netns pod",
            f"address add {POD_GATEWAY}/24 dev pod",
            "link set pod up",
        )
        steps = f"link set lo up\nlink set eth0 up\naddress add {POD}/24 dev eth0\n"
        steps += f"route add default via {POD_GATEWAY}\n"
        node("ip", "-netns", "pod", "-batch", "-", input=steps)
        node.world.internet.ip(f"route replace {POD} via {HOST}")
        yield "/run/netns/pod"
    finally:
        node("ip", "link", "delete", "pod", code=None)
        node("ip", "netns", "delete", "pod")


class Containerd:
    """With the shipped configuration. `containerd("tasks", "ls")` runs ctr."""

    SOCKET = "/run/containerd/containerd.sock"
    PAUSE = "example.test/pause:v1"

    def __init__(self, node, namespace=CGROUP, default="runc"):
        node.require("containerd", "ctr")
        self.node = node
        self.prefix = ["ctr", "--namespace", namespace]
        networks = node.directory / "networks"
        networks.mkdir(exist_ok=True)
        bridge = {
            "type": "bridge",
            "bridge": "pods0",
            "isDefaultGateway": True,
            "ipMasq": True,
            "hairpinMode": True,
        }
        bridge["ipam"] = {"type": "host-local", "subnet": POD_NETWORK}
        plugins = [bridge, {"type": "portmap", "capabilities": {"portMappings": True}}]
        (networks / "pods.conflist").write_text(
            json.dumps({"cniVersion": "1.0.0", "name": "pods", "plugins": plugins})
        )
        cri = '[plugins."io.containerd.grpc.v1.cri"'
        own = f"""version = 2
            {cri}]
            sandbox_image = "{self.PAUSE}"
            restrict_oom_score_adj = true
            {cri}.containerd]
            default_runtime_name = "{default}"
            {cri}.containerd.runtimes.runc]
            runtime_type = "io.containerd.runc.v2"
            {cri}.cni]
            bin_dir = "{CNI_PLUGINS}"
            conf_dir = "{networks}"
            {cri}.registry]
            config_path = "{node.directory}/registries"
            [plugins."io.containerd.internal.v1.opt"]
            path = "{node.directory}/opt"
        """
        self.configuration = node.directory / "containerd.toml"
        shipped = (SHIPPED / "containerd.toml").read_text()
        self.configuration.write_text(own + shipped.replace("SystemdCgroup = true", "SystemdCgroup = false"))
        self.start()

    def start(self):
        self.daemon = self.node.start(
            "containerd", "--config", self.configuration, ready=["ctr", "--connect-timeout=1s", "version"]
        )

    def __call__(self, *arguments, **options):
        return self.node(*self.prefix, *arguments, **options)

    def load(self, *image):
        self("images", "import", self.node.archive(*image))

    def run_argv(self, name, *command, options=(), image=IMAGE):
        return [*self.prefix, "run", "--runc-binary", "space-runtime", *options, image, name, *command]

    def remove_all(self):
        for name in self("tasks", "ls", "-q").out.split():
            self("tasks", "rm", "--force", name)
        for name in self("containers", "ls", "-q").out.split():
            self("containers", "rm", name)


class Docker:
    def __init__(self, node):
        node.require("dockerd", "containerd")
        self.node = node
        settings = json.loads((SHIPPED / "daemon.json").read_text())
        settings |= {
            "storage-driver": "overlay2",
            "cgroup-parent": f"/{CGROUP}",
            "exec-opts": ["native.cgroupdriver=cgroupfs"],
        }
        if " 20." in node("dockerd", "--version").out:
            settings["deprecated-key-path"] = f"{node.directory}/key.json"
        (node.directory / "daemon.json").write_text(json.dumps(settings))
        node.start("dockerd", "--config-file", node.directory / "daemon.json", ready=["docker", "version"])

    def __call__(self, *arguments, **options):
        return self.node("docker", *arguments, **options)


class Podman:
    def __init__(self, node):
        node.require("podman")
        shipped = (
            (SHIPPED / "containers.conf")
            .read_text()
            .replace("/usr/local/bin/space-runtime", str(node.wrapper))
        )
        own = """[engine]
            cgroup_manager = "cgroupfs"
            events_logger = "file"
            lock_type = "file"
        """
        rest = f'[network]\nnetwork_config_dir = "{node.directory}/podman-networks"\n'
        (node.directory / "containers.conf").write_text(shipped.replace("[engine]", own) + rest)
        self.space = node.space.using(CONTAINERS_CONF=str(node.directory / "containers.conf"))

    def __call__(self, *arguments, **options):
        return self.space.tool("podman", "--storage-driver=overlay", "--runtime=space", *arguments, **options)
