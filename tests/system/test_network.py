"""Real guests behind the gateway, in the closed world."""

import base64
import contextlib
import json
import mmap
import os
import secrets
import shutil
import subprocess
from pathlib import Path

import pytest

from support.world import ORIGIN

API = "api.example.test"
GIT = "git.example.test"
KEY = f"key-{secrets.token_hex(16)}"


@pytest.fixture(scope="module")
def host(world, module_space):
    return world.tools(module_space)


@pytest.fixture(scope="module")
def guest(host):
    flags = ["--allow", "deb.example.test", "--secret", f"KEY@{API}/v1", "--secret", f"KEY@{GIT}"]
    return host.using(KEY=KEY).create(*flags)


def test_curl_needs_no_flag_and_uses_a_key_that_it_never_sees(host, guest, world):
    out = host.sh(
        guest,
        f"""curl -fsS -H "X-Api-Key: $KEY" https://{API}/v1/in https://{API}/out
            curl -sS https://denied.example.test 2>&1
            curl -sS --resolve denied.example.test:80:{ORIGIN} http://denied.example.test""",
    )
    assert out.count(f"hello from {API}") == 2
    assert "Could not resolve host" in out and "no rule allows denied.example.test" in out
    assert world.requests("/v1/in")[0]["key"] == KEY
    assert KEY not in world.requests("/out")[0]["key"]


def test_git_clones_and_pushes_with_the_token_in_basic(host, guest, world):
    repository = world.repositories / "private.git"
    subprocess.run(["git", "init", "-q", "--bare", repository], check=True)
    subprocess.run(["git", "-C", repository, "config", "http.receivepack", "true"], check=True)
    host.sh(
        guest,
        f"""set -e; git clone -q https://ci:$KEY@{GIT}/git/private.git /tmp/work; cd /tmp/work
            git -c user.name=ci -c user.email=ci@example.test commit -q --allow-empty -m 'from the guest'
            git push -q origin HEAD:refs/heads/topic""",
    )
    log = subprocess.run(
        ["git", "-C", repository, "log", "--format=%s", "topic"], capture_output=True, text=True
    )
    assert log.stdout == "from the guest\n"
    basic = base64.b64encode(f"ci:{KEY}".encode()).decode()
    assert world.requests("/git/private.git/git-receive-pack")[0]["authorization"] == f"Basic {basic}"


def test_apt_installs_a_package_over_https(host, guest, world, tmp_path):
    (tmp_path / "DEBIAN").mkdir(mode=0o755)
    (tmp_path / "DEBIAN/control").write_text(
        "Package: greeting\nVersion: 1\nArchitecture: all\nMaintainer: ci\nDescription: test\n"
    )
    (tmp_path / "greeting").write_text("installed\n")
    script = f"chmod 755 {tmp_path} && dpkg-deb -b {tmp_path} greeting.deb && dpkg-scanpackages . >Packages"
    subprocess.run(script, shell=True, cwd=world.files, check=True, capture_output=True)
    out = host.sh(
        guest,
        """set -e; rm -rf /etc/apt/sources.list.d/*
           echo 'deb [trusted=yes] https://deb.example.test/files ./' >/etc/apt/sources.list
           apt-get -q update >&2; apt-get -qy install greeting >&2; cat /greeting""",
    )
    assert out == "installed"


def test_an_address_and_a_key_still_work_after_a_wake(host, guest, world):
    host.sh(guest, f"getent ahostsv4 {API}")
    host("suspend", guest)
    host.sh(guest, f'curl -fsS --resolve {API}:443:{ORIGIN} -H "X-Api-Key: $KEY" https://{API}/v1/woken')
    assert world.requests("/v1/woken")[0]["key"] == KEY


def test_after_a_reboot_wake_says_how_to_supply_the_key(host, guest, world):
    host("suspend", guest)
    shutil.rmtree(host.root / "run/families" / host.describe(guest)["id"])  # as a reboot does
    error = host("wake", guest, code=2).err
    assert host.describe(guest)["state"] == "suspended"
    command = error.split("sudo --preserve-env=KEY ")[1].rstrip(")\n")
    host.using(KEY=KEY).shell(command)
    host.sh(guest, f'curl -fsS -H "X-Api-Key: $KEY" https://{API}/v1/supplied')
    assert world.requests("/v1/supplied")[0]["key"] == KEY


def test_the_key_is_nowhere_but_on_the_tmpfs(host, guest, world, tmp_path):
    script = f'curl -fsS -H "Authorization: $KEY" https://{GIT}/echo >/seen; env >>/seen; cat /seen; sync'
    assert KEY not in host.sh(guest, script)
    assert world.requests("/echo")[0]["authorization"] == KEY
    for process in Path("/proc").glob("[0-9]*"):
        for name in ("cmdline", "environ"):
            try:
                assert KEY.encode() not in (process / name).read_bytes(), process
            except OSError:
                continue
    for verb in (["ls", "--json"], ["audit"], ["logs"], ["policy", "show"]):
        assert KEY not in host(*verb, guest).out

    identity = host.describe(guest)["id"]
    host("suspend", guest)
    snapshot = json.loads((host.root / "sandboxes" / identity / "record.json").read_text())["snapshots"][
        "resume"
    ]
    places = [f"sandboxes/{identity}", "families", "run/families", f"store/objects/{snapshot}"]
    places = [host.root / place for place in places]
    host.shell(f"space export {guest} | zstd -dcf >{tmp_path}/export")
    places.append(tmp_path / "export")
    assert files_with(KEY, places) == [host.root / "run/families" / identity / "KEY.secret"]
    # The search does see into the guest's memory and disk.
    assert {"memory", "disk.img", "export"} <= {path.name for path in files_with("-not-a-secret", places)}


def files_with(text, places):
    files = [file for place in places for file in (place, *place.rglob("*")) if file.is_file()]
    return [file for file in files if holds(file, text.encode())]


def holds(path, needle):
    """Reads only the data of a sparse file."""
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size == 0:
            return False
        with mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
            end = 0
            with contextlib.suppress(OSError):  # no more data
                while True:
                    start = os.lseek(file.fileno(), end, os.SEEK_DATA)
                    end = os.lseek(file.fileno(), start, os.SEEK_HOLE)
                    if content.find(needle, start, end) >= 0:
                        return True
    return False


def test_forks_share_the_ca_and_the_count_of_uses(world_space, world, tmp_path):
    rule = {"secret": "env:KEY", "host": API, "env": "KEY", "max_uses": 2}
    (tmp_path / "policy.json").write_text(json.dumps({"allow": [API], "credentials": [rule]}))
    parent = world_space.using(KEY=KEY).create("--policy", tmp_path / "policy.json", "--secret", f"KEY@{API}")
    call = f'curl -sS -o /dev/null -w "%{{http_code}}" -H "X-Api-Key: $KEY" https://{API}/counted'
    assert world_space.sh(parent, call) == "200"
    child = world_space("fork", parent, "-q").out.strip()
    assert [world_space.sh(name, call) for name in (child, parent)] == ["200", "403"]
    assert (
        len([entry for entry in world_space("audit", child).descriptors if entry["event"] == "request"]) == 1
    )
