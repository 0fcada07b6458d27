"""E2B's own test suite, and Harbor. Neither is part of this project: docs/testing.md says what these need."""

import os
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.e2b import KEPT
from support.space import BUILD

pytestmark = pytest.mark.slow
SUITE = os.environ.get("SPACE_E2B_SUITE")
HARBOR = os.environ.get("SPACE_HARBOR") or shutil.which("harbor")
EXAMPLE = Path(__file__).parents[2] / "examples/harbor"

# docs/e2b.md gives the cause of each. Every one exists twice, with and without asyncio.
CANNOT_PASS = {
    "test_allow_specific_ip_with_deny_all",
    "test_deny_specific_ip",
    "test_allow_takes_precedence_over_deny",
    "test_update_network_applies_restrictions",
    "test_update_network_clears_existing_rules",
    "test_internet_access_enabled",
    "test_internet_access_default",
    "test_firewall_transform_injects_headers",
}


@pytest.mark.skipif(not SUITE, reason="SPACE_E2B_SUITE is not set")
def test_the_python_suite(sdk, tmp_path):
    sdk.offer("ubuntu:22.04", "default")
    suite = Path(SUITE)
    kinds = ("api", "sandbox", "template")
    folders = [f"tests/{way}/{kind}_{way}" for way in ("sync", "async") for kind in kinds]
    del sdk.env["PYTHONPATH"]
    options = ("-q", "--timeout=180", "-p", "no:cacheprovider", f"--junitxml={tmp_path}/results.xml")
    command = (os.environ.get("SPACE_E2B_PYTEST", "pytest"), *options, *folders, "tests/shared/git")
    report = sdk.run(*command, cwd=suite, code=None, timeout=3 * 3600).out
    print(report)
    cases = list(ElementTree.parse(tmp_path / "results.xml").iter("testcase"))
    failed = {
        case.get("name") for case in cases if {part.tag for part in case} & {"failure", "error", "skipped"}
    }
    assert len(cases) > 372 and failed <= CANNOT_PASS


@pytest.mark.skipif(not HARBOR, reason="harbor is not installed")
def test_harbor(plain_sdk):
    plain_sdk.offer("ubuntu:24.04", KEPT["base"])
    plain_sdk.env["PATH"] = f"{Path(HARBOR).parent}:{BUILD}/bin:{os.environ['PATH']}"
    del plain_sdk.env["PYTHONPATH"]
    assert plain_sdk.run(EXAMPLE / "run").out == "the task's own solution: 1\na wrong solution: 0\n"
    assert not plain_sdk.own.ids()
