"""A tenant's Dockerfile, built through the server."""

import io
import json
import tarfile

import pytest

from support import images
from support.api import USER, as_user, forget_tenant, install_for_all
from support.space import wait_until

pytestmark = pytest.mark.slow
DOCKERFILE = "FROM base\nUSER root\nARG WORD\nCOPY . /src\nRUN echo ran $WORD && cat /src/* >/made\n"


@pytest.fixture(scope="module")
def base(toolkit, tmp_path_factory):
    """The builder is made outside the world, since it needs Debian's mirror."""
    toolkit.remove([toolkit.tool("space-create", "-q", "--template", "space-builder:1").out.strip()])
    layout = images.make_layout(
        tmp_path_factory.mktemp("base") / "layout", images.busybox_layers(), *images.BUSYBOX_SETTINGS
    )
    toolkit("template", "import", "base", layout)
    yield
    toolkit("template", "rm", "base")


@pytest.fixture(scope="module")
def module_space(base, module_space):
    return module_space


def test_with_the_api(server, tenant):
    api, other = tenant(), tenant()
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        entry = tarfile.TarInfo("file")
        entry.size = 7
        archive.addfile(entry, io.BytesIO(b"content"))

    def request(word):
        body = (
            json.dumps({"dockerfile": DOCKERFILE, "build_args": {"WORD": word}}).encode()
            + b"\n"
            + packed.getvalue()
        )
        return {"body": body, "headers": {"Content-Type": "application/octet-stream"}}

    for client in (api, other):
        *log, made = client("POST", "/v1/templates/app/build", **request("here"))
        assert "digest" in made, log
        assert "ran here\n" in "".join(line["log"] for line in log), (
            "it has run, whoever else has built the same"
        )
    assert other.create(name="dev", template="app")["template"]["digest"] == made["digest"]
    assert other.attach("dev").sh("cat /made") == "content"

    failed = api("POST", "/v1/templates/app/build", {"dockerfile": "FROM base\nRUN exit 3\n"})
    assert "build" in failed[-1]["error"]["message"]
    with api.open("POST", "/v1/templates/app/build", **request("again")):
        assert len(api("GET", "/v1/sandboxes")["sandboxes"]) == 1
    wait_until(lambda: not api("GET", "/v1/sandboxes")["sandboxes"], "the builder to go with its client")
    server.space("gc")


def test_with_the_command_line(server):
    (project := server.directory / "project").mkdir()
    for name, text in {
        "Dockerfile": DOCKERFILE,
        "a": "sent",
        "b": "ignored",
        ".dockerignore": "b\nDockerfile",
    }.items():
        (project / name).write_text(text)
    path = f"{install_for_all(server.directory)}:/usr/bin"
    user = server.space.using(
        [*as_user(), "env", "-C", project], SPACE_URL=f"unix:{server.socket}", PATH=path
    )
    try:
        built = user("template", "build", "app", "--file", "Dockerfile", "--build-arg", "WORD=there")
        assert built.out.startswith("sha256:") and "ran there" in built.err
        assert (
            user("template", "build", "app", "-f", "Dockerfile", "--build-arg", "WORD=there").out == built.out
        )
        assert user("run", "--template", "app", "--", "cat", "/made").out == "sent"
    finally:
        forget_tenant(server.space, f"uid-{USER}")
