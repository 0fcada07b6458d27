"""What a tenant cannot reach. Each refusal has a control: the same request from one who may."""

import contextlib

import pytest

from support.api import USER, Api, as_user, forget_tenant, install_for_all, next_line
from support.world import HOST, PRIVATE

SANDBOXES = "/v1/sandboxes"


def test_nothing_of_another_tenant_is_seen(server, api, guest, tenant):
    other, admin = tenant(), tenant("--admin")
    hosts_own = server.space.tool("space-create", "--name", "hosts-own").descriptor["id"]
    assert other("GET", SANDBOXES)["sandboxes"] == []
    assert {each["name"] for each in admin("GET", SANDBOXES)["sandboxes"]} == {
        "hosts-own",
        f"shared.{api.name}",
    }
    for part in ("", "/policy", "/audit", "/console", "/stats", "/ports/80"):
        api("GET", f"{SANDBOXES}/{guest.id}{part}")
        for name in (guest.id, "shared", hosts_own):
            assert "no such sandbox" in other.refusal(404, "GET", f"{SANDBOXES}/{name}{part}")
    other.refusal(400, "GET", f"{SANDBOXES}/shared.{api.name}")
    for method, part in [
        ("POST", "/token"),
        ("POST", "/pause"),
        ("POST", "/fork"),
        ("PUT", "/checkpoints/a"),
        ("DELETE", ""),
    ]:
        other.refusal(404, method, f"{SANDBOXES}/{guest.id}{part}")
    other.refusal(404, "POST", "/v1/templates/loot/commit", {"sandbox": guest.id})
    assert guest.id not in str(other("POST", "/v1/verbs/stats", {"prometheus": True}))

    other.create(name="shared")
    with other.open("GET", "/v1/events") as events:
        assert next_line(events)["tenant"] == other.name
    own = other.attach("shared")
    assert own.id != guest.id and own.sh("echo mine") == "mine"
    stray = Api(server, own.token, guest.base)
    assert "for another sandbox" in stray.refusal(403, "POST", "/exec", {"command": "true"})
    stray.refusal(403, "GET", "/", headers={"Space-Sandbox": guest.id, "Space-Port": "80"})
    Api(server, own.token.replace(own.id, guest.id), guest.base).refusal(401, "GET", "/commands")
    assert admin.attach(guest.id).sh("hostname") == "shared"
    assert f"space stop shared.{api.name}" in server.space("start", guest.id, "--cpus", 2, code=4).err
    server.space("rm", hosts_own)


def test_neither_kind_of_token_works_for_the_other_and_both_end_with_a_revocation(server, api, guest, tenant):
    assert "management token does not" in Api(server, api.token, guest.base).refusal(403, "GET", "/commands")
    for method, path in [("GET", ""), ("DELETE", ""), ("POST", "/token"), ("GET", "/policy")]:
        assert "only one sandbox's" in guest.refusal(403, method, path)
    stored = "".join(path.read_text() for path in (server.space.root / "tokens").iterdir())
    assert api.name in stored and api.token.removeprefix("e2b_") not in stored

    second = tenant("--tenant", api.name)
    derived = second.attach("shared")
    derived("GET", "/commands")
    upgraded = derived.open("GET", "/agent?wake=true", status=101, headers={"Upgrade": "space"})
    events = second.open("GET", "/v1/events")
    server.space("token", "rm", second.name)
    assert upgraded.fp.read().count(b"\n") == 1 and b"was revoked" in events.read()
    second.refusal(401, "GET", SANDBOXES)
    derived.refusal(401, "GET", "/commands")
    guest("GET", "/commands")


def test_a_template_is_its_tenants_and_the_hosts_are_everyones(api, guest, tenant):
    def templates(client):
        return {each["name"] for each in client("GET", "/v1/templates")["templates"]}

    other = tenant()
    made = api("POST", "/v1/templates/own/commit", {"sandbox": "shared"}, status=201)
    assert templates(api) - templates(other) == {"own:latest"} and "default:latest" in templates(other)
    for reference in ("own", made["digest"]):
        other.refusal(404, "POST", SANDBOXES, {"template": reference})
        other.refusal(404, "DELETE", f"/v1/templates/{reference}")
    assert other("DELETE", "/v1/templates/default", status=None)["error"]["status"] in (403, 404)
    api.server.space.using(SPACE_TENANT=api.name).tool(
        "space-create", "--template", made["digest"], "--name", "x"
    )
    api("DELETE", f"{SANDBOXES}/x", status=204)
    api("DELETE", "/v1/templates/own", status=204)
    assert templates(api) == templates(other)


@pytest.mark.slow
def test_a_cache_is_its_tenants(server, tenant):
    one, other = (server.space.using(SPACE_URL=server.url, SPACE_TOKEN=tenant().token) for _ in range(2))
    job = ("run", "--cache", "deps:/deps", "--", "sh", "-c")
    one(*job, "echo kept >/deps/file")
    assert one(*job, "cat /deps/file").out == "kept\n"
    assert (
        other("cache", "ls", "-q").out == "" and "deps" not in server.space("cache", "ls", "-q").out.split()
    )
    assert other(*job, "ls -A /deps").out == ""


