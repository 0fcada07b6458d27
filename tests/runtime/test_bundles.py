"""space-runtime against the OCI runtime specification, with bundles that the tests write."""

import json
import os
import signal
import socket
from pathlib import Path

import pytest

from support.bundles import ID, Bundles, bind
from support.engines import pod_network
from support.space import BUILD, wait_for_exit, wait_until


@pytest.fixture(scope="module")
def module_bundles(node):
    return Bundles(node)


@pytest.fixture
def runtime(module_bundles, space):
    yield module_bundles
    module_bundles.remove_all()


def hook(log, name):
    return {"path": "/bin/sh", "args": [name, "-c", f'echo "$0 $WORD $(cat)" >>{log}'], "env": ["WORD=w"]}


def test_the_lifecycle_has_its_states_and_its_hooks_in_order(runtime, tmp_path):
    said = tmp_path / "hooks"
    kinds = ("prestart", "createRuntime", "createContainer", "poststart", "poststop")
    hooks = {kind: [hook(said, kind)] for kind in kinds} | {"startContainer": [hook("/tmp/said", "inside")]}
    log = runtime.create("cut -c1-8 /tmp/said; trap 'exit 3' TERM; echo up; sleep 9999 & wait", hooks=hooks)
    pid = runtime.state()["pid"]
    assert runtime.state()["status"] == "created" and runtime.sh("ls /tmp") == "" and log.read_text() == ""
    assert "already exists" in runtime("create", "--bundle", log.parent, ID, code=4).err
    runtime("start", ID)
    wait_until(lambda: log.read_text().endswith("up\n"), "its output")
    assert log.read_text() == "/bin/sh \nup\n"
    for verb in ("start", "delete", "resume"):
        assert "the container is running" in runtime(verb, ID, code=4).err
    assert pid in json.loads(runtime("ps", "--format", "json", ID).out)
    runtime("kill", ID)
    wait_for_exit(pid)
    assert runtime.state()["status"] == "stopped"
    assert "container not running" in runtime("kill", ID, "9", code=4).err
    runtime("delete", ID)
    assert "does not exist" in runtime("state", ID, code=3).err
    lines = [line.split(" ", 2) for line in said.read_text().splitlines()]
    assert [(name, word) for name, word, _ in lines] == [(kind, "w") for kind in kinds]
    states = [(state["status"], state["pid"]) for state in (json.loads(text) for *_, text in lines)]
    assert states == [("creating", pid)] * 3 + [("running", pid), ("stopped", 0)]


def test_a_hook_that_fails_stops_the_create_and_is_logged(runtime, tmp_path):
    hooks = {
        "createRuntime": [{"path": "/bin/sh", "args": ["sh", "-c", "echo no way; exit 9"]}],
        "poststop": [hook(tmp_path / "said", "last")],
    }
    runtime(
        "--log", tmp_path / "log", "--log-format=json", "create", "-b", runtime.write(hooks=hooks), ID, code=1
    )
    assert (
        "createRuntime[0]: /bin/sh exited with 9: no way" in json.loads((tmp_path / "log").read_text())["msg"]
    )
    assert (tmp_path / "said").read_text().startswith("last") and runtime("list", "-q").out == ""


