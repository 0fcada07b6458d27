"""From another machine of the closed world, over TLS."""

import random

import pytest

from support.api import Server, Tenant, as_user, install_for_all
from support.commands import MIB
from support.manual import TUTORIAL, WITH_PIP, follow, play
from support.space import REPO
from support.world import HOST


@pytest.fixture(scope="module")
def server(world, module_space):
    play(world, "example.com")
    world.set_nginx()
    with Server(world.tools(module_space), world.internet, HOST, world.authority) as made:
        yield made


@pytest.fixture
def far_away(world, server, module_space, tmp_path):
    """An ordinary user there, with a token, in a directory of their own."""
    owner = Tenant(server)
    home = server.directory / tmp_path.name
    home.mkdir()
    home.chmod(0o777)
    trusted = home / "trusted.pem"
    trusted.write_bytes(world.authority.certificate.read_bytes())
    variables = {
        **world.env,
        "SSL_CERT_FILE": str(trusted),
        "CURL_CA_BUNDLE": str(trusted),
        "SPACE_ROOT": "/nowhere",
    }
    variables.update(
        SPACE_URL=server.url, SPACE_TOKEN=owner.token, PATH=f"{install_for_all(server.directory)}:/usr/bin"
    )
    user = module_space.using([*world.internet.prefix, *as_user(group=None), "env", "-C", home], **variables)
    user.home = home
    yield user
    owner.remove()


def test_the_tutorial_with_curl(world, far_away):
    follow((REPO / "docs/api.md").read_text(), far_away.using(PATH="/usr/bin"), "/")
    assert "Bearer not-a-real-key" in [request["authorization"] for request in world.requests("/")]


@pytest.mark.slow
def test_the_tutorial_with_the_command_line(far_away):
    follow(TUTORIAL.replace(WITH_PIP, ""), far_away, "/")


def test_bytes_and_exit_codes_cross_tls(far_away):
    data = random.Random(4).randbytes(2 * MIB)
    assert far_away("run", "-i", "--", "sh", "-c", "cat; exit 7", input=data, code=7).stdout == data
    assert far_away("ls", "-q").out == ""


@pytest.mark.parametrize(
    ("variables", "code", "words"),
    [
        ({"SSL_CERT_FILE": "/dev/null"}, 1, "not trusted"),
        ({"SPACE_URL": f"http://{HOST}:PORT"}, 2, "in the clear"),
        ({"SPACE_URL": f"{HOST}:PORT"}, 2, "expected https://"),
        ({"SPACE_URL": f"https://{HOST}:1"}, 1, "refused"),
        ({"SPACE_TOKEN": ""}, 6, "SPACE_TOKEN"),
        ({"SPACE_TOKEN": "a\r\nX: b"}, 2, "SPACE_TOKEN"),
    ],
)
def test_a_wrong_setting_is_named(server, far_away, variables, code, words):
    wrong = far_away.using(
        **{key: value.replace("PORT", str(server.port)) for key, value in variables.items()}
    )
    assert words in wrong("ls", code=code).err


def test_a_token_from_a_file_with_crlf_works(far_away):
    assert far_away.using(SPACE_TOKEN=far_away.env["SPACE_TOKEN"] + "\r")("ls").out.startswith("NAME")
