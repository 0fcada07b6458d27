"""The lab's disk: a btrfs file system with a root that is set up, and has templates of the tests' root."""

import shlex
from pathlib import Path

from support.space import Space
from support.templates import image_of, kernel_package

MOUNT_POINT = "/var/tmp/space-lab"
SIZE = 64 << 30


def make(image: Path, source: Space, firecracker_dir: str, templates: list[str]) -> None:
    """Fill a new image from what `source` has, with no download."""
    with open(image, "wb") as file:
        file.truncate(SIZE)
    source.tool("mkfs.btrfs", "--metadata", "single", image)
    mount_point = image.with_name("mount")
    steps = [
        ["mount", "--mkdir", "-o", "loop", str(image), str(mount_point)],
        ["space-host", "setup", "--no-template", "--firecracker"],
        *(["space-template", "import", n, str(image_of(source, n))] for n in templates),
        ["space-host", "down"],
        ["umount", str(mount_point)],
    ]
    settings = {
        "SPACE_KERNEL_DEB": str(kernel_package(source)),
        "SPACE_FIRECRACKER_DIR": firecracker_dir,
        "SPACE_VMM": "qemu",
    }
    # In a mount namespace of its own, so that a failure leaves nothing mounted.
    Space(mount_point / "root", settings, ["unshare", "--mount"]).shell(" && ".join(map(shlex.join, steps)))
