"""The rules of docs/contributing.md, checked on what was built."""

import json
import re
import shlex
import subprocess

import pytest

from support.space import BUILD, REPO

LIBRARIES = sorted({path.parent.name for path in REPO.glob("lib/*/*.cc")})


def users_of(symbols):
    """The libraries that refer to any of these, and in which source files."""
    listing = subprocess.check_output(
        ["nm", "-uAC", *(f"lib{name}.a" for name in LIBRARIES)], cwd=BUILD / "lib"
    )
    return {
        "/".join(found)
        for found in re.findall(rf"^lib(\w+)\.a:(\w+).* U (?:{symbols})\b", listing.decode(), re.M)
    }


def sources_with(pattern, *folders):
    paths = (
        path for folder in folders for path in (REPO / folder).rglob("*") if path.suffix in (".cc", ".h")
    )
    return {str(path.relative_to(REPO)) for path in paths if re.search(pattern, path.read_text())}


@pytest.mark.parametrize(
    ("source", "header", "is_seen"),
    [
        ("lib/sandbox/record.cc", "btrfs/volume.h", True),
        ("lib/sandbox/record.cc", "vmm/vmm.h", False),
        ("lib/client/local_client.cc", "driver/verbs.h", False),
        ("lib/pipe/step.cc", "space-jail/launch.h", False),
        ("tools/space-gateway/front/main.cc", "sandbox/record.h", False),
        ("guest/agent/main.cc", "sandbox/record.h", False),
        ("tools/space-api/main.cc", "http1/http_stream.h", False),
        ("tools/space-api/front/routes.cc", "tenant/tokens.h", False),
    ],
)
def test_a_target_sees_only_the_headers_that_it_declares(source, header, is_seen):
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    (command,) = (shlex.split(each["command"]) for each in commands if each["file"].endswith("/" + source))
    includes = [word for word in command if word.startswith("-I")]
    probe = f'#if __has_include("{header}")\nseen\n#endif\n'
    output = subprocess.check_output(
        ["c++", "-E", "-P", "-xc++", *includes, "-"], input=probe, text=True, cwd="/"
    )
    assert (output.strip() == "seen") == is_seen


def test_only_the_command_line_reads_the_environment_or_writes_to_stdout():
    # A child inherits the environment and is looked for in PATH, as with execvp.
    readers = users_of("getenv|secure_getenv|setenv|environ")
    assert {user for user in readers if not user.startswith("cli/")} == {"os/process"}
    writers = users_of("space::print_line|space::print_table|printf|puts|std::cout")
    assert {user.split("/")[0] for user in writers} == {"cli", "pipe"}


def test_only_the_driver_runs_the_script_or_a_tool():
    assert users_of("space::tool_path") == {"driver/setup", "driver/verbs"}
    assert sources_with(r"tool_path\(", "tools") == set()


def test_only_the_lifecycle_changes_a_state():
    field = (
        r"(record_?|record\(\)|local|child)\.(state|generation|cuts|timeline|lifecycle|lifecycle\.finished)"
    )
    assert sources_with(rf"{field} [+]?= |\+\+{field}", "lib", "tools") == {"lib/sandbox/lifecycle.cc"}
