"""The commands of docs/tutorial.md work as written, and print what it shows."""

import re
import zipfile

import pytest

from support.manual import TUTORIAL, WITH_PIP, follow, play
from support.space import REPO


def test_the_tutorial(world, world_space, tmp_path):
    play(world, "example.com")
    world.set_nginx()
    follow(TUTORIAL.replace(WITH_PIP, ""), world_space, tmp_path)
    assert "Bearer not-a-real-key" in [request["authorization"] for request in world.requests("/")]


@pytest.mark.slow
def test_from_a_refused_pip_install_to_a_learned_policy(world, space, world_space, tmp_path):
    index, files = re.findall(r"^[a-z.]+", (REPO / "presets/pypi").read_text(), re.MULTILINE)
    wheel = "six-1.0-py3-none-any.whl"
    with zipfile.ZipFile(world.files / wheel, "w") as archive:
        archive.writestr("six-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: six\nVersion: 1.0\n")
        archive.writestr("six-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("six-1.0.dist-info/RECORD", "")
    play(world, index, files)
    page = f'<a href="https://{files}/files/{wheel}">{wheel}</a>'
    world.set_nginx(f"location /simple/six/ {{ default_type text/html; return 200 '{page}'; }}")

    # The template needs a mirror, which the closed world lacks.
    build, rest = WITH_PIP.split("Without a rule")
    follow(build, space, tmp_path)
    # Under --allow-all pip sees the server's own certificate, so it needs the closed world's root.
    name = space.create("--template", "python")
    root = world.authority.certificate.read_bytes()
    space("exec", name, "-i", "--", "tee", "-a", "/etc/ssl/certs/ca-certificates.crt", input=root)
    space("template", "commit", name, "python")
    space("rm", name)
    follow(rest, world_space, tmp_path)
    assert f'"{files}"' in (tmp_path / "policy.json").read_text()
    space("template", "rm", "python")
