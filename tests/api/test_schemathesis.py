"""Schemathesis makes requests from the OpenAPI file, and holds the answers to it."""

import pytest

from support.servers import SERVERS

PROGRAM = SERVERS.parent.with_name(f"{SERVERS.parent.name}-schemathesis") / "bin/schemathesis"
ENDLESS = ("followEvents", "watchFiles")
# A string may have the right type and still be no size, destination or name, so that may get a 400.
SETTINGS = """
[checks.positive_data_acceptance]
expected-statuses = ["2xx", "400", "401", "403", "404", "409"]

[[operations]]
include-operation-id = "readAudit"
parameters = { follow = false }
"""
# So that requests get past the sandbox's name and the token. Sequences of requests make their own sandboxes.
INTO_ONE_SANDBOX = """
[[operations]]
include-path-regex = "/(exec|commands|files)"
headers = { Authorization = "Bearer TOKEN" }
parameters = { sandbox = "shared" }

[[operations]]
include-path-regex = "/(policy|audit|stats|console|token|ports|fork|checkpoints|rollback|wake|start)"
parameters = { sandbox = "shared" }
"""


@pytest.mark.slow
@pytest.mark.parametrize("phases", ["examples,coverage,fuzzing", "stateful"])
def test_the_server_does_what_the_file_says(server, tenant, tmp_path, phases):
    api = tenant("--sandboxes", 3, "--memory", "1536M", "--disk", "26G")
    api.create(name="shared")
    pinned = "" if phases == "stateful" else INTO_ONE_SANDBOX.replace("TOKEN", api.attach("shared").token)
    (tmp_path / "schemathesis.toml").write_text(SETTINGS + pinned)
    result = server.space.tool(
        *(PROGRAM, "run", f"{server.url}/v1/openapi.yaml", "--phases", phases, "--checks", "all"),
        *("--seed", 1, "--max-examples", 50, "--request-timeout", 120, "--no-color"),
        *("-H", f"Authorization: Bearer {api.token}"),
        *(word for operation in ENDLESS for word in ("--exclude-operation-id", operation)),
        cwd=tmp_path,
        code=None,
        timeout=3000,
    )
    print(result.out)
    assert result.returncode == 0
