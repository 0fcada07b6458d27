"""`space create --spec`, and the spec that `space ls --json` shows. Bad ones are in tests/input."""

import json
import subprocess

import pytest

pytestmark = pytest.mark.everyday

API = "api.example.test"
SPEC = {
    "name": "specified",
    "memory": "256M",
    "drive_iops": 500,
    "labels": {"job": 42},
    "env": {"A": "from the spec", "B": "too"},
    "ttl": "2h",
    "idle": 0,
    "allow": ["other.example.test"],
    "host_ports": [8080],
    "secrets": [f"KEY@{API}/v1"],
}


def spec_of(space, name):
    return space("ls", "--json", name).descriptor["spec"]


def test_a_spec_says_what_the_flags_do_and_makes_a_twin(world, world_space):
    space = world_space.using(KEY="the-key")
    space(
        "create",
        "--spec",
        "-",
        "-e",
        "A=from a flag",
        "--allow",
        "third.example.test",
        input=json.dumps(SPEC),
    )
    assert space.sh("specified", 'echo "$A, $B"') == "from a flag, too"
    space.sh("specified", f'curl -fsS -H "X-Api-Key: $KEY" https://{API}/v1/spec')
    assert world.requests("/v1/spec")[0]["key"] == "the-key"

    shown = spec_of(space, "specified")
    assert "the-key" not in json.dumps(shown) and shown.pop("ttl") in range(7100, 7201)
    assert shown == {
        **{
            "v": 1,
            "name": "specified",
            "template": "default",
            "cpus": 1,
            "memory": 256 << 20,
            "disk": 8 << 30,
        },
        **{"drive_iops": 500, "drive_rate": 100 << 20, "net_rate": 0, "idle": 0},
        **{"labels": {"job": "42"}, "env": {"A": "from a flag", "B": "too"}},
        "allow": ["other.example.test", "third.example.test", API],
        **{"host_ports": [8080], "secrets": [f"KEY@{API}/v1"]},
    }
    space("create", "--spec", "-", "--name", "twin", input=json.dumps(shown))
    assert spec_of(space, "twin") == {**shown, "name": "twin"}
    assert space("policy", "show", "twin").out == space("policy", "show", "specified").out


def test_a_policy_that_is_set_later_is_what_lasts_and_what_is_shown(space):
    name = space("create", "-q", "--spec", "-", input=json.dumps({"allow": [API]})).out.strip()
    space("policy", "set", name, "-", input='{"default": "allow", "deny": ["api.example.test"]}')
    space("wake", name)
    space("policy", "check", name, API, code=1)
    shown = spec_of(space, name)
    assert shown["policy"]["deny"] == [API] and "allow" not in shown


@pytest.mark.only_as_root("its spec has an owner")
def test_a_policy_flag_replaces_all_that_the_spec_allows(space, tmp_path):
    (tmp_path / "strict.json").write_text('{"allow": ["other.example.test"]}')
    with space.popen("cat", stdin=subprocess.PIPE) as owner:
        wide = json.dumps({"name": "strict", "allow": [API], "private": ["10.0.0.0/8"], "owner": owner.pid})
        space("create", "--spec", "-", "--policy", tmp_path / "strict.json", input=wide)
        shown = spec_of(space, "strict")
        space("rm", "strict")
    assert shown["allow"] == ["other.example.test"] and not {"private", "owner"} & shown.keys()


@pytest.mark.only_as_root("it is about sudo")
def test_a_spec_that_cannot_be_carried_out_leaves_nothing(space):
    before = space.ids()
    result = space("create", "--spec", "-", input='{"secrets": ["UNSET@api.example.test"]}', code=2)
    error = result.descriptor["error"]
    assert "UNSET is not set" in error["cause"] and "--preserve-env=UNSET" in error["remedy"]
    assert space.ids() == before


def test_run_takes_a_spec(space):
    assert space("run", "--spec", "-", "--", "printenv", "A", input='{"env": {"A": "1"}}').out == "1\n"
