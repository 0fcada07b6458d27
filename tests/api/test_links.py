"""A port of one sandbox, shown to another."""

SERVE = """perl -MIO::Socket::INET -e '
$server = IO::Socket::INET->new(LocalAddr => "127.0.0.1:7000", Listen => 5) or die;
fork and exit; close STDOUT; close STDERR;
while ($peer = $server->accept) {
  while (<$peer>) { last if /^\\r$/ }
  print $peer "HTTP/1.0 200 OK\\r\\n\\r\\nlinked"; close $peer
}'"""


def fetch(space, name, port=81):
    return space.sh(name, f"curl -s -m 120 http://host.space.internal:{port}/ || echo failed")


def test_a_link_wakes_its_sandbox_and_leads_nowhere_else(world_space):
    space = world_space
    server = space.create("--timer", "1h")
    space.sh(server, SERVE)
    client = space.create("--link", f"81:{server}:7000")
    space("suspend", server)
    assert fetch(space, client) == "linked" != fetch(space, client, 7000)
    child = space("fork", client, "-q").out.strip()
    assert fetch(space, child) == "linked"

    space("suspend", client)
    before = space.describe(server)["timer"]
    assert space("wake", server).descriptor["timer"] == before, (
        "its timer has outlasted the gateway that woke it"
    )

    space("rm", server)
    space.sh(space.create("--name", server), SERVE)
    assert fetch(space, child) != "linked", "it leads to that sandbox, and not to its name"


def test_a_tenant_links_only_its_own(tenant):
    owner, other = tenant(), tenant()
    made = owner.create(name="database")
    for name in ("database", made["id"], f"database.{owner.name}"):
        other("POST", "/v1/sandboxes", {"links": [f"81:{name}:7000"]}, status=404 if "." not in name else 400)
    assert other("GET", "/v1/sandboxes")["sandboxes"] == []
    owner.create(links=["81:database:7000"])
