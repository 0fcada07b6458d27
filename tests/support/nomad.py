"""A Nomad cluster on the closed world's host, with the example's client settings."""

import contextlib
import json
import subprocess
import uuid
from pathlib import Path

from support.servers import SERVERS
from support.space import REPO, wait_until

EXAMPLES = REPO / "examples/nomad"
FIRST_PORT = 4646


def _common_settings(name, directory, port):
    return {
        "name": name,
        "data_dir": str(directory / "data"),
        "bind_addr": "127.0.0.1",
        "advertise": dict.fromkeys(("http", "rpc", "serf"), "127.0.0.1"),
        "ports": {"http": port, "rpc": port + 1, "serf": port + 2},
        "disable_update_check": True,
        "consul": {"auto_advertise": False, "server_auto_join": False, "client_auto_join": False},
        "acl": {"enabled": True},
    }


def _client_settings(root):
    return {
        "servers": [f"127.0.0.1:{FIRST_PORT + 1}"],
        "network_interface": "lo",
        "cpu_total_compute": 4000,
        "meta": {"space_root": str(root)},
        "options": {
            "fingerprint.denylist": "env_aws,env_azure,env_gce,env_digitalocean,consul,vault",
            "driver.allowlist": "raw_exec",
        },
    }


def _cgroups():
    """A client makes these for its tasks, and leaves them."""
    tops = [*Path("/sys/fs/cgroup").glob("nomad*"), *Path("/sys/fs/cgroup").glob("*/nomad")]
    return {directory for top in tops for directory in top.glob("**")}


class Nomad:
    """`workers` are `Space`s on the world's host: each agent gets the root and environment of one."""

    def __init__(self, world, workers):
        self._world, self._workers = world, workers
        self._cgroups_before = _cgroups()
        self._token = str(uuid.uuid4())
        self._agents = []
        self._start(
            "server", workers[0], server={"enabled": True, "bootstrap_expect": 1, "min_heartbeat_ttl": "5m"}
        )
        wait_until(lambda: self.get("status/leader"), "the server to lead")
        self("acl", "bootstrap", "-", input=self._token)
        for number, worker in enumerate(workers):
            self._start(
                f"worker-{number}", worker, EXAMPLES / "client.hcl", client=_client_settings(worker.root)
            )
        wait_until(lambda: len(self._ready()) == len(workers), "the workers to be ready")

    def _start(self, name, host, *files, **role):
        # A short path, since each task has a Unix socket deep in it.
        directory = self._world.directory / f"n{len(self._agents)}"
        directory.mkdir()
        port = FIRST_PORT + 10 * len(self._agents)
        (directory / "agent.json").write_text(json.dumps({**_common_settings(name, directory, port), **role}))
        argv = [
            SERVERS / "nomad",
            "agent",
            *(f"-config={file}" for file in (*files, directory / "agent.json")),
        ]
        # In our mount namespace, not the world's: its tasks must see the same mounts in a root as the test.
        host = host.using(PATH=f"{host.env['PATH']}:{SERVERS}")
        with open(directory / "log", "wb") as log:
            self._agents.append(host.popen("setpriv", "--pdeathsig=KILL", *argv, stdout=log, stderr=log))

    def _ready(self):
        return [node for node in self.get("nodes") or [] if node["Status"] == "ready"]

    def __call__(self, *arguments, **options):
        variables = {"NOMAD_ADDR": f"http://127.0.0.1:{FIRST_PORT}", "NOMAD_TOKEN": self._token}
        return (
            self._workers[0].using(**variables).tool(SERVERS / "nomad", *arguments, cwd=EXAMPLES, **options)
        )

    def get(self, path):
        """Nothing while the server has no answer."""
        url = f"http://127.0.0.1:{FIRST_PORT}/v1/{path}"
        answer = self._workers[0].tool("curl", "-sf", "-H", f"X-Nomad-Token: {self._token}", url, code=None)
        return json.loads(answer.out) if answer.returncode == 0 else None

    def worker_of(self, allocation):
        return self._workers[int(allocation["NodeName"].removeprefix("worker-"))]

    def log_of(self, allocation, stream="stdout"):
        logs = self._world.directory.glob(f"n?/data/alloc/{allocation['ID']}/alloc/logs/*.{stream}.0")
        return "".join(log.read_text() for log in logs)

    def account_of(self, allocation):
        events = (event for task in allocation["TaskStates"].values() for event in task["Events"])
        return "\n".join([*(event["DisplayMessage"] for event in events), self.log_of(allocation, "stderr")])

    def close(self):
        """Tasks outlive their agent, so they are stopped first."""
        for job in self.get("jobs"):
            if job["Status"] != "dead":
                self("job", "stop", "-detach", job["ID"])
        wait_until(
            lambda: all(a["ClientStatus"] not in ("pending", "running") for a in self.get("allocations")),
            "tasks to end",
        )
        for agent in self._agents:
            agent.kill()
            agent.wait()
        for secrets in self._world.directory.glob("n?/data/alloc/*/*/*"):
            if secrets.is_mount():
                subprocess.run(["umount", secrets], check=True)
        for directory in sorted(_cgroups() - self._cgroups_before, reverse=True):
            with contextlib.suppress(OSError):
                directory.rmdir()
