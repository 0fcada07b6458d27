"""`make install` and `make package`, used with the checkout out of sight."""

import re
import shlex
import subprocess

import pytest

from support.api import USER, as_user, forget_tenant
from support.manual import TUTORIAL, WITH_PIP, follow, play
from support.space import BUILD, REPO, TIMEOUT, Space
from support.world import RESOLVER

SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
HIDE_CHECKOUT = (
    f"cd / && mount -t tmpfs none {shlex.quote(str(BUILD))} && mount -t tmpfs none {shlex.quote(str(REPO))}"
)
TOOLS = sorted(path.name for path in (BUILD / "bin").iterdir())


def make(*arguments):
    # The build is taken as it is: other tests are using it.
    command = ["make", "-s", "-C", REPO, "-o", "all", f"BUILD={BUILD}", *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=TIMEOUT).stdout


def in_own_mounts(space, path, script):
    return Space(space.root, {"PATH": path}).tool("unshare", "--mount", "sh", "-ec", script).out


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    path = tmp_path_factory.mktemp("an install")
    make("install", f"PREFIX={path}")
    return path


def test_the_pipeline_works_from_an_install(space, prefix):
    script = (
        f"{HIDE_CHECKOUT}; space-create --name installed | space-net | space-jail | space-exec -- uname -r"
    )
    assert in_own_mounts(space, f"{prefix}/bin:{SYSTEM_PATH}", f"{script}; space rm -q installed").startswith(
        "6.12."
    )


def steps_to_install(tmp_path):
    """dpkg really installs it, into overlays that only this shell sees. An empty /run hides systemd."""
    package = make("package").split()[-1]
    steps = [f"mount -t tmpfs none {tmp_path}", "mount -t tmpfs none /run"]
    for number, directory in enumerate(("/usr", "/etc", "/var/lib/dpkg", "/var/log", "/var/cache")):
        layers = f"lowerdir={directory},upperdir={tmp_path}/upper{number},workdir={tmp_path}/work{number}"
        steps += [
            f"mkdir {tmp_path}/upper{number} {tmp_path}/work{number}",
            f"mount -t overlay -o {layers} none {directory}",
        ]
    return [
        *steps,
        f"dpkg --no-triggers --path-include='*' --install {shlex.quote(package)} >&2",
        HIDE_CHECKOUT,
    ]


def test_a_member_of_the_packages_group_follows_the_tutorial_without_sudo(world, world_space, tmp_path):
    play(world, "example.com")
    world.set_nginx()
    script = [
        *steps_to_install(tmp_path),
        # The overlay has covered the closed world's own files.
        f"cp {world.authority.certificate} /etc/ssl/certs/ca-certificates.crt",
        f"rm /etc/resolv.conf && echo nameserver {RESOLVER} >/etc/resolv.conf",
        "setpriv --pdeathsig=KILL space serve >/run/urls 2>&1 &",
        "until [ -s /run/urls ]; do sleep 0.1; done",
        "mkdir -m 777 /run/home && cd /run/home",
        f'{shlex.join(as_user(group="space"))} env -i PATH="$PATH" "$@"',
    ]
    try:
        installed = ["unshare", "--mount", "sh", "-ec", "\n".join(script), "sh"]
        follow(TUTORIAL.replace(WITH_PIP, ""), world_space.using(installed, PATH=SYSTEM_PATH), "/")
    finally:
        forget_tenant(world_space, f"uid-{USER}")


def test_the_main_job_runs_from_the_installed_package(space, tmp_path):
    steps = [
        *steps_to_install(tmp_path),
        "echo hello | space run -i -- sh -c 'cat; exit 3' || echo $?",
        "dpkg --verify space",
        "dpkg --listfiles space",
        "dpkg --no-triggers --purge space >&2",
        "test ! -e /usr/bin/space -a ! -e /etc/cron.d/space",
    ]
    lines = in_own_mounts(space, SYSTEM_PATH, "\n".join(steps)).splitlines()
    assert lines[:3] == ["hello", "3", "/."]
    assert {
        "/usr/share/man/man1/space.1.gz",
        "/usr/share/bash-completion/completions/space",
        "/usr/share/zsh/vendor-completions/_space",
        "/usr/lib/systemd/system/space-idle.service",
        "/usr/lib/systemd/system/timers.target.wants/space-idle.timer",
        "/usr/lib/systemd/system/sockets.target.wants/space.socket",
        "/etc/cron.d/space",
    } <= set(lines)


@pytest.mark.parametrize("tool", TOOLS)
def test_every_tool_has_help_with_examples_a_version_and_a_man_page(prefix, tool):
    def as_nobody(flag):
        # By descriptor, since nobody may have no way to the file.
        with open(prefix / "bin" / tool) as program:
            user = (
                {} if tool == "space" else {"user": 65534, "executable": f"/proc/self/fd/{program.fileno()}"}
            )
            done = subprocess.run(
                [prefix / "bin" / tool, flag],
                capture_output=True,
                text=True,
                pass_fds=[program.fileno()],
                **user,
            )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    assert re.search(r"^Examples:\n +\S", as_nobody("--help"), re.M)
    assert re.fullmatch(rf"{tool} \d+\.\d+\.\d+\n", as_nobody("--version"))
    assert f".Dt {tool.upper()} 1\n" in (prefix / "share/man/man1" / f"{tool}.1").read_text()


def test_every_verb_has_help_with_examples(prefix):
    verbs = [path.stem for path in (prefix / "libexec/space/verbs").glob("[a-z]*.sh")]
    assert "doctor" in verbs
    for verb in verbs:
        done = subprocess.run([prefix / "bin/space", "help", verb], capture_output=True, text=True)
        assert done.returncode == 0 and re.search(r"^Examples?:", done.stdout, re.M), verb


def test_the_overview_has_every_verb_once(prefix):
    overview = subprocess.run([prefix / "bin/space", "help"], capture_output=True, text=True).stdout
    listed = re.findall(r"^  ([a-z]+) ", overview.partition("Examples:")[0], re.M)
    assert sorted(listed) == sorted(path.stem for path in (prefix / "libexec/space/verbs").glob("[a-z]*.sh"))
