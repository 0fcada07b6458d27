"""Built and imported images, as a guest sees them."""

import subprocess
from pathlib import Path

import pytest

from support import images
from support.images import directory, member, symlink, write_tar


def test_the_default_template_has_its_tools(module_space, shared):
    script = """curl --version | cut -c1-4 | head -1; git --version | cut -c1-3
                grep -c ^deb /etc/apt/sources.list
                test -s /etc/ssl/certs/ca-certificates.crt && echo trust; df -BG --output=size / | tail -1"""
    assert module_space.sh(shared, script).split() == ["curl", "git", "3", "trust", "8G"]


def test_growing_the_disk_writes_no_inode_tables(module_space, shared):
    # They would be 128 MiB, and 16 GiB for the largest disk.
    written_sectors = int(module_space.sh(shared, "cat /sys/block/vda/stat").split()[6])
    assert written_sectors * 512 < 32 << 20


def test_an_image_is_the_tree_a_container_runtime_would_show_and_outlives_its_name(importer, tmp_path):
    source = images.make_layout(tmp_path / "layout", images.busybox_layers(), *images.BUSYBOX_SETTINGS)
    importer("template", "import", "app:v1", source)
    created = importer.tool("space-create", "--template", "app:v1", "--cold")
    importer("template", "rm", "app:v1")
    name = importer.shell("space-net | space-jail", input=created.stdout).descriptor["name"]

    assert importer.sh(name, 'id -un; pwd; echo "$GREETING"; echo $PATH') == "app\n/srv/app\na=b c\n/bin"
    script = "ls -A /old /opaque; cd /srv; stat -c '%n %a %u:%g %h' setuid sealed link; cat sealed"
    assert importer("exec", name, "-u", "root", "--", "sh", "-c", script).out.split("\n") == [
        *("/old:", "kept", "", "/opaque:", "new"),
        *("setuid 4755 1000:1001 1", "sealed 0 0:0 1", "link 644 0:0 2", "sealed", ""),
    ]
    assert "Permission denied" in importer("exec", name, "--", "cat", "/srv/sealed", code=1).err
    status = importer("exec", name, "--", "/opt/cat", "/proc/self/status").out
    assert "CapEff:\t0000000000002000" in status, "the file's capability"


def test_an_image_with_musl_no_shell_and_a_dangling_resolv_conf_runs(importer, tmp_path):
    source = """#include <stdio.h>
                int main(void) { char line[99] = ""; FILE *f = fopen("/etc/resolv.conf", "r");
                                 while (f && fgets(line, sizeof line, f)) fputs(line, stdout); return 42; }"""
    subprocess.run(["musl-gcc", "-xc", "-o", tmp_path / "app", "-"], input=source, text=True, check=True)
    loader = "lib/ld-musl-x86_64.so.1"
    members = [
        *map(directory, ("etc", "lib")),
        symlink("etc/resolv.conf", "../run/systemd/resolve/stub-resolv.conf"),
        member(loader, Path("/", loader).read_bytes(), mode=0o755),
        member("app", (tmp_path / "app").read_bytes(), mode=0o755),
    ]
    importer("template", "import", "bare", write_tar(tmp_path / "root.tar", members))
    name = importer.create("--template", "bare", "--cold")
    assert "nameserver " in importer("exec", name, "--", "/app", code=42).out
    importer("exec", name, "--", "sh", code=127)


@pytest.mark.slow
def test_a_disk_grows_to_a_tebibyte(space):
    result = space("run", "--disk", "1024G", "--cold", "--", "df", "-BG", "--output=avail", "/")
    assert int(result.out.split()[-1].rstrip("G")) > 1000
