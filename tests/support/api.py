"""`space serve`, and a client of its API."""

import base64
import http.client
import json
import secrets
import shutil
import socket
import ssl
import subprocess
import tempfile
from pathlib import Path

from support.commands import read_line
from support.space import BUILD, TIMEOUT, wait_for_exit

DOMAIN = "guests.example.test"
# An ordinary user, who needs no entry in /etc/passwd, and a group that every distribution has.
USER, GROUP = 61234, "daemon"


class Server:
    """It listens on a Unix socket, and on a TCP `address` if there is a namespace `network` to connect from.

    With an `authority`, that has TLS.
    """

    def __init__(self, space, network=None, address="127.0.0.1", authority=None):
        self.space, self.network, self.address, self.port = space, network, address, 0
        self.directory = Path(tempfile.mkdtemp(prefix="space-api-"))
        self.directory.chmod(0o755)
        self.socket = self.directory / "api.sock"
        self.log = self.directory / "log"
        self._options = ["--group", GROUP, "--domain", DOMAIN, "--listen", f"unix:{self.socket}"]
        self._tls = authority and ssl.create_default_context(cafile=authority.certificate)
        if authority:
            certificate = authority.issue(address, f"*.{DOMAIN}")
            self._options += ["--tls-cert", certificate, "--tls-key", certificate]
        self.start()

    def start(self):
        tcp = ["--listen", f"{self.address}:{self.port}"] if self.network else []
        with open(self.log, "a") as log:
            self.process = self.space.popen("space", "serve", *self._options, *tcp, stderr=log, bufsize=0)
        for _ in range(1 + bool(tcp)):
            self.url = read_line(self.process.stdout)
        self.port = int(self.url.rpartition(":")[2]) if tcp else 0

    def children(self):
        """The front comes first."""
        pid = self.process.pid
        return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]

    def kill(self):
        front = self.children()[0]
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()
        wait_for_exit(front)

    def connect(self):
        if self.network:
            connection = self.network.connect(self.address, self.port)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # as http.client does
            if self._tls:
                connection = self._tls.wrap_socket(connection, server_hostname=self.address)
        else:
            connection = socket.socket(socket.AF_UNIX)
            connection.connect(str(self.socket))
        connection.settimeout(TIMEOUT)
        return connection

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.directory)


class Api:
    """`api("POST", "/v1/sandboxes", {...}, status=201)` asserts the status, and returns the decoded body."""

    def __init__(self, server, token=None, base=""):
        self.server, self.token, self.base = server, token, base

    def open(self, method, path, body=None, status=200, headers=None):
        """The response, unread. A dict goes as JSON."""
        connection = http.client.HTTPConnection("localhost")
        connection.sock = self.server.connect()
        own = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        data = json.dumps(body) if isinstance(body, dict) else body
        connection.request(method, self.base + path, data, {**own, **(headers or {})})
        response = connection.getresponse()
        if connection.sock:
            connection.sock.close()  # once the response is closed too
        assert status in (None, response.status), (
            f"{method} {path}: {response.status} {response.read()[:999]}"
        )
        return response

    def __call__(self, *arguments, **options):
        with self.open(*arguments, **options) as response:
            body, kind = response.read(), response.getheader("Content-Type")
        if kind == "application/x-ndjson":
            return [json.loads(line) for line in body.splitlines()]
        return json.loads(body) if kind == "application/json" else body

    def refusal(self, status, *arguments, **options):
        """The error's message."""
        error = self(*arguments, status=status, **options)["error"]
        assert error["status"] == status and error["cause"] and error["cause"] in error["message"]
        return error["message"]

    def create(self, **spec):
        return self("POST", "/v1/sandboxes", spec, status=201)

    def attach(self, name, **request):
        """A client with an attachment token, whose paths begin at that sandbox."""
        issued = self("POST", f"/v1/sandboxes/{name}/token", request)
        guest = Api(self.server, issued["token"], f"/v1/sandboxes/{issued['sandbox']}")
        guest.id, guest.name = issued["sandbox"], name
        return guest

    def sh(self, script, code=0):
        result = self("POST", "/exec", {"command": script})
        assert result["exit_code"] == code, result
        return result["stdout"].strip()

    def detach(self, script, **request):
        (line,) = self("POST", "/commands", {"command": script, "detach": True, **request})
        return line["process"]


class Tenant(Api):
    """A new one, with a management token."""

    def __init__(self, server, *limits):
        self.name = f"t{secrets.token_hex(3)}"
        super().__init__(server, server.space("token", "create", self.name, *limits).out.strip())

    def limit(self, *options):
        self.server.space("token", "limit", self.name, *options)

    def remove(self):
        space = self.server.space
        space("token", "rm", self.name, code=None)
        forget_tenant(space, self.name)


def forget_tenant(space, name):
    own = space.using(SPACE_TENANT=name)
    if (directory := space.root / "tenants" / name).exists():
        own.remove(own.ids())
        for tag in directory.glob("tags/*"):
            own("template", "rm", tag.name)
        for key in directory.glob("caches/*"):
            own("cache", "rm", key.name)
        shutil.rmtree(directory)


def next_line(response):
    return json.loads(response.readline())


def output_in(lines, stream="stdout"):
    return b"".join(base64.b64decode(line["data"]) for line in lines if line.get("stream") == stream)


def install_for_all(prefix):
    """The checkout may lie where an ordinary user cannot look."""
    subprocess.run(["cmake", "--install", BUILD, "--prefix", prefix], check=True, stdout=subprocess.DEVNULL)
    return prefix / "bin"


def as_user(uid=USER, group=GROUP):
    """A prefix for a command."""
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", f"--groups={group}" if group else "--clear-groups"]
