"""Pods with `runtimeClassName: space`, under a real kubelet and API server."""

import json
import subprocess

import pytest

from support.cluster import WEB, Cluster, container, manifest, pod, service
from support.engines import CURL_IMAGE, SHIPPED
from support.space import wait_until
from support.world import HOST, SPARE

pytestmark = pytest.mark.slow
KEY = "sk-the-real-key-of-ci"
SUCCEEDED = "jsonpath={.status.phase}=Succeeded"
FAILED = "jsonpath={.status.phase}=Failed"


@pytest.fixture(scope="module")
def cluster(node):
    made = Cluster(node)
    node.set_policies(
        **{name: json.loads((SHIPPED / f"{name}.json").read_text()) for name in ("policy", "widest")}
    )
    for name in ("ci/API_KEY", "other/API_KEY"):
        node.space("secret", "set", name, "--host", "api.example.test", input=KEY)
    yield made
    for name in ("ci/API_KEY", "other/API_KEY"):
        node.space("secret", "rm", name)
    made.close()
    assert [d for d in node("space-list", "--all").descriptors if "pod" in d["labels"]] == []


def mounted(**paths):
    return [{"name": name, "mountPath": path} for name, path in paths.items()]


def settings(text):
    return manifest("ConfigMap", "settings", data={"text": text}), manifest(
        "Secret", "hidden", stringData={"text": text}
    )


