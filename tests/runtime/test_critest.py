"""cri-tools' critest, which is no part of this project: SPACE_CRITEST names the program.

Its images cannot be had in the closed world, so ours of the same names stand in for them.
"""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import images
from support.cluster import PAUSE_COMMAND
from support.engines import Containerd
from support.registry import REGISTRY, Registry, from_host, libraries_of, shell_layer

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif("SPACE_CRITEST" not in os.environ, reason="SPACE_CRITEST is not set"),
]

# What a failure may say, by its cause.
CAUSES = {
    "a namespace of the host": "cannot share the host's",
    "a writable volume of the host": "is a writable volume of the host|should support non-recursive readonly",
    "mount propagation": "its option rs(hared|lave) cannot be honoured",
    "a BusyBox whose shell runs `ls` without its file": "should support MaskedPaths: Expected an error",
    "an image that has a fixed digest": "test-image-digest@sha256.*not found",
}
USERS = {
    "uid": "1002",
    "username": "www-data",
    "uid-group": "1003:1003",
    "username-group": "www-data:www-data",
}
PASSWD = b"root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\nwww-data:x:33:33::/:/bin/sh\n"
GROUP = b"root:x:0:\nnogroup:x:65534:\nwww-data:x:33:\n"
NGINX = """
daemon off; pid /var/run/nginx.pid; error_log stderr;
events {} http { server { listen %d; return 200; } }
"""


def add_images(registry, scratch):
    base = [shell_layer(), [images.member("etc/passwd", PASSWD), images.member("etc/group", GROUP)]]

    def add(name, *layer, command=("sh",), settings=()):
        words = [f"--config.cmd={word}" for word in command]
        registry.add(
            name, [*base, list(layer)], "--config.env=PATH=/bin:/usr/bin:/usr/sbin", *words, *settings
        )

    # Debian's BusyBox lacks two programs, and a mask over a link to it would hide all the others.
    lacking = ("/usr/bin/pgrep", "/usr/bin/ipcs")
    own_ls = images.member("bin/ls", Path("/bin/busybox").read_bytes(), mode=0o755)
    add("e2e-test-images/busybox:1.29-2", own_ls, *from_host(*lacking, *libraries_of(*lacking)))
    add(
        "e2e-test-images/httpd:2.4.39-4",
        images.member("www/index.html"),
        command=("sh", "-c", "echo httpd -D FOREGROUND; httpd -f -h /www"),
    )
    nginx = shutil.which("nginx")
    server = [
        *from_host(nginx, *libraries_of(nginx)),
        *map(images.directory, ("var/run", "var/lib/nginx", "var/log/nginx")),
    ]
    ours = "k8s-staging-cri-tools"
    for name, port in {
        "e2e-test-images/nginx:1.14-2": 80,
        f"{ours}/hostnet-nginx-amd64:latest": 12003,
    }.items():
        add(name, *server, images.member("etc/nginx/nginx.conf", (NGINX % port).encode()), command=("nginx",))
    source = (
        '#include <stdio.h>\n#include <unistd.h>\nint main() { printf("Effective uid: %d\\n", geteuid()); }'
    )
    subprocess.run(
        ["musl-gcc", "-static", "-xc", "-", "-o", scratch / "nnp"], input=source, text=True, check=True
    )
    add(
        "e2e-test-images/nonewprivs:1.3",
        images.member("nnp", (scratch / "nnp").read_bytes(), mode=0o4755),
        command=("/nnp",),
    )
    for name in ("latest:latest", "tag:test", "tag:all", "1:latest", "2:latest", "3:latest"):
        add(f"{ours}/test-image-{name}", images.member(name.replace(":", "-")))
    add(f"{ours}/test-image-tags:1")
    for tag in "23":
        registry.copy(f"docker://{REGISTRY}/{ours}/test-image-tags:1", f"{ours}/test-image-tags:{tag}")
    for name, user in USERS.items():
        add(f"{ours}/test-image-user-{name}:latest", settings=[f"--config.user={user}"])
    member = images.member("etc/passwd", PASSWD + b"default-user:x:1000:1000::/:/bin/sh\n")
    groups = images.member(
        "etc/group", GROUP + b"default-user:x:1000:\ngroup-defined-in-image:x:50000:default-user\n"
    )
    add(f"{ours}/test-image-predefined-group:latest", member, groups, settings=["--config.user=1000"])


def test_critest_fails_only_for_the_documented_causes(node, world, policies, tmp_path):
    add_images(Registry(world), tmp_path)
    for name in ("registry.k8s.io", "gcr.io"):
        (node.directory / "registries" / name).mkdir(parents=True)
        (node.directory / "registries" / name / "hosts.toml").write_text(f'server = "https://{REGISTRY}"\n')
    containerd = Containerd(node, namespace="k8s.io", default="space")
    containerd.load(Containerd.PAUSE, None, *PAUSE_COMMAND)
    endpoint = f"unix://{Containerd.SOCKET}"
    report = tmp_path / "report.json"
    node(
        *(
            "unshare",
            "--ipc",
            os.environ["SPACE_CRITEST"],
            f"--runtime-endpoint={endpoint}",
            f"--image-endpoint={endpoint}",
        ),
        *(f"--ginkgo.json-report={report}", "--ginkgo.no-color"),
        code=None,
        timeout=3600,
        cwd=tmp_path,
    )
    specs = [
        spec for spec in json.loads(report.read_text())[0]["SpecReports"] if spec["LeafNodeType"] == "It"
    ]
    outcomes, unexplained = [], {}
    for spec in specs:
        said = spec["LeafNodeText"] + ": " + spec.get("Failure", {}).get("Message", "")
        causes = [cause for cause, words in CAUSES.items() if re.search(words, said)]
        if spec["State"] not in ("passed", "skipped") and not causes:
            unexplained[spec["LeafNodeText"]] = said
        outcomes.append(causes[0] if spec["State"] == "failed" and causes else spec["State"])
    print({outcome: outcomes.count(outcome) for outcome in outcomes})
    assert unexplained == {} and outcomes.count("passed") > len(specs) / 2