def test_a_process_has_the_user_powers_and_limits_that_it_is_given(runtime):
    raw = ["CAP_NET_RAW"]
    process = {
        "user": {"uid": 1000, "gid": 1001, "additionalGids": [7], "umask": 0o077},
        "capabilities": {
            "bounding": [*raw, "CAP_CHOWN"],
            "permitted": raw,
            "inheritable": raw,
            "ambient": raw,
        },
        "rlimits": [
            {"type": "RLIMIT_NOFILE", "soft": 99, "hard": 100},
            {"type": "RLIMIT_CORE", "soft": 2**64 - 1, "hard": 2**64 - 1},
        ],
        "noNewPrivileges": True,
        "oomScoreAdj": 77,
        "cwd": "/new/place",
    }
    linux = {
        "seccomp": {
            "defaultAction": "SCMP_ACT_ALLOW",
            "syscalls": [{"names": ["mkdir"], "action": "SCMP_ACT_ERRNO", "errnoRet": 31}],
        },
        "sysctl": {"kernel.shmmni": "123"},
        "maskedPaths": ["/etc/group", "/old"],
        "resources": {"pids": {"limit": 50}, "cpu": {"quota": 50000, "period": 100000}},
    }
    script = """
        echo $(id -u) $(id -G) $(umask) $(ulimit -n) $(ulimit -c) $PWD $HOME $(hostname)
        echo $(awk '/^(CapEff|CapBnd|NoNewPrivs)/ { print $2 }' /proc/self/status)
        echo $(cat /proc/self/oom_score_adj /proc/sys/kernel/shmmni /etc/group /cg/pids.max /cg/cpu.max)
        ls /old
        mkdir /tmp/a 2>&1; touch /tmp/b 2>&1
    """
    expected = [
        "1000 1001 7 0077 99 unlimited /new/place /srv/app named",
        "0000000000002000 0000000000002001 1",
        "77 123 50 50000 100000",
        "mkdir: can't create directory '/tmp/a': Too many links",
        "touch: /tmp/b: Read-only file system",
    ]
    root = {"path": str(runtime.rootfs), "readonly": True}
    mounts = [{"destination": "/cg", "type": "cgroup", "options": ["ro"]}]
    log = runtime.start(
        f"{script}\necho $$; exec sleep 9999",
        process=process,
        linux=linux,
        root=root,
        mounts=mounts,
        hostname="named",
    )
    assert runtime.sh(script, code=1).splitlines() == expected
    wait_until(lambda: log.read_text().endswith("\n1\n"), "its output")
    assert log.read_text().splitlines() == [*expected, "1"]


@pytest.mark.parametrize("allowed", [False, True])
def test_the_guests_disk_is_open_only_to_a_container_with_all_devices(runtime, allowed):
    config = {
        "process": {"capabilities": dict.fromkeys(("bounding", "permitted", "effective"), ["CAP_MKNOD"])},
        "linux": {"resources": {"devices": [{"allow": allowed, "access": "rwm"}]}},
    }
    script = "for at in /dev /tmp; do mknod $at/disk b 254 0 && head -c1 $at/disk | wc -c; done"
    assert runtime.run(script, **config).out.split() == [str(int(allowed))] * 2


def without(kind):
    return {"namespaces": [{"type": k} for k in ("pid", "network", "ipc", "uts", "mount") if k != kind]}


REFUSALS = {
    "hostNetwork": {"linux": without("network")},
    "hostNetwork, or": {
        "linux": {
            "namespaces": [
                *without("network")["namespaces"],
                {"type": "network", "path": "/proc/self/ns/net"},
            ]
        }
    },
    "hostPID": {"linux": without("pid")},
    "the user namespace": {"linux": {"namespaces": [*without("")["namespaces"], {"type": "user"}]}},
    "the namespaces of process 1": {
        "linux": {"namespaces": [*without("ipc")["namespaces"], {"type": "ipc", "path": "/proc/1/ns/ipc"}]}
    },
    "the device /dev/kvm": {
        "linux": {"devices": [{"path": "/dev/kvm", "type": "c", "major": 10, "minor": 232}]}
    },
    "linux.resources.devices[0]": {
        "linux": {"resources": {"devices": [{"allow": True, "type": "b", "major": 8}]}}
    },
    "linux.resources.cpu.cpus": {"linux": {"resources": {"cpu": {"cpus": "0"}}}},
    "linux.resources.blockIO": {"linux": {"resources": {"blockIO": {"weight": 10}}}},
    "SCMP_ACT_NOTIFY": {"linux": {"seccomp": {"defaultAction": "SCMP_ACT_NOTIFY"}}},
    "process.apparmorProfile": {"process": {"apparmorProfile": "ours"}},
    "/etc at /data: is a writable volume": {"mounts": [bind("/etc", "/data")]},
    "/etc/hosts at /etc/hosts: is a writable volume": {"mounts": [bind("/etc/hosts", "/etc/hosts")]},
    "/proc: belongs to the host's kernel": {"mounts": [bind("/proc", "/host", "ro")]},
    "option rshared": {"mounts": [bind("/etc/ssl", "/data", "ro", "rshared")]},
    "of type nfs": {"mounts": [{"destination": "/data", "type": "nfs", "source": "a:/b"}]},
}


