"""Templates that E2B's Python SDK builds."""

import tempfile
from pathlib import Path

import pytest

from support import registry
from support.api import DOMAIN
from support.e2b import with_sdk
from support.templates import templates
from support.world import HOST, SPARE


@with_sdk
def test_a_build_with_tags_and_a_start_command(e2b, outside):
    context = Path(tempfile.mkdtemp(dir=outside.world))
    for name in ("app/deep/a", "app/b", "one.txt", "two.txt", "tree/bin/tool"):
        (context / name).parent.mkdir(parents=True, exist_ok=True)
        (context / name).write_text(name)
    recipe = (
        e2b.Template(file_context_path=context)
        .from_base_image()
        .set_envs({"PATH": "/opt/bin:$PATH", "ODD": '`id` $(id) "\\$HOME'})
        .set_workdir("/srv/site")
        .copy("app", ".")
        .copy("*.txt", "texts")
        .copy("tree", "/")
        .copy("on*.txt", "/etc/renamed", user="root", mode=0o600)
        .run_cmd("echo built by $(whoami) | tee made")
        .set_start_cmd("sleep 2; touch /tmp/ready; exec sleep 1000", e2b.wait_for_file("/tmp/ready"))
    )
    log = []
    size = {"cpu_count": 1, "memory_mb": 512}
    built = e2b.Template.build(
        recipe, "my_app:v1", on_build_logs=lambda line: log.append(line.message), **size
    )
    assert "built by user" in log and not outside.own.ids(), "its own sandboxes are gone"

    e2b.Template.assign_tags("my_app:v1", ["default", "latest"])
    e2b.Template.remove_tags("my_app", ["v1"])
    tags = {(tag.tag, tag.build_id) for tag in e2b.Template.get_tags("my_app")}
    assert tags == {("default", built.build_id), ("latest", built.build_id)}
    assert e2b.Template.exists("my_app") and not e2b.Template.exists("my_other")

    box = e2b.Sandbox.create(f"my_app:{built.build_id}")
    script = 'pgrep -c -x sleep; echo "$ODD"; find * -type f -user user | sort; '
    script += "stat -c %U:%a /etc/renamed /usr/bin/tool /usr/bin"
    assert box.commands.run(script).stdout.splitlines() == [
        *("1", '`id` $(id) "$HOME'),
        *("b", "deep/a", "made", "texts/one.txt", "texts/two.txt", "root:600", "user:644", "root:755"),
    ]
    assert outside.own.sh(box.sandbox_id, "echo $PATH").startswith("/opt/bin:/usr/local/sbin:")
    box.pause(keep_memory=False)
    assert box.connect().files.exists("/tmp/ready"), "a boot runs the start command again"
    assert e2b.Sandbox.create(box.create_snapshot(mode="filesystem").snapshot_id).files.exists("/tmp/ready")


@with_sdk
def test_a_failed_build_says_why_and_leaves_nothing(e2b, outside):
    def on_base():
        return e2b.Template().from_template("base")

    # The SDK gives up between its request and the start, which must not use up a limit.
    for _ in range(25):
        with pytest.raises(Exception, match="No files found"):
            e2b.Template.build(on_base().copy("missing", "."), "abandoned")
    for recipe, cause in (
        (on_base().run_cmd("echo its last words; exit 7"), "exit status 7: its last words"),
        (on_base().run_cmd("true", user="stranger"), "invalid username"),
        (on_base().set_start_cmd("echo no good; exit 2", "false"), "no good"),
        (e2b.Template().from_template("missing"), "template 'missing' not found"),
        (e2b.Template().from_image("private/image", username="a", password="b"), "credentials"),
    ):
        with pytest.raises(e2b.BuildException, match=cause):
            e2b.Template.build(recipe, "broken", cpu_count=1, memory_mb=512)
    assert not outside.own.ids() and not e2b.Template.exists("broken")


def build_from(e2b, outside, image):
    with pytest.raises(e2b.BuildException, match="cannot be pulled: .*not found"):
        e2b.Template.build(e2b.Template().from_image(f"{image}0"), "pulled")
    e2b.Template.build(e2b.Template().from_image(image).run_cmd("echo $FROM_IMAGE >/tmp/made"), "pulled")
    assert e2b.Sandbox.create("pulled").commands.run("whoami; cat /tmp/made").stdout == "user\nyes\n"


@pytest.fixture
def builder(toolkit):
    """It is made outside the world, since it needs Debian's mirror."""
    toolkit.remove([toolkit.tool("space-create", "-q", "--template", "space-builder:1").out.strip()])


@pytest.mark.slow
def test_an_image_is_pulled(builder, sdk):
    bash = registry.from_host("/bin/bash", *registry.libraries_of("/bin/bash"))
    layers = [registry.shell_layer(), [*bash, *registry.from_host("/etc/group")]]
    image = registry.Registry(sdk.world).add("tools:1", layers, "--config.env", "FROM_IMAGE=yes")
    sdk.world.set_dns(f"--address=/{DOMAIN}/{HOST}", registry=SPARE)
    sdk.call(build_from, image)
    assert any(name.startswith("image-") for name in templates(sdk.own))
