"""The names, keys and policy that the tests of the gateway's front share."""

from pathlib import Path

# These resolve to the address on which a test plays the origin.
API = "api.example.test"  # has a credential in each style
OPEN = "open.example.test"  # has none
PINNED = "pinned.example.test"
RAW = "raw.example.test"
DENIED = "denied.example.test"
# These resolve to nginx.
WWW = "www.example.test"
GIT = "git.example.test"

OPAQUE_PORT = 7000
SERVER_PORT = 8444  # for real servers, under the name API

KEY = "sk-live-4f9a1c7e2b8d6053aa"
TOKEN = "ghp_Zx81Lm02Qw93Er74Ty65Ui56"
SECRETS = {"front-key": KEY, "front-token": TOKEN}

_BEARER = {"secret": "front-key", "header": "Authorization", "format": "Bearer {}"}
POLICY = {
    "allow": [API, f"{API}:{SERVER_PORT}", OPEN, PINNED, f"tcp://{RAW}:{OPAQUE_PORT}", WWW, GIT],
    "no_intercept": [PINNED],
    "credentials": [
        {**_BEARER, "host": API, "path": "/v1"},
        {**_BEARER, "host": API, "port": SERVER_PORT},
        {"secret": "front-token", "host": API, "env": "API_TOKEN"},
        {"secret": "front-token", "host": GIT, "env": "GIT_TOKEN"},
    ],
}


def front_of(peer):
    """The /proc directory of a sandbox's front."""
    processes = [Path(f"/proc/{pid}") for pid in peer.descriptor["gateway"]["pids"]]
    return next(path for path in processes if (path / "comm").read_text() == "space-front\n")


def status_of(process):
    lines = (process / "status").read_text().splitlines()
    return {name: value.split() for name, value in (line.split(":", 1) for line in lines)}
