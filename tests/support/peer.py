"""A sandbox whose guest is a network namespace (`space-net --peer`), played by the host's own clients."""

import json
import shlex

from support.world import NO_PROXIES, TRUST_VARIABLES


class Peer:
    """`flags` go to space-gateway, and `policy` is a dict. With `gateway=False` there is none.
    `existing` names a sandbox to use in place of a new one.

    `space` runs tools on the world's host, `guest` runs programs as the guest, and `net` makes its sockets.
    """

    def __init__(self, world, space, *flags, policy=None, gateway=True, create=(), existing=None):
        self.space = space
        self.net = world.client()
        self._world = world
        first = f"space-list {existing}" if existing else f"space-create {shlex.join(create)}"
        pipeline = f"{first} | space-net --peer {self.net.path}"
        self.descriptor = space.shell(pipeline).descriptor
        self.name = self.descriptor["name"]
        self.id = self.descriptor["id"]
        self._trust = {}
        if gateway:
            self.start_gateway(*flags, *(["--policy", self._file(policy)] if policy is not None else []))

    def _file(self, policy):
        path = self._world.directory / f"policy-{self.id}.json"
        path.write_text(json.dumps(policy))
        return path

    def start_gateway(self, *flags):
        self.descriptor = self.space.tool("space-gateway", self.name, *flags).descriptor
        self.ca = self.descriptor["gateway"]["ca"]
        self._trust = dict.fromkeys(TRUST_VARIABLES, self.ca)

    @property
    def placeholders(self):
        """The variables that a real guest's commands would get."""
        record = self.space.root / "sandboxes" / self.id / "record.json"
        return json.loads(record.read_text())["gateway_env"]

    @property
    def guest(self):
        guest = self.space.using(**NO_PROXIES, **self._trust, **self.placeholders)
        guest.prefix = self.net.prefix
        return guest

    def curl(self, *arguments, **options):
        return self.guest.tool("curl", "-q", "-sS", "--max-time", "120", *arguments, **options)

    def dig(self, name, *arguments):
        """The response's status, and its addresses."""
        text = self.guest.tool(
            "dig", "+tries=1", "+time=60", "+noall", "+comments", "+answer", name, *arguments
        ).out
        answers = [line.split() for line in text.splitlines() if line and not line.startswith(";")]
        return text.split("status: ")[1].split(",")[0], [fields[4] for fields in answers if fields[3] == "A"]

    def set_policy(self, policy, **options):
        return self.space("policy", "set", self.name, self._file(policy), **options)

    def audit(self, **wanted):
        """The entries that have these members."""
        entries = self.space.tool("space-audit", self.name).descriptors
        return [entry for entry in entries if wanted.items() <= entry.items()]
