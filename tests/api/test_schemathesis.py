"""Schemathesis makes requests from the OpenAPI file, and holds the answers to it."""

import pytest

from support.servers import SERVERS

PROGRAM = SERVERS.parent.with_name(f"{SERVERS.parent.name}-schemathesis") / "bin/schemathesis"
# These never end.
ENDLESS = ("followEvents", "watchFiles")
# A string may have the right type and still be no size, destination or name, so well-typed data may get a 400.
CONFIGURATION = """
[checks.positive_data_acceptance]
expected-statuses = ["2xx", "400", "401", "403", "404", "409"]

[[operations]]
include-operation-id = "readAudit"
parameters = {{ follow = false }}

[[operations]]
include-operation-id = "startCommand"
request-timeout = 60

[[operations]]
include-path-regex = "^/v1/sandboxes/.sandbox./(exec|commands|files)"
headers = {{ Authorization = "Bearer {attachment}" }}
parameters = {{ sandbox = "shared" }}

[[operations]]
include-path-regex = "^/v1/sandboxes/.sandbox./(policy|audit|stats|console|token|ports|fork|checkpoints|rollback|wake|start)"
parameters = {{ sandbox = "shared" }}
"""


@pytest.mark.slow
def test_the_server_does_what_the_file_says(server, tenant, tmp_path):
    api = tenant("--sandboxes", 3, "--memory", "1536M", "--disk", "26G")
    api.create(name="shared")
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION.format(attachment=api.attach("shared").token))
    result = server.space.tool(
        *(
            PROGRAM,
            "run",
            f"{server.url}/v1/openapi.yaml",
            "--checks",
            "all",
            "--seed",
            1,
            "--max-examples",
            30,
        ),
        *("-H", f"Authorization: Bearer {api.token}", "--request-timeout", 120, "--no-color"),
        *(word for operation in ENDLESS for word in ("--exclude-operation-id", operation)),
        cwd=tmp_path,
        code=None,
        timeout=3000,
    )
    print(result.out)
    assert result.returncode == 0