def test_a_tenant_has_only_so_many_verbs_at_once(tenant):
    api, other = tenant(), tenant()
    # So that each stream has a first line at once.
    api.server.space.using(SPACE_TENANT=api.name).tool("space-create")
    with contextlib.ExitStack() as stack:
        for _ in range(64):
            stack.enter_context(api.open("GET", "/v1/events"))
        assert "64 requests" in api.refusal(429, "GET", SANDBOXES)
        other("GET", SANDBOXES)


def test_a_widest_policy_may_come_from_a_pipe(server):
    create = ("token", "create", "piped", "--policy", "/dev/stdin")
    api = Api(server, server.space(*create, input='{"allow": ["a.example.test"]}').out.strip())
    try:
        assert api("GET", "/v1/tenant")["limits"]["policy"]["allow"] == ["a.example.test"]
    finally:
        server.space("token", "rm", "piped")
        forget_tenant(server.space, "piped")


def test_a_file_of_the_host_cannot_be_named(server, api, guest, tmp_path):
    (secret := tmp_path / "policy.json").write_text('{"allow": ["only-on-the-host.example.test"]}')
    guest.refusal(404, "GET", f"/files/content?path={secret}")
    guest("PUT", f"/files/content?path={secret}", b"in the guest", status=204)
    assert "only-on-the-host" in secret.read_text()
    api.refusal(400, "POST", SANDBOXES, {"policy": str(secret)})
    api.refusal(400, "GET", f"/v1/presets/{str(secret).replace('/', '%2F')}")

    log = tmp_path / "audit.jsonl"
    api("POST", f"{SANDBOXES}/shared/policy/allow", {"allow": ["only-on-the-host.example.test"]})
    guest.sh("curl -sS http://only-on-the-host.example.test/")
    log.write_bytes(server.space("audit", guest.id).stdout)
    assert "only-on-the-host" in server.space("policy", "learn", log).out
    lines = api("POST", "/v1/verbs/policy-learn", {"name": str(log)})
    assert lines[-1]["exit"] != 0 and "only-on-the-host" not in str(lines)


def test_a_port_of_the_host_and_private_addresses_need_a_grant(server, world, tenant):
    api = tenant()
    for spec in (
        {"host_ports": [server.port]},
        {"ports": ["80"]},
        {"private": [PRIVATE]},
        {"allow": [PRIVATE]},
        {"allow": ["0.0.0.0/0"]},
    ):
        api.refusal(403, "POST", SANDBOXES, spec)
    assert api("GET", SANDBOXES)["sandboxes"] == []

    api.limit("--host-port", server.port)
    api.create(name="dev", host_ports=[server.port], allow_all=True)
    guest = api.attach("dev")
    assert (
        guest.sh(f"curl -sS http://host.space.internal:{server.port}/v1/openapi.yaml | head -c 7")
        == "openapi"
    )
    with world.host.listen(HOST) as listener:
        guest.sh(
            f"! curl -sSf -m 20 http://{HOST}:{listener.getsockname()[1]}/ && ! curl -sSf http://{PRIVATE}/"
        )
    api.refusal(403, "POST", f"{SANDBOXES}/dev/policy/allow", {"allow": [PRIVATE]})
    api.limit("--allow", PRIVATE)
    api("PUT", f"{SANDBOXES}/dev/policy", {"allow": [PRIVATE]})
    assert guest.sh(f"curl -sSf http://{PRIVATE}/").startswith("hello")

    api("POST", f"{SANDBOXES}/dev/fork", status=201)
    api.limit("--revoke", f"host-port={server.port}")
    assert "--host-port" in api.refusal(403, "POST", f"{SANDBOXES}/dev/fork")
    api.limit("--allow-all")
    assert "widest" in api.refusal(403, "POST", f"{SANDBOXES}/dev/fork")


def test_a_stored_secret_needs_a_grant_and_the_servers_variables_are_out_of_reach(server, world, api, guest):
    rule = {"secret": "billing", "host": "api.example.test", "header": "Authorization"}
    policy = {"allow": ["api.example.test"], "credentials": [rule]}
    server.space("secret", "set", "billing", "--host", "api.example.test", input="the-stored-value")
    try:
        assert "secret=billing" in api.refusal(403, "PUT", f"{SANDBOXES}/shared/policy", policy)
        api.refusal(403, "POST", SANDBOXES, {"policy": policy})
        api.limit("--grant", "secret=billing")
        api("PUT", f"{SANDBOXES}/shared/policy", policy)
        guest.sh("curl -sS https://api.example.test/paid")
        assert world.requests("/paid")[0]["authorization"] == "the-stored-value"
    finally:
        server.space("secret", "rm", "billing")
    assert "not set" in api.refusal(400, "POST", SANDBOXES, {"secrets": ["SPACE_ROOT@api.example.test"]})


