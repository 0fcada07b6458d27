"""Export and import of made-up sandboxes, which need no VM. tests/system/test_move.py has real ones."""

import json
import os
import random

import pytest

from support import streams
from support.hosts import directory_of, names, record_of, snapshot_of
from support.leaks import inventory
from support.streams import MACHINE, MIB, document, extent, frame

POLICY = {
    "allow": ["api.example.test"],
    "credentials": [
        {"secret": "billing", "host": "api.example.test", "env": "BILLING"},
        {"secret": "env:TOKEN", "host": "api.example.test", "env": "TOKEN"},
    ],
}
BELONGINGS = {
    "policy": json.dumps(POLICY),
    "evidence": '{"v":1}\n203.0.113.10 api.example.test\n',
    "ca": "certificate",
    "ca-key": "private key",
    "uses": '{"v":1,"uses":{"one":2,"two":5}}',
    "audit": '{"event":"\x1b[2J"}\n',
}


def disk_with(*frames):
    return {
        "resume": None,
        "snapshots": 0,
        "images": document({"files": {"disk.img": MIB}}) + b"".join(frames),
    }


def family_file(host, name, file):
    return (host.root / "families" / record_of(host, name)["family"] / file).read_text()


@pytest.fixture
def key(tmp_path):
    (tmp_path / "key").write_text(os.urandom(32).hex() + "\n")
    return tmp_path / "key"


def test_a_trusted_import_has_everything_and_names_the_missing_secrets(hosts):
    a, b = hosts(2)
    a("import", "--trust", input=streams.sandbox(belongings=BELONGINGS, labels={"job": "4%FF"}))
    result = b("import", "--trust", input=a("export", "a").stdout)
    assert result.descriptor["state"] == "suspended" and names(a) == ["a"]
    assert "the secret billing is not set" in result.err and "the value of TOKEN" in result.err
    assert json.loads(b("policy", "show", "a").out)["allow"] == POLICY["allow"]
    assert (directory_of(b, "a") / "gateway/evidence").read_text() == BELONGINGS["evidence"]
    assert family_file(b, "a", "ca.key") == "private key"
    assert json.loads(family_file(b, "a", "uses.json"))["uses"] == {"one": 2, "two": 5}
    same = ("family", "machine_id", "labels", "limits", "template", "created_at", "gateway_env")
    assert [record_of(b, "a")[field] for field in same] == [record_of(a, "a")[field] for field in same]
    assert [json.loads(line)["event"] for line in b("audit", "a").out.splitlines()[1:]] == ["import"] * 2


def test_an_untrusted_import_gets_no_access_and_cannot_join_a_family(hosts):
    (host,) = hosts(1)
    host(
        "import", "--trust", "--name", "own", input=streams.sandbox(belongings={"uses": '{"v":1,"uses":{}}'})
    )
    result = host("import", input=streams.sandbox(belongings=BELONGINGS))
    host("policy", "check", "a", "https://api.example.test/", code=1)
    assert not (directory_of(host, "a") / "gateway/evidence").exists()
    record = record_of(host, "a")
    assert (
        record["family"] == record["id"] and record["limits"]["drive_bytes"] > 0 and not record["gateway_env"]
    )
    assert json.loads(family_file(host, "own", "uses.json"))["uses"] == {}
    assert "\x1b" not in host("audit", "a").out

    aside = directory_of(host, "a") / "untrusted-policy.json"
    assert str(aside) in result.err
    host("policy", "set", "a", aside)
    assert json.loads(host("policy", "show", "a").out)["allow"] == POLICY["allow"]


def test_a_member_that_comes_back_changes_neither_the_ca_nor_lowers_a_count(hosts):
    (host,) = hosts(1)
    host("import", "--trust", input=streams.sandbox(belongings=BELONGINGS))
    later = {"ca": "another", "ca-key": "another", "uses": '{"v":1,"uses":{"one":3,"two":1}}'}
    host("import", "--trust", input=streams.sandbox(name="b", belongings=later))
    assert family_file(host, "b", "ca.key") == "private key"
    assert json.loads(family_file(host, "a", "uses.json"))["uses"] == {"one": 3, "two": 5}


