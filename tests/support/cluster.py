"""Kubernetes on one node, from its real programs. dnsmasq, in a pod, stands in for CoreDNS."""

import json
import shutil
from pathlib import Path

from support.engines import CGROUP, CURL_IMAGE, IMAGE, POD_NETWORK, SHIPPED, Containerd, box_layers
from support.servers import SERVERS
from support.space import wait_until
from support.world import HOST, RESOLVER

PROGRAMS = Path(f"{SERVERS.parent}-kubernetes/bin")
DNS = "10.96.0.10"
WEB = "10.96.0.80"
PATIENCE = "40s"
# The kubelet would write these. It finds them so already, in files that cover the machine's.
TUNABLES = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1000000,
    "kernel/keys/root_maxbytes": 25000000,
}
PAUSE_COMMAND = [
    "--config.entrypoint=" + word for word in ("sh", "-c", "trap exit TERM; tail -f /dev/null & wait")
]


def container(name, script, image=IMAGE, **members):
    return {"name": name, "image": image, "command": ["sh", "-c", script], **members}


def manifest(kind, name, metadata=None, **members):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, **(metadata or {})}, **members}


def pod(name, *containers, annotations=None, **spec):
    spec = {"runtimeClassName": "space", "restartPolicy": "Never", "containers": list(containers), **spec}
    return manifest("Pod", name, {"labels": {"app": name}, "annotations": annotations or {}}, spec=spec)


def service(name, address, port, protocol="TCP"):
    spec = {"selector": {"app": name}, "clusterIP": address, "ports": [{"port": port, "protocol": protocol}]}
    return manifest("Service", name, spec=spec)


class Cluster:
    """`cluster("get", "pods")` runs kubectl, in the namespace `ci`."""

    def __init__(self, node):
        self.node = node
        self.directory = node.directory
        node.require(str(PROGRAMS / "kubelet"))
        self.containerd = Containerd(node, namespace="k8s.io")
        self.containerd.load()
        self.containerd.load(Containerd.PAUSE, None, *PAUSE_COMMAND)
        self.containerd.load(CURL_IMAGE, box_layers("/usr/bin/curl", shutil.which("dnsmasq")))
        self.kubeconfig = self._write(
            "kubeconfig",
            apiVersion="v1",
            kind="Config",
            clusters=[
                {"name": "c", "cluster": {"server": f"https://{HOST}:6443", "insecure-skip-tls-verify": True}}
            ],
            users=[{"name": "u", "user": {"token": "the-tests-own"}}],
            contexts=[{"name": "x", "context": {"cluster": "c", "user": "u", "namespace": "ci"}}],
            **{"current-context": "x"},
        )
        self.prefix = [PROGRAMS / "kubectl", f"--kubeconfig={self.kubeconfig}"]
        self._start_control_plane()
        self._start_node()
        self("create", "namespace", "ci")
        self("apply", "-f", SHIPPED / "runtime-class.yaml")
        wait_until(lambda: "default" in self("get", "serviceaccounts").out, "the namespace's account")
        self._start_dns()

    def _write(self, name, **document):
        (self.directory / name).write_text(json.dumps(document))
        return self.directory / name

    def _start_control_plane(self):
        here, start = self.directory, self.node.start
        (here / "tokens").write_text("the-tests-own,admin,1,system:masters\n")
        self.node("openssl", "genrsa", "-out", here / "account.key", 2048)
        start(PROGRAMS / "etcd", f"--data-dir={here}/etcd")
        start(
            *(
                PROGRAMS / "kube-apiserver",
                "--etcd-servers=http://127.0.0.1:2379",
                f"--advertise-address={HOST}",
            ),
            *(f"--cert-dir={here}/certs", f"--token-auth-file={here}/tokens", "--allow-privileged"),
            *(
                f"--service-account-key-file={here}/account.key",
                "--service-account-issuer=https://kubernetes",
            ),
            *(
                f"--service-account-signing-key-file={here}/account.key",
                "--service-cluster-ip-range=10.96.0.0/16",
            ),
            "--kubelet-preferred-address-types=InternalIP",
            ready=[*self.prefix, "get", "--raw=/readyz"],
        )
        common = (f"--kubeconfig={self.kubeconfig}", "--leader-elect=false", "--secure-port=0")
        start(
            PROGRAMS / "kube-controller-manager",
            *common,
            f"--root-ca-file={here}/certs/apiserver.crt",
            f"--flex-volume-plugin-dir={here}/plugins",
        )
        start(PROGRAMS / "kube-scheduler", *common)

    def _start_node(self):
        for name, value in TUNABLES.items():
            own = self.directory / name.replace("/", ".")
            own.write_text(f"{value}\n")
            self.node("mount", "--bind", own, f"/proc/sys/{name}")
        cgroups = Path("/sys/fs/cgroup")
        for hierarchy in [cgroups] if (cgroups / "cgroup.procs").exists() else cgroups.iterdir():
            (hierarchy / CGROUP).mkdir(exist_ok=True)
        settings = self._write(
            "kubelet.json",
            apiVersion="kubelet.config.k8s.io/v1beta1",
            kind="KubeletConfiguration",
            authentication={"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
            authorization={"mode": "AlwaysAllow"},
            cgroupRoot=f"/{CGROUP}",
            clusterDNS=[DNS],
            clusterDomain="cluster.local",
            evictionHard={"nodefs.available": "0%"},
            failSwapOn=False,
            imageGCHighThresholdPercent=100,
            oomScoreAdj=0,
            syncFrequency="2s",
            volumePluginDir=f"{self.directory}/plugins",
        )
        common = (f"--kubeconfig={self.kubeconfig}", "--hostname-override=node")
        self.node.start(
            PROGRAMS / "kubelet",
            *common,
            f"--config={settings}",
            f"--node-ip={HOST}",
            ready=[*self.prefix, "wait", "--for=condition=Ready", "node/node", "--timeout=1s"],
        )
        conntrack = ("max-per-core=0", "tcp-timeout-established=0", "tcp-timeout-close-wait=0")
        self.node.start(
            PROGRAMS / "kube-proxy",
            *common,
            "--masquerade-all",
            f"--cluster-cidr={POD_NETWORK}",
            "--oom-score-adj=0",
            *(f"--conntrack-{each}" for each in conntrack),
        )

    def _start_dns(self):
        options = f"--no-resolv --server={RESOLVER} --local=/cluster.local/"
        options += f" --host-record=web.ci.svc.cluster.local,{WEB}"
        server = container("dns", f"exec /usr/sbin/dnsmasq --no-daemon --user=root {options}", CURL_IMAGE)
        self.apply(
            pod("dns", server, runtimeClassName=None, terminationGracePeriodSeconds=0),
            service("dns", DNS, 53, "UDP"),
        )
        self.wait("dns", "condition=Ready")

    def __call__(self, *arguments, **options):
        return self.node(*self.prefix, *arguments, **options)

    def apply(self, *manifests):
        self("apply", "-f", "-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": manifests}))

    def get(self, *what):
        return json.loads(self("get", *what, "-o", "json").out)

    def wait(self, name, condition, kind="pod"):
        done = self("wait", f"{kind}/{name}", f"--for={condition}", f"--timeout={PATIENCE}", code=None)
        assert done.returncode == 0, (
            self("describe", kind, name).out + self("logs", f"{kind}/{name}", code=None).out
        )

    def sh(self, name, script, *options, **how):
        return self("exec", name, *options, "--", "sh", "-c", script, **how).out.strip()

    def close(self):
        self("delete", "jobs,pods", "--all", "--grace-period=1", "--timeout=120s")