@pytest.mark.parametrize("words", REFUSALS)
def test_what_cannot_be_honoured_is_refused_by_name(runtime, words):
    assert words in runtime.run("echo ran", code=5, **REFUSALS[words]).err
    assert runtime("list", "-q").out == ""


def test_a_mount_that_a_copy_could_not_stand_for_is_refused(runtime, tmp_path):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(tmp_path / "engine.sock"))
        for source in (tmp_path, tmp_path / "engine.sock"):
            assert "socket" in runtime.run("true", mounts=[bind(source, "/s", "ro")], code=5).err
    with open(tmp_path / "large", "w") as large:
        large.truncate(2 << 30)
    assert (
        "too large to copy" in runtime.run("true", mounts=[bind(tmp_path / "large", "/l", "ro")], code=5).err
    )


def publish(volume, version, text):
    """As the kubelet does."""
    (volume / f"..{version}").mkdir(parents=True)
    (volume / f"..{version}/text").write_text(text)
    os.chown(volume / f"..{version}/text", 12, 34)
    (volume / "..new").symlink_to(f"..{version}")
    (volume / "..new").rename(volume / "..data")


def test_a_pods_containers_share_a_vm_and_get_the_kubelets_volumes(runtime, node, tmp_path):
    volumes = tmp_path / "pods/uid/volumes"
    settings, scratch = (
        volumes / "kubernetes.io~configmap/settings",
        volumes / "kubernetes.io~empty-dir/scratch",
    )
    message = tmp_path / "pods/uid/containers/main/0a"
    for directory in (scratch, message.parent):
        directory.mkdir(parents=True)
    message.touch()
    publish(settings, 1, "first")
    (settings / "text").symlink_to("..data/text")
    mounts = [
        bind(settings, "/var/run/settings", "ro"),
        bind(scratch, "/scratch"),
        bind(message, "/dev/termination-log"),
    ]
    runtime.start(
        "touch /own; httpd -p 127.0.0.1:80 -h /scratch; exec sleep 9999", mounts=mounts[:2], hostname="pod"
    )
    script = """
        echo shared >/scratch/index.html; until curl -s localhost; do :; done
        hostname; ls /own; pidof sleep; echo bye >/dev/termination-log
    """
    member = runtime.run(script, name="member", mounts=mounts, linux=runtime.in_pod_of(ID, "uts", "pid"))
    assert member.out.split() == ["shared", "pod", "1"] and message.read_text() == "bye\n"
    assert runtime.run("pidof sleep", name="apart", linux=runtime.in_pod_of(ID), code=1).out == ""
    (sandbox,) = node("space-list", "--label", f"container={ID}").descriptors
    assert node.space.sh(sandbox["name"], "ls /run/pod /var/lib/pod | sort -u").split()[2:] == [ID]

    assert runtime.sh("cat /run/settings/text; touch /run/settings/new", code=1) == "first"
    publish(settings, 2, "second")
    wait_until(lambda: runtime.sh("cat /run/settings/text") == "second", "the update")
    assert runtime.sh("stat -Lc %u:%g /run/settings/text") == "12:34" and list(scratch.iterdir()) == []

    # A suspend cuts every connection to the agent.
    node.space("suspend", sandbox["name"])
    assert runtime.sh("curl -s localhost") == "shared"
    inside = ("nsenter", f"--net=/proc/{runtime.state()['pid']}/ns/net")
    wait_until(lambda: node(*inside, "curl", "-s", "127.0.0.1", code=None).out == "shared\n", "its port")
    assert "holds containers" in node.space("export", sandbox["name"], code=4).err


def test_a_stand_in_that_is_killed_takes_its_process_along(runtime, node, tmp_path):
    runtime.start()
    runtime.start("exec sleep 7777", name="member", linux=runtime.in_pod_of(ID, "pid"))
    node.space.shell(f"space-runtime exec -d --pid-file {tmp_path}/pid {ID} sleep 8888 >/dev/null 2>&1")

    def sleeps():
        return runtime.sh("ps -o args | grep -o '^sleep [78]*$' | sort").splitlines()

    assert sleeps() == ["sleep 7777", "sleep 8888"]
    for pid in (int((tmp_path / "pid").read_text()), runtime.state("member")["pid"]):
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not sleeps(), "both to end")
    os.kill(runtime.state()["pid"], signal.SIGKILL)
    wait_until(lambda: not node("space-list", "--label", f"container={ID}").descriptors, "the sandbox to go")