def test_checkpoints_and_a_stopped_disk_travel(hosts):
    a, b = hosts(2)
    images = streams.snapshot(b"first") + streams.snapshot(b"second")
    images += streams.image({"disk.img": b"present"}, {"disk.img": MACHINE["disk"]})
    marks = {tag: {"snapshot": index, "time": 9 + index} for tag, index in (("z", 0), ("same", 0), ("a", 1))}
    a("import", input=streams.sandbox(images, snapshots=2, resume=None, checkpoints=marks))
    imported = b("import", input=a("export", "a").stdout).descriptor
    assert imported["state"] == "stopped"
    assert (b.root / "store/sandboxes" / imported["id"] / "disk.img").read_bytes()[:8] == b"presentT"
    checkpoints = record_of(b, "a")["snapshots"]["checkpoints"]
    starts = {
        t: (b.root / "store/objects" / c["snapshot"] / "disk.img").read_bytes()[:6]
        for t, c in checkpoints.items()
    }
    assert starts == {"z": b"firstT", "same": b"firstT", "a": b"second"}


@pytest.mark.parametrize("edits", [1, 5, 40])
def test_any_change_to_a_disk_that_shares_its_storage_travels(hosts, edits):
    a, b = hosts(2)
    chance, size = random.Random(edits), 8 * MIB
    images = streams.snapshot(chance.randbytes(size))
    images += streams.image({"disk.img": b"present"}, {"disk.img": MACHINE["disk"]})
    marks = {"before": {"snapshot": 0, "time": 9}}
    made = a("import", input=streams.sandbox(images, resume=None, checkpoints=marks)).descriptor
    disk = a.root / "store/sandboxes" / made["id"] / "disk.img"
    with disk.open("r+b", buffering=0) as file:
        for edit in range(edits):
            at, length = chance.randrange(size // 2, size + MIB), chance.randrange(1, 20000)
            if edit % 3 == 0:
                os.pwrite(file.fileno(), chance.randbytes(length), at)
            elif edit % 3 == 1:
                a.tool("fallocate", "--punch-hole", "--offset", at, "--length", length, disk)
            else:  # the same extent, at another offset
                os.copy_file_range(file.fileno(), file.fileno(), 8192, edit * 4096, at // 4096 * 4096)
    stream = a("export", "a").stdout
    arrived = b.root / "store/sandboxes" / b("import", input=stream).descriptor["id"] / "disk.img"
    a.tool("cmp", disk, arrived)
    assert len(stream) < size + MIB


def test_what_the_other_side_has_is_left_out(hosts):
    a, b = hosts(2)
    a(
        "import",
        input=streams.sandbox(layer=streams.template(os.urandom(streams.BLOCK)), images=streams.snapshot()),
    )
    whole = a("export", "a").stdout
    short = a("export", "a", "--have", "-", input=a("store", "have").stdout.replace(b"\n", b"\r\n")).stdout
    assert len(short) < len(whole) - streams.BLOCK * 0.9
    assert "export without --have" in b("import", input=short, code=3).err
    b("import", input=whole)
    assert "import with --name" in b("import", input=short, code=4).err
    b("import", "--name", "copy", input=short)
    assert (snapshot_of(b, "copy") / "disk.img").read_bytes() == (
        snapshot_of(a, "a") / "disk.img"
    ).read_bytes()
    assert record_of(b, "copy")["machine_id"] != record_of(b, "a")["machine_id"]


def test_a_key_hides_and_authenticates(hosts, key, tmp_path):
    a, b = hosts(2)
    a("import", "--trust", input=streams.sandbox(belongings=BELONGINGS))
    assert b"private key" in streams.decompress(a("export", "a").stdout)
    sealed = a("export", "a", "--key", key).stdout
    assert "is encrypted" in b("import", input=sealed, code=2).err
    (tmp_path / "other").write_text("x" * 32)
    assert "and this is key" in b("import", "--key", tmp_path / "other", input=sealed, code=2).err
    (tmp_path / "other").write_text("hunter2")
    assert "at least 32 bytes" in a("export", "a", "--key", tmp_path / "other", code=2).err

    keyed = b.using(SPACE_STORE_KEY_FILE=str(key))
    key.write_bytes(b"\xef\xbb\xbf" + key.read_bytes().replace(b"\n", b"\r\n"))
    keyed("import", input=sealed)
    assert json.loads(b("policy", "show", "a").out)["allow"] == POLICY["allow"]
    assert "not trusted" in keyed("import", "--name", "plain", input=a("export", "a").stdout).err


def test_a_template_cannot_pose_as_a_local_build(hosts):
    (host,) = hosts(1)
    layer = streams.template(key="the key of a build", origin="Debian")
    host("import", input=streams.sandbox(layer=layer))
    assert "key" not in json.loads((host.root / "store/objects" / layer[0] / "template.json").read_text())
    assert not list(host.root.glob("tags/*")) + list(host.root.glob("bases/*"))


BAD = {
    "name": ({"name": "../a"}, "not a valid sandbox name"),
    "family": ({"family": "../../etc/passwd"}, "family"),
    "machine id": ({"machine_id": "x"}, "machine_id"),
    "template name": ({"template": "a b"}, "template"),
    "cpus": ({"machine": {**MACHINE, "cpus": 2**32 + 1}}, "cpus"),
    "memory": ({"machine": {**MACHINE, "memory": 1 << 50}}, "memory"),
    "limit": ({"limits": {"drive_operations": -1, "drive_bytes": 0, "net_bytes": 0}}, "drive_operations"),
    "variable": ({"command": {"env": {"A=B": ""}}}, "env"),
    "time": ({"created_at": 1 << 62}, "created_at"),
    "resume": ({"resume": 1}, "no such snapshot"),
    "tag": ({"checkpoints": {"../x": {"snapshot": 0, "time": 1}}}, "checkpoints"),
    "kind": ({"header": {"kind": "layer"}}, "kind"),
    "no layers": ({"header": {"layers": []}}, "layers"),
    "layer path": ({"layer": ("template-../../../etc", b"")}, "not this layer's id"),
    "layer content": ({"layer": (streams.template()[0], streams.template(b"X" * 9)[1])}, "another hash"),
    "base that is none": ({"header": {"has_base": True}}, "no manifest"),
    "file path": ({"images": streams.image({"../../evil": b"x"})}, "has a file"),
    "file size": ({"images": streams.image({"disk.img": b""}, {"disk.img": 1 << 40})}, "larger than"),
    "other machine": ({"images": streams.snapshot(machine={**MACHINE, "cpus": 2})}, "another machine"),
    "past the end": (disk_with(extent("D", MIB, 1, data=b"x")), "out of place"),
    "overflow": (disk_with(extent("Z", 2**64 - 1, 2)), "out of place"),
    "backwards": (disk_with(extent("Z", 9, 1), extent("Z", 0, 1)), "out of place"),
    "short data": (disk_with(extent("D", 0, 2, data=b"x")), "malformed"),
    "copy from nowhere": (disk_with(extent("C", 0, 1, 99, 0)), "outside the image"),
    "huge frame": (disk_with(frame("D")[:1] + b"\xff" * 8), "too long"),
    "local settings": ({"belongings": {"local.json": "{}"}}, "has a file"),
    "policy": ({"belongings": {"policy": '{"allow": 1}'}}, "policy"),
    "use counts": ({"belongings": {"uses": "[]"}}, "use counts"),
}


@pytest.mark.parametrize(("fields", "words"), BAD.values(), ids=BAD)
def test_a_malformed_stream_is_refused_and_leaves_nothing(hosts, fields, words):
    (host,) = hosts(1)
    result = host("import", "--trust", input=streams.sandbox(**fields), code=2)
    assert words in result.err and result.err.count("\n") == 1
    assert result.descriptor["error"]["code"] == 2
    assert not inventory(host.root)


def test_a_damaged_stream_is_refused_and_leaves_nothing(hosts, key):
    a, b = hosts(2)
    a("import", input=streams.sandbox())
    chance = random.Random(1)
    plain = streams.decompress(a("export", "a").stdout)
    damaged = [
        b"",
        b"hello\n",
        streams.compress(b"hello\n"),
        streams.compress(plain.replace(b"state\x45", b"stale\x45")),
    ]
    for whole in (a("export", "a").stdout, a("export", "a", "--key", key).stdout):
        damaged += [whole + b"\n", whole[:-1], whole[: len(whole) // 2], whole[:5]]
        for at in chance.sample(range(12, len(whole)), 6):
            damaged.append(whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :])
    for stream in damaged:
        assert b("import", "--key", key, input=stream, code=2).err.count("\n") == 1
    assert not inventory(b.root)


def test_a_newer_format_and_a_full_host_are_named(hosts):
    (host,) = hosts(1)
    assert "version 3" in host("import", input=streams.sandbox(header={"v": 3}), code=5).err
    full = host.using(SPACE_RESERVE_DISK="100000G")
    assert "not enough disk space" in full("import", input=streams.sandbox(), code=5).err
    assert not inventory(host.root)
