"""The life of a sandbox, through E2B's Python SDK."""

import json
import urllib.request

import pytest

from support.api import Api, Tenant
from support.e2b import with_sdk
from support.space import wait_until

BOOT = "/proc/sys/kernel/random/boot_id"


@with_sdk
def test_pause_fork_and_snapshot(e2b, outside):
    box = e2b.Sandbox.create(timeout=3600)
    box.files.write("mark", "before")
    sleeper, boot = box.commands.run("sleep 1000", background=True, timeout=0), box.files.read(BOOT)

    def goes_on(each):
        return each.files.read("mark") == "before" and [p.pid for p in each.commands.list()] == [sleeper.pid]

    assert box.pause() and not box.pause() and not box.is_running()
    with pytest.raises(e2b.TimeoutException, match="was not found"):
        box.files.read("mark")
    assert outside.own.describe(box.sandbox_id)["state"] == "suspended"
    assert goes_on(box.connect(timeout=3600))

    end = box.get_info().end_at
    children = box.fork(count=2, timeout=900)
    assert all(map(goes_on, children)) and box.get_info().end_at == end > children[0].get_info().end_at
    children[0].files.write("mark", "a child's")
    assert goes_on(box) and all(child.kill() for child in children)

    snapshot = box.create_snapshot(name="My_snapshot")
    listed = e2b.Sandbox.list_snapshots(sandbox_id=box.sandbox_id).next_items()
    assert [each.snapshot_id for each in listed] == [snapshot.snapshot_id] == ["my_snapshot:default"]
    assert goes_on(e2b.Sandbox.create(snapshot.snapshot_id))
    assert e2b.Sandbox.delete_snapshot(snapshot.snapshot_id) and not e2b.Sandbox.list_snapshots().next_items()

    box.pause(keep_memory=False)
    assert box.connect().files.read("mark") == "before" and box.files.read(BOOT) != boot


@with_sdk
def test_listing_and_metrics(e2b, outside):
    odd = {"a=b&c %41": "ü & %20=+"}
    first, second = e2b.Sandbox.create(metadata=odd), e2b.Sandbox.create(metadata={"n": "2"})

    def ids(limit=None, order=None, **query):
        pages = e2b.Sandbox.list(e2b.SandboxQuery(**query), limit=limit, order=order)
        return [[box.sandbox_id for box in pages.next_items()] for _ in iter(lambda: pages.has_next, False)]

    assert ids(limit=1) == [[second.sandbox_id], [first.sandbox_id]] == ids(limit=1, order="asc")[::-1]
    assert ids(metadata=odd) == [[first.sandbox_id]] and first.get_info().metadata == odd
    assert ids(started_after=second.get_info().started_at) == [[second.sandbox_id]]
    (reading,) = first.get_metrics()
    assert 0 < reading.mem_used < reading.mem_total < 512 << 20 and 0 < reading.disk_used < reading.disk_total
    first.pause()
    assert ids(state=[e2b.SandboxState.PAUSED]) == [[first.sandbox_id]] and first.get_metrics() == []


@with_sdk
def test_a_timeout_pauses_and_traffic_resumes(e2b, outside):
    box = e2b.Sandbox.create(lifecycle={"on_timeout": "pause", "auto_resume": True})
    box.commands.run("python -m http.server 8000", background=True, timeout=0)
    box.commands.run("until curl -s localhost:8000; do sleep .2; done", timeout=0)
    end = box.get_info().end_at
    assert box.connect(timeout=10).get_info().end_at == end, "a connect only extends"
    box.set_timeout(0)
    assert box.get_info().state == "paused" and not box.is_running()
    wait_until(
        lambda: outside.own.describe(box.sandbox_id)["state"] == "suspended", "the timer to suspend it"
    )
    assert urllib.request.urlopen(f"https://{box.get_host(8000)}/").status == 200
    assert box.is_running() and box.get_info().end_at > end


def short_lived(e2b, outside):
    return e2b.Sandbox.create(timeout=5).sandbox_id


def test_a_timeout_needs_no_server(plain_sdk):
    made = plain_sdk.call(short_lived)
    plain_sdk.server.kill()
    wait_until(lambda: made not in plain_sdk.own.ids(), "the timer to remove it")
    plain_sdk.server.start()


def test_the_older_routes_and_what_is_refused(sdk):
    def call(method, path, body=None, status=200, key=sdk.tenant.token, **more):
        return Api(sdk.server)(method, path, body, status=status, headers={"X-API-Key": key, **more})

    def create():
        body = {"templateID": "team/base", "timeout": 60, "secure": False}
        return call("POST", "/sandboxes", body, 201, **{"Idempotency-Key": "the same"})

    made = create()
    path = f"/sandboxes/{made['sandboxID']}-{made['clientID']}"
    call("POST", f"{path}/pause", status=204)
    assert create()["sandboxID"] == made["sandboxID"]
    assert call("GET", "/sandboxes") == [] and call("POST", f"{path}/timeout", {"timeout": 9}, 409)
    call("POST", f"{path}/resume", {"timeout": 60}, 201)
    assert call("POST", f"{path}/connect", {"timeout": 60})["envdAccessToken"] == made["envdAccessToken"]

    stranger = Tenant(sdk.server)
    for method, more in (
        ("GET", ""),
        ("DELETE", ""),
        ("POST", "/connect"),
        ("POST", "/fork"),
        ("POST", "/snapshots"),
    ):
        call(method, path + more, status=404, key=stranger.token)
    assert "space template e2b base" in call("POST", "/v2/sandboxes", {}, 404, stranger.token)["message"]
    stranger.remove()
    assert call("GET", path, status=401, key=stranger.token)["code"] == 401

    for body, status, cause in (
        ({"iam": {"tokens": {"aws": {}}}}, 400, "iam"),
        ({"network": {"egressProxy": {"address": "proxy:1"}}}, 400, "egressProxy"),
        ({"network": {"denyOut": ["example.test"]}}, 400, "denyOut"),
        ({"network": {"maskRequestHost": "a\r\nX: b"}}, 400, "host"),
        ({"network": {"rules": {"*.example.test": []}}}, 501, "wildcard"),
        ({"timeout": -1}, 400, "timeout"),
        ({"volumeMounts": [{"name": "none", "path": "/mnt"}]}, 404, "no such volume"),
        ({"templateID": "base:v9"}, 404, "does not exist"),
    ):
        assert cause in call("POST", "/v2/sandboxes", body, status)["message"], json.dumps(body)
    assert "does not support" in call("GET", "/secrets", status=501)["message"]
    sdk.tenant.limit("--sandboxes", 1)
    assert "maximum number of concurrent" in call("POST", "/v2/sandboxes", {}, 429)["message"]
    assert sdk.own.ids() == {made["sandboxID"]}