def test_ports_open_again_after_the_process_that_carries_them_is_killed(runtime, node):
    runtime.start("exec httpd -f -h /etc")
    pid = runtime.state()["pid"]
    for _ in range(2):
        fetch = ("nsenter", f"--net=/proc/{pid}/ns/net", "curl", "-s", "127.0.0.1/group")
        wait_until(lambda f=fetch: "app:x" in node(*f, code=None).out, "its port")
        (companion,) = map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
        os.kill(companion, signal.SIGKILL)
        wait_for_exit(companion)


def test_the_hosts_proxy_is_dialled_from_the_node_and_not_from_the_pod(runtime, node, world, policies):
    policies(policy={"allow": ["api.example.test"]})
    with world.host.listen("127.0.0.1", 3128) as proxy:
        direct = node.space.using(HTTPS_PROXY="http://localhost:3128")
        bundle = runtime.write("exec curl -s http://api.example.test")
        with direct.popen(BUILD / "bin/space-runtime", "run", "-b", bundle, ID), proxy.accept()[0] as asked:
            assert asked.recv(100).startswith(b"CONNECT api.example.test:80 ")


def test_a_create_that_is_killed_leaves_nothing(runtime, node, tmp_path):
    os.mkfifo(tmp_path / "reached")
    stall = {
        "prestart": [{"path": "/bin/sh", "args": ["sh", "-c", f"echo >{tmp_path}/reached; exec sleep 9999"]}]
    }
    with node.space.popen("space-runtime", "create", "-b", runtime.write(hooks=stall), ID) as create:
        (tmp_path / "reached").read_text()
        wait_until(lambda: node("space-list", "--label", f"container={ID}").descriptors, "its sandbox")
        create.kill()
    wait_until(
        lambda: not node("space-list", "--all", "--label", f"container={ID}").descriptors, "its sandbox to go"
    )
    assert runtime.state()["status"] == "stopped"


def test_annotations_give_egress_and_keys_only_within_the_nodes_limits(runtime, node, world, policies):
    call = 'curl -s -H "Authorization: $KEY" https://api.example.test/mine https://other.example.test'
    names = ("ci/KEY", "local.host/KEY")
    ours = {"space/secrets": "KEY@api.example.test", "io.kubernetes.cri.sandbox-namespace": "ci"}
    assert "api.example.test: is beyond the widest policy" in runtime.run(call, annotations=ours, code=6).err
    policies(widest={"allow": ["api.example.test"]})
    assert "ci/KEY: is not set" in runtime.run(call, annotations=ours, parent="k8s.io", code=3).err
    for name in names:
        node.space("secret", "set", name, "--host", "api.example.test", input=f"key-of-{name}")
    try:
        assert {each["name"] for each in node.space("secret", "ls", "--json").descriptors} >= set(names)
        theft = {"credentials": [{"secret": "ci/KEY", "host": "api.example.test", "env": "KEY"}]}
        thief = {"space/policy": json.dumps(theft), "io.kubernetes.cri.sandbox-namespace": "other"}
        assert (
            "is not in the namespace other"
            in runtime.run(call, annotations=thief, parent="k8s.io", code=6).err
        )
        assert "space/alow: is unknown" in runtime.run(call, annotations={"space/alow": "a.test"}, code=2).err
        # Only CRI's word on the namespace counts.
        for parent in ("k8s.io", "plain"):
            with pod_network(node) as netns:
                linux = {
                    "namespaces": [*without("network")["namespaces"], {"type": "network", "path": netns}]
                }
                done = runtime.run(f"echo $KEY; {call}", annotations=ours, parent=parent, linux=linux, code=6)
            assert "hello from api.example.test" in done.out and "key-of" not in done.out
        seen = [request["authorization"] for request in world.requests("/mine")]
        assert seen == [f"key-of-{name}" for name in names]
    finally:
        for name in names:
            node.space("secret", "rm", name)
