"""A sandbox's life through the API."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.api import Api, next_line


def test_each_state_checkpoints_and_forks(server, tenant):
    api = tenant()
    one = "/v1/sandboxes/dev"
    with api.open("GET", "/v1/events") as events:

        def await_event(key, value):
            while (event := next_line(events)).get(key) != value:
                continue
            assert event["name"] == "dev"

        made = api.create(name="dev", env={"A": "1"}, labels={"job": "7"})
        assert (made["state"], made["labels"]) == ("running", {"job": "7"})
        assert api("GET", one)["spec"]["env"] == {"A": "1"}
        guest = api.attach("dev")
        guest.sh("echo $A >/root/notes")
        for verb, state in [("pause", "paused"), ("resume", "running"), ("suspend", "suspended")]:
            assert api("POST", f"{one}/{verb}")["state"] == state
            await_event("state", state)
        assert "suspended" in guest.refusal(409, "GET", "/commands")
        assert api("POST", f"{one}/wake")["state"] == "running"

        assert [mark["tag"] for mark in api("PUT", f"{one}/checkpoints/clean")["checkpoints"]] == ["clean"]
        api.refusal(409, "PUT", f"{one}/checkpoints/clean")
        guest.sh("rm /root/notes")
        api("POST", f"{one}/rollback", {"tag": "clean"})
        api("DELETE", f"{one}/checkpoints/clean", status=204)
        api.refusal(404, "POST", f"{one}/rollback", {"tag": "clean"})
        (child,) = api("POST", f"{one}/fork", {"name": "copy", "labels": {"b": "2"}}, status=201)["sandboxes"]
        assert (child["parent"], child["labels"]) == (made["id"], {"job": "7", "b": "2"})
        assert api.attach("copy").sh("cat /root/notes; hostname") == "1\ncopy"

        # They are the command line's sandboxes too.
        assert server.space.sh(f"dev.{api.name}", "cat /root/notes") == "1"
        server.space("stop", made["id"])
        assert "stopped" in guest.refusal(409, "POST", "/exec", {"command": "true"})
        api("DELETE", one, status=204)
        await_event("removed", True)
    guest.refusal(404, "POST", "/exec", {"command": "true"})


@pytest.mark.slow
def test_a_stopped_sandbox_starts_on_another_machine_with_its_disk(tenant):
    api = tenant()
    api.create(name="dev")
    guest = api.attach("dev")
    guest.sh("echo kept >/root/notes")
    assert api("POST", "/v1/sandboxes/dev/stop")["state"] == "stopped"
    assert api("POST", "/v1/sandboxes/dev/start", {"memory": "384M"})["machine"]["memory"] == 384 << 20
    assert guest.sh("cat /root/notes") == "kept"


def test_a_repeated_create_makes_one_sandbox(tenant):
    api = tenant()

    def create(spec, status=201):
        return api("POST", "/v1/sandboxes", spec, status=status, headers={"Idempotency-Key": "job 1"})

    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(create, [{}] * 3))
    assert {(made["id"], made["state"]) for made in answers} == {(answers[0]["id"], "running")}
    assert "from another spec" in create({"cpus": 2}, 409)["error"]["cause"]
    assert len(api("GET", "/v1/sandboxes")["sandboxes"]) == 1


def test_pages_and_filters(server, tenant):
    api = tenant()
    own = server.space.using(SPACE_TENANT=api.name)
    for number in range(5):
        own.tool("space-create", "--name", f"n{number}", "--label", f"odd={number % 2}")
    first = api("GET", "/v1/sandboxes?limit=2")
    seen = [each["name"] for each in first["sandboxes"]]
    api("DELETE", f"/v1/sandboxes/{seen[-1]}", status=204)
    rest = api("GET", f"/v1/sandboxes?limit=3&cursor={first['next']}")
    assert rest["next"] is None
    assert sorted(seen + [each["name"] for each in rest["sandboxes"]]) == [f"n{n}" for n in range(5)]
    odd = api("GET", "/v1/sandboxes?label=odd%3D1&state=created&state=paused")["sandboxes"]
    assert {each["name"] for each in odd} == {"n1", "n3"} - {seen[-1]}


def test_policy_audit_stats_and_console(api, guest):
    one = "/v1/sandboxes/shared"
    refused = guest("POST", "/exec", {"command": "curl -sS http://api.example.test/"})
    assert refused["exit_code"] == 6 and "api.example.test" in str(refused["refused"])
    with api.open("PUT", f"{one}/policy", {"deny": ["203.0.113.77/28"]}) as response:
        assert "203.0.113.64/28" in response.getheader("Space-Warning")
    assert "the policy: allow[0]" in api.refusal(400, "PUT", f"{one}/policy", {"allow": ["a b"]})
    assert api("POST", f"{one}/policy/allow", {"allow": ["api.example.test"]})["allow"] == [
        "api.example.test"
    ]
    assert guest.sh("curl -sS http://api.example.test/") == "hello from api.example.test"
    assert "request" in {event["event"] for event in api("GET", f"{one}/audit")}
    assert api("GET", f"{one}/stats")["id"] == guest.id
    guest.sh("echo a-line-for-the-console >/dev/console")
    assert b"a-line-for-the-console" in api("GET", f"{one}/console")


def test_metrics_are_for_an_admin_and_as_prometheus_wants_them(server, api, guest, tenant):
    assert "needs an admin" in api.refusal(403, "GET", "/metrics")
    Api(server).refusal(401, "GET", "/metrics")
    served = tenant("--admin")("GET", "/metrics")
    assert b'space_api_answers_total{status="4xx"} 0' not in served
    for text in (served, server.space("stats", "--prometheus").stdout):
        assert f'space_sandbox_cpus{{id="{guest.id}",name="shared",tenant="{api.name}"}} 1'.encode() in text
        checked = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True)
        assert (checked.returncode, checked.stderr.strip()) == (0, b"")
