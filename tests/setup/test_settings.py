"""The table of settings, the warning about a line that names none, and doctor's check of their values."""

import json
import re

import pytest

from support.hosts import NO_ACCOUNT
from support.space import BUILD, REPO

TABLE = REPO / "tools/space-host/known_settings.cc"
NAME = r"(?:SPACE|AWS|SSL|REGISTRY|HTTPS?|NO)_[A-Z0-9_]*[A-Z0-9]"
# Read from the environment alone.
VARIABLES = {"SPACE_ROOT", "SPACE_TRACE", "SPACE_DRIVER", "SPACE_KEEP_FAILED", "SPACE_CONFIG_CHECKED"}
VARIABLES |= {"SPACE_URL", "SPACE_TOKEN", "SPACE_TENANT", "SPACE_SERVED"}


def known():
    """As the script has them, which the build took from the table."""
    return set(re.findall(r"[A-Z][A-Z0-9_]+", (BUILD / "libexec/space/verbs/_setting_names.sh").read_text()))


def configure(space, text):
    space.root.mkdir(exist_ok=True)
    (space.root / "config").write_bytes(text.encode())
    return space.using(**NO_ACCOUNT)


def finding(space, code=0):
    checks = json.loads(space("doctor", "--json", code=code).out)["checks"]
    (only,) = (check for check in checks if check["name"] == "settings")
    return only


def test_the_table_has_the_settings_that_the_code_reads():
    sources = (path for folder in ("lib", "tools") for path in (REPO / folder).rglob("*"))
    code = "".join(path.read_text() for path in sources if path.suffix in (".cc", ".h") and path != TABLE)
    read = set(re.findall(rf'"({NAME})"', code)) | set(re.findall(r'\bsettings?\("(\w+)"\)', code))
    read |= {f"AWS_ENDPOINT_URL_{name}" for name in re.findall(r'endpoint\w*\(\w+, "(\w+)"\)', code)}
    assert read - VARIABLES == known()


def test_the_manual_lists_the_settings_of_the_table():
    section = (REPO / "docs/hosts.md").read_text().split("\n## Settings\n")[1].split("\n## ")[0]
    first_column = " ".join(re.findall(r"^\|([^|]+)\|", section, re.M))
    assert set(re.findall(r"`(\w+)`", first_column)) == known() | {"SPACE_ROOT"}


@pytest.mark.parametrize(
    "text",
    [
        "# the store\nSPACE_VMM=qemu\nSPACE_STORE_KEYFILE=hush\n",
        "\ufeff# the store\r\n\r\n  export SPACE_STORE_KEYFILE = 'hush'",
        "# the store\rSPACE_VMM=qemu\rSPACE_STORE_KEYFILE=hush\r",
    ],
)
def test_a_misspelt_name_is_a_warning_with_its_line_and_the_nearest_setting(new_root, text):
    space = configure(new_root, text)
    message = (
        f"{space.root}/config: line 3: SPACE_STORE_KEYFILE is not a setting, and is ignored"
        " (did you mean SPACE_STORE_KEY_FILE?)"
    )
    assert space("ls").err == f"space: warning: {message}\n"
    assert [finding(space)[key] for key in ("state", "detail")] == ["warning", message]


def test_a_variable_that_the_file_cannot_set_is_not_taken_for_a_misspelling(new_root):
    assert "line 1: SPACE_ROOT is ignored here" in configure(new_root, "SPACE_ROOT=/srv/space\n")("ls").err


def test_a_sound_file_costs_no_word_and_no_process(new_root, tmp_path):
    space = configure(new_root, "# all\r\n\n" + "".join(f"export {name}=\n" for name in known()))
    assert space.tool("strace", "-fe", "execve", "-o", tmp_path / "calls", "space", "ls").err == ""
    calls = (tmp_path / "calls").read_text()
    assert "space-list" in calls and "space-host" not in calls


@pytest.mark.parametrize(
    "line, state",
    [
        ("SPACE_RESERVE_MEMORY=lots", "failed"),
        ("SPACE_RESERVE_DISK=1,5G", "failed"),
        ("SPACE_OVERCOMMIT_DISK=no", "failed"),
        ("SPACE_LOCK_TIMEOUT=5 minutes", "failed"),
        ("SPACE_AGENT_TIMEOUT=never", "failed"),
        ("SPACE_STORE_TIMEOUT=-1", "warning"),
        ("SPACE_STORE=https://user:hush@store.example.test", "warning"),
        ("SPACE_STORE_KEY_FILE=/nonexistent", "warning"),
        ("SPACE_STORE_ROLE=runner", "warning"),
        ("SPACE_FIRECRACKER_SHA256=abc", "warning"),
        ("SPACE_DEBIAN_SECURITY_MIRROR=user:hush@mirror.example.test", "warning"),
        ("HTTPS_PROXY=socks5://user:hush@proxy.example.test", "warning"),
        ("SSL_CERT_FILE=/etc", "warning"),
        ("SSL_CERT_DIR=/etc:/etc/passwd", "warning"),
        ("AWS_REGION=EU (Ireland)", "warning"),
        ("AWS_ENDPOINT_URL_S3=store.example.test", "warning"),
        ("AWS_MAX_ATTEMPTS=0", "warning"),
    ],
)
def test_doctor_names_the_line_of_a_bad_value_and_quotes_no_password(new_root, line, state):
    name = line.split("=")[0]
    space = configure(new_root, f"\n{line}\n").using(**{name: "", name.lower(): ""})
    found = finding(space, code=5 if state == "failed" else None)
    assert found["state"] == state
    assert f"config: line 2: {name}: " in found["detail"] and "hush" not in found["detail"]


def test_doctor_judges_a_variable_and_also_the_line_that_it_hides(new_root):
    space = configure(new_root, "SPACE_RESERVE_DISK=some\nSPACE_LOCK_TIMEOUT=1m\n")
    found = finding(space.using(SPACE_RESERVE_DISK="1G"))
    assert found["state"] == "warning" and "line 1: SPACE_RESERVE_DISK: 'some'" in found["detail"]
    found = finding(space.using(SPACE_RESERVE_DISK="1G", SPACE_LOCK_TIMEOUT="soon"), code=5)
    assert "; SPACE_LOCK_TIMEOUT: 'soon' is not a duration" in found["detail"]


def test_doctor_passes_good_values_and_lists_only_their_names(new_root):
    lines = [
        "SPACE_STORE=s3://bucket/ci",
        "SPACE_STORE_ROLE=arn:aws:iam::111122223333:role/space",
        "SPACE_STORE_KEY_FILE=/etc/passwd",
        "SPACE_OVERCOMMIT_DISK=off",
        "SPACE_RESERVE_DISK=1.5GiB",
        "SPACE_AGENT_TIMEOUT=1m30s",
        "AWS_REGION=eu-west-1",
        "AWS_SECRET_ACCESS_KEY=hush",
    ]
    found = finding(configure(new_root, "\n".join(lines)))
    assert found["state"] == "ok" and "hush" not in found["detail"]
    assert {line.split("=")[0] for line in lines} <= set(found["detail"].split(", "))