def test_limits_hold_for_every_way_to_grow(server, tenant):
    api = tenant(
        "--sandboxes", 2, "--memory", "768M", "--cpus", 2, "--disk", "9G", "--allow", "*.cdn.example.test"
    )
    for spec, words in [
        ({"memory": "1G"}, "--memory"),
        ({"cpus": 3}, "--cpus"),
        ({"disk": "10G"}, "--disk"),
        ({"allow_all": True}, "widest"),
        ({"allow": ["api.example.test"]}, "widest"),
        ({"drive_iops": 0}, "drive-rates"),
    ]:
        assert words in api.refusal(403, "POST", SANDBOXES, spec)
    api.create(name="dev", allow=["a.cdn.example.test"])
    assert api("GET", "/v1/tenant")["limits"]["taken"] == {
        "sandboxes": 1,
        "cpus": 1,
        "memory": 512 << 20,
        "disk": 8 << 30,
    }
    assert "--memory" in api.refusal(403, "POST", f"{SANDBOXES}/dev/fork")
    api.limit("--memory", "4G", "--sandboxes", 1, "--disk", "8G")
    assert "--sandboxes" in api.refusal(403, "POST", SANDBOXES, {"disk": "1G"})
    assert "--disk" in api.refusal(403, "PUT", f"{SANDBOXES}/dev/checkpoints/a")
    assert "--disk" in api.refusal(403, "POST", "/v1/templates/t/commit", {"sandbox": "dev"})
    api("POST", f"{SANDBOXES}/dev/stop")
    assert "--cpus" in api.refusal(403, "POST", f"{SANDBOXES}/dev/start", {"cpus": 3})
    assert "host-builds" in str(api("POST", "/v1/verbs/template-build", {"template": "t", "include": "jq"}))


@pytest.mark.slow
def test_new_sizes_of_machine_do_not_pile_up_base_snapshots(server, tenant):
    api = tenant()
    api.create(name="dev")
    digest = api("POST", "/v1/templates/own/commit", {"sandbox": "dev"}, status=201)["digest"]
    for megabytes in range(200, 219):
        api("DELETE", f"{SANDBOXES}/{api.create(template='own', memory=f'{megabytes}M')['id']}", status=204)
    assert len(list(server.space.root.glob(f"bases/*{digest.removeprefix('sha256:')}/*"))) == 17


@pytest.fixture
def user(server):
    """`user(uid)` is the toolkit as that member of the socket's group has it."""
    variables = {
        "SPACE_URL": f"unix:{server.socket}",
        "PATH": f"{install_for_all(server.directory)}:/usr/bin",
    }
    yield lambda *who: server.space.using(as_user(*who), **variables)
    forget_tenant(server.space, f"uid-{USER}")


def test_on_the_socket_each_user_is_a_tenant(server, user, tmp_path):
    name = user(USER)("create", "-q", "--name", "mine", cwd="/").out.strip()
    assert user(USER).sh(name, "echo hi", cwd="/") == "hi"
    assert server.space.describe(f"mine.uid-{USER}")["tenant"] == f"uid-{USER}"
    assert "no such sandbox" in user(USER + 1)("exec", name, "--", "true", code=125, cwd="/").err
    assert user(USER + 1).using(SPACE_TENANT=f"uid-{USER}")("ls", "-q", cwd="/").out == ""
    assert user(USER).shell("space ls --json | space checkpoint - a -q", cwd="/").out == "mine\n"
    assert "usermod" in user(USER, None)("ls", code=5, cwd="/").err

    (tmp_path / "roots").write_text("A=1\n")
    for arguments in (
        ["cp", tmp_path / "roots", "mine:/tmp"],
        ["cp", "mine:/etc/hostname", tmp_path],
        ["create", "--env-file", tmp_path / "roots"],
    ):
        assert "Permission denied" in user(USER)(*arguments, code=None, cwd="/").err
    assert "a server does not do this" in user(USER)("secret", "ls", code=5, cwd="/").err


def test_a_users_copy_does_not_go_through_a_link_from_a_guest(server, user):
    (home := server.directory / "home").mkdir()
    (home / "private").mkdir()
    (home / "own").symlink_to("private")
    server.space.tool("chown", "-hR", USER, home)
    mine = user(USER).using(["env", "-C", home], SUDO_UID="0", SUDO_GID="0")
    mine.sh(
        mine.create("--name", "mine"),
        "mkdir /out && ln -s ../private /out/l && touch -h -d 2300-01-01 /out/l",
    )
    mine("cp", "mine:/out", ".")
    assert list((home / "out/l").iterdir()) == []
    for verb, source in [("cp", "mine:/etc/hostname"), ("sync", "mine:/etc/apt")]:
        assert "came out of a guest" in mine(verb, source, "out/l/copy", code=4).err
        mine(verb, source, f"own/{verb}")
    assert sorted(path.name for path in (home / "private").iterdir()) == ["cp", "sync"]
    assert "not UTF-8" in mine("create", "-e", b"A=\xff", code=2).err