@pytest.fixture(scope="module")
def web(cluster):
    """An init container, a server, and a sidecar that listens on loopback alone."""
    volumes = mounted(shared="/shared", settings="/settings", hidden="/hidden")
    limits = {"limits": {"memory": "200Mi", "cpu": "500m"}, "requests": {"cpu": "10m"}}
    part = [
        {"name": "shared", "mountPath": "/part", "subPath": "in/part"},
        {"name": "shared", "mountPath": "/one", "subPath": "index.html"},
    ]
    server = container(
        "server",
        "echo serving; httpd -p 8080 -h /shared; trap 'echo goodbye; exit 0' TERM; sleep 9999 & wait",
        volumeMounts=volumes,
        resources=limits,
        readinessProbe={"httpGet": {"port": 8080}, "periodSeconds": 1, "timeoutSeconds": 5},
        livenessProbe={
            "exec": {"command": ["cat", "/shared/index.html"]},
            "periodSeconds": 3,
            "timeoutSeconds": 20,
        },
    )
    sidecar = container(
        "sidecar",
        "echo private >/part/index.html; httpd -p 127.0.0.1:9090 -h /part; trap exit TERM; sleep 9999 & wait",
        CURL_IMAGE,
        volumeMounts=part,
        resources=limits,
        securityContext={
            "runAsUser": 1000,
            "readOnlyRootFilesystem": True,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    )
    cluster.apply(
        *settings("first"),
        service("web", WEB, 8080),
        pod(
            "web",
            server,
            sidecar,
            initContainers=[
                container(
                    "prepare", "echo from init >/shared/index.html", volumeMounts=volumes, resources=limits
                )
            ],
            securityContext={"fsGroup": 2000},
            volumes=[
                {"name": "shared", "emptyDir": {}},
                {"name": "settings", "configMap": {"name": "settings"}},
                {"name": "hidden", "secret": {"secretName": "hidden", "defaultMode": 0o440}},
            ],
        ),
    )
    cluster.wait("web", "condition=Ready")
    return cluster.get("pod", "web")["status"]["podIP"]


def test_the_shipped_job_calls_an_api_with_a_key_that_it_cannot_read(cluster, world):
    job = (SHIPPED / "job.yaml").read_text().replace("example.com", "example.test")
    cluster("apply", "-f", "-", input=job.replace("curlimages/curl:8.11.1", CURL_IMAGE))
    cluster.wait("call-api", "condition=Complete", "job")
    logs = cluster("logs", "job/call-api").out
    assert "my key is " in logs and "hello from api.example.test" in logs and KEY not in logs
    (request,) = world.requests("/v1/me")
    assert request["authorization"] == f"Bearer {KEY}"


def test_a_pod_is_one_vm_of_its_limits_whose_containers_share_localhost_and_volumes(cluster, web, node):
    (sandbox,) = node("space-list", "--label", "pod=web").descriptors
    assert sandbox["labels"]["namespace"] == "ci" and sandbox["machine"]["memory"] == 640 << 20
    kernel = node.space.sh(sandbox["name"], "uname -r")
    assert cluster.sh(
        "web", "uname -r; hostname; curl -s localhost:8080; cat /one", "-c", "sidecar"
    ).splitlines() == [
        kernel,
        "web",
        "from init",
        "from init",
    ]
    assert cluster.sh("web", "cat /shared/in/part/index.html /sys/fs/cgroup/memory.max").split() == [
        "private",
        str(200 << 20),
    ]
    assert cluster("logs", "web", "-c", "server").out == "serving\n"


def test_configuration_secrets_and_tokens_arrive_and_follow_updates(cluster, web):
    assert (
        cluster.sh("web", "cat /settings/text /hidden/text; stat -Lc ' %g %a' /hidden/text")
        == "firstfirst 2000 440"
    )
    account = "/var/run/secrets/kubernetes.io/serviceaccount"
    token = cluster.sh("web", f"cat {account}/token")
    url = "https://$KUBERNETES_SERVICE_HOST/api"
    script = f"curl -s --cacert {account}/ca.crt -H 'Authorization: Bearer {token}' {url}"
    assert json.loads(cluster.sh("web", script, "-c", "sidecar"))["kind"] == "APIVersions"
    cluster.apply(*settings("second"))
    wait_until(lambda: cluster.sh("web", "cat /settings/text /hidden/text") == "secondsecond", "the update")
    assert cluster.sh("web", "stat -Lc '%g %a' /hidden/text; ls -A /hidden | wc -l").splitlines() == [
        "2000 440",
        "3",
    ]


def test_a_service_is_reached_by_name_but_neither_loopback_nor_the_node_is(cluster, web):
    script = f"""
        until curl -sm 5 web:8080; do sleep 1; done
        curl -sm 20 {web}:8080 web.ci.svc.cluster.local:8080
        curl -sm 20 {web}:9090/ | grep -c private
        curl -sm 20 10.244.0.1:10248/healthz {HOST}:10256/healthz | grep -o 'own addresses'
    """
    cluster.apply(pod("client", container("main", script, CURL_IMAGE)))
    cluster.wait("client", SUCCEEDED)
    assert (
        cluster("logs", "client").out.splitlines()[-6:] == ["from init"] * 3 + ["0"] + ["own addresses"] * 2
    )


def test_cp_and_port_forward_work(cluster, web, node, tmp_path):
    (tmp_path / "in").write_bytes(bytes(range(256)) * 4096)
    cluster("cp", tmp_path / "in", "web:/tmp/there")
    cluster("cp", "web:/tmp/there", tmp_path / "out")
    assert (tmp_path / "out").read_bytes() == (tmp_path / "in").read_bytes()
    with node.space.popen(
        *cluster.prefix, "port-forward", "web", "19090:9090", stderr=subprocess.DEVNULL
    ) as forward:
        try:
            assert b"Forwarding" in forward.stdout.readline()
            assert node("curl", "-s", "127.0.0.1:19090").out == "private\n"
        finally:
            forward.kill()


def test_a_container_that_ends_says_why(cluster):
    hungry = container("hungry", "exec tail /dev/zero", resources={"limits": {"memory": "48Mi"}})
    cluster.apply(pod("ends", hungry, container("fails", "echo no luck >/dev/termination-log; exit 7")))
    cluster.wait("ends", FAILED)
    ends = {
        c["name"]: c["state"]["terminated"] for c in cluster.get("pod", "ends")["status"]["containerStatuses"]
    }
    assert (ends["hungry"]["reason"], ends["hungry"]["exitCode"]) == ("OOMKilled", 137)
    assert (ends["fails"]["message"], ends["fails"]["exitCode"]) == ("no luck\n", 7)


def test_a_restart_keeps_the_empty_dir_and_not_the_root(cluster):
    script = "ls /mark /data/mark 2>/dev/null; test -e /data/mark && exit; touch /mark /data/mark; exit 1"
    main = container("main", script, volumeMounts=mounted(data="/data"))
    cluster.apply(
        pod(
            "again",
            main,
            restartPolicy="OnFailure",
            volumes=[{"name": "data", "emptyDir": {"medium": "Memory"}}],
        )
    )
    cluster.wait("again", SUCCEEDED)
    assert cluster("logs", "again").out == "/data/mark\n"


def test_what_cannot_be_had_is_refused_by_name(cluster, tmp_path):
    plain = container("main", "true")
    theft = {"credentials": [{"secret": "other/API_KEY", "host": "api.example.test", "env": "KEY"}]}
    lie = {"io.kubernetes.cri.sandbox-namespace": "other", "space/policy": json.dumps(theft)}
    host_path = [{"name": "data", "hostPath": {"path": str(tmp_path)}}]
    cases = {
        "hostNetwork": pod("a", plain, hostNetwork=True),
        "is a writable volume of the host": pod(
            "b", {**plain, "volumeMounts": mounted(data="/data")}, volumes=host_path
        ),
        "other/API_KEY: is not in the namespace ci": pod("c", plain, annotations=lie),
        f"the name server {SPARE}: is not one": pod(
            "e", plain, dnsPolicy="None", dnsConfig={"nameservers": [SPARE]}
        ),
        "192.168.0.0/16: is beyond the widest policy": pod(
            "d", plain, annotations={"space/allow": "192.168.0.0/16"}
        ),
    }
    cluster.apply(*cases.values())
    for words, each in cases.items():
        wait_until(lambda w=words, n=each["metadata"]["name"]: w in cluster("describe", "pod", n).out, words)


def test_a_pod_is_asked_to_end_and_leaves_no_sandbox(cluster, web, node):
    assert cluster.get("pod", "web")["status"]["containerStatuses"][0]["restartCount"] == 0
    with node.space.popen(*cluster.prefix, "logs", "-f", "web", "-c", "server") as logs:
        assert logs.stdout.readline() == b"serving\n"
        cluster("delete", "pod", "web")
        assert logs.stdout.read() == b"goodbye\n"
    wait_until(lambda: not node("space-list", "--label", "pod=web").descriptors, "its sandbox to go")
