"""The toolkit as an ordinary user has it."""

import contextlib
import shlex
import shutil

from support.api import USER, Server, as_user, forget_tenant, install_for_all

TENANT = f"uid-{USER}"
# What such a user runs. Any other tool looks behind the scenes as root, in the tenant's view.
USERS_TOOLS = (
    "space",
    "space-exec",
    "space-cp",
    "space-sync",
    "space-forward",
    "space-ps",
    "space-kill",
    "git",
)


@contextlib.contextmanager
def through_a_server(space):
    with Server(space.using(["unshare", "--net"])) as server:
        installed, wrappers = install_for_all(server.directory), server.directory / "wrappers"
        wrappers.mkdir()
        user = shlex.join([*as_user(), "env", "SPACE_ROOT=/nowhere", f"SPACE_URL=unix:{server.socket}"])
        (installed / "git").symlink_to(shutil.which("git"))
        for tool in USERS_TOOLS:
            # That is cron's job.
            as_root = f'case $1 in gc) SPACE_TENANT= exec {installed / tool} "$@" ;; esac\n' * (
                tool == "space"
            )
            (wrappers / tool).write_text(f'#!/bin/sh\n{as_root}exec {user} {installed / tool} "$@"\n')
            (wrappers / tool).chmod(0o755)
        space(
            "token",
            "limit",
            TENANT,
            "--memory",
            "2T",
            "--grant",
            "publish",
            "--grant",
            "drive-rates",
            "--host-port",
            8080,
        )
        yield space.using(PATH=f"{wrappers}:{space.env['PATH']}", SPACE_TENANT=TENANT)
        forget_tenant(space, TENANT)
