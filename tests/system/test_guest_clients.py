"""In a real guest, each common client trusts the gateway with no flag and no setting of the user's."""

import sys

import pytest

pytestmark = pytest.mark.slow  # the template is 2 GiB

PACKAGES = "wget,python3-pip,npm,golang-go,cargo,default-jre-headless"
SITE = "https://www.example.test"
JAVA = (
    "class Get { public static void main(String[] arguments) throws Exception {"
    f' new java.net.URL("{SITE}/java").openStream(); }} }}'
)

# Each command, and the request that it makes first. The origin is no real registry, so most then fail.
CLIENTS = {
    "wget": (f"wget {SITE}/wget", "/wget"),
    "pip": (f"pip download --retries 0 --index-url {SITE}/pip thing", "/pip/thing/"),
    "uv": (f"uv pip install --target lib --index-url {SITE}/uv thing", "/uv/thing/"),
    "python": (f"python3 -c 'import urllib.request as r; r.urlopen(\"{SITE}/python\")'", "/python"),
    "node": (f"node -e 'fetch(\"{SITE}/node\")'", "/node"),
    "npm": (f"npm view --registry {SITE}/npm/ thing", "/npm/thing"),
    "go": (
        f"GOPROXY={SITE}/go go mod download example.test/thing@v1.0.0",
        "/go/example.test/thing/@v/v1.0.0.info",
    ),
    "cargo": (f"cargo search --index {SITE}/cargo thing", "/cargo/info/refs?service=git-upload-pack"),
    "java": (f"echo '{JAVA}' > Get.java && java Get.java", "/java"),
}


@pytest.fixture(scope="module")
def template(toolkit):
    toolkit("template", "build", "clients", "--include", PACKAGES, timeout=3600)
    return "clients"


@pytest.fixture(scope="module")
def uv(toolkit, tmp_path_factory):
    """Debian has no package of it."""
    venv = tmp_path_factory.mktemp("uv")
    toolkit.tool(sys.executable, "-m", "venv", venv)
    toolkit.tool(venv / "bin/pip", "install", "-q", "uv")
    return venv / "bin/uv"


@pytest.fixture(scope="module")
def sandbox(template, uv, world, module_space):
    space = world.tools(module_space)
    name = space.create("--template", template, "--memory", "1G", "--allow", "www.example.test")
    space("cp", uv, f"{name}:/usr/local/bin/uv")
    return space, name


@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_trusts_the_gateway(world, sandbox, client):
    space, name = sandbox
    command, target = CLIENTS[client]
    said = space("exec", name, "-w", "/tmp", "--", "sh", "-c", command, code=None)
    assert space.tool("space-audit", name).out.count(f'"path":"{target.split("?")[0]}"'), said.err
    assert world.requests(target)
