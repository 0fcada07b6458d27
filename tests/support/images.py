"""Container images made by the real tools, from layers that a test spells out."""

import io
import struct
import subprocess
import tarfile
from pathlib import Path

# struct vfs_cap_data, revision 2: cap_net_raw, permitted and effective.
NET_RAW = {"SCHILY.xattr.security.capability": struct.pack("<5I", 0x02000001, 1 << 13, 0, 0, 0).decode()}


def member(name, content=b"", kind=tarfile.REGTYPE, mode=0o644, **fields):
    info = tarfile.TarInfo(name)
    info.type, info.mode, info.size = kind, mode, len(content)
    for field, value in fields.items():
        setattr(info, field, value)
    return info, content


def directory(name, mode=0o755, **fields):
    return member(name, kind=tarfile.DIRTYPE, mode=mode, **fields)


def symlink(name, target):
    return member(name, kind=tarfile.SYMTYPE, mode=0o777, linkname=str(target))


def hard_link(name, target):
    return member(name, kind=tarfile.LNKTYPE, linkname=str(target))


def write_tar(path, members, compression=""):
    with tarfile.open(path, f"w:{compression}", format=tarfile.PAX_FORMAT) as archive:
        for info, content in members:
            archive.addfile(info, io.BytesIO(content))
    return path


def awkward_files():
    """What an unpacker is most likely to lose."""
    return [
        directory("srv"),
        directory("srv/app", uid=1000, gid=1000),
        member("srv/original", b"linked\n"),
        hard_link("srv/link", "srv/original"),
        member("srv/setuid", b"x", mode=0o4755, uid=1000, gid=1001),
        member("srv/capable", b"x", mode=0o755, pax_headers=NET_RAW),
        member("srv/sealed", b"sealed\n", mode=0),
        member("srv/caf\u00e9", b"named\n"),
        symlink("srv/dangling", "/nowhere"),
    ]


def busybox_layers():
    """Two layers, of which the second deletes a file and hides a directory's content."""
    busybox = Path("/bin/busybox").read_bytes()
    lower = [
        *map(directory, ("bin", "etc", "old", "opaque", "opt")),
        member("bin/busybox", busybox, mode=0o755),
        member("opt/cat", busybox, mode=0o755, pax_headers=NET_RAW),
        *(symlink(f"bin/{name}", "busybox") for name in ("sh", "cat", "ls", "stat", "id")),
        member("etc/passwd", b"root:x:0:0::/root:/bin/sh\napp:x:1000:1000::/srv/app:/bin/sh\n"),
        member("etc/group", b"root:x:0:\napp:x:1000:\n"),
        member("old/deleted"),
        member("old/kept"),
        member("opaque/hidden"),
        *awkward_files(),
    ]
    upper = [
        member("old/.wh.deleted"),
        directory("opaque"),
        member("opaque/.wh..wh..opq"),
        member("opaque/new"),
    ]
    return [lower, upper]


def make_layout(path, layers, *settings, tag="v1"):
    """An OCI layout at `path`. `settings` are options of `umoci config`. Returns skopeo's name for it."""

    def umoci(*arguments):
        subprocess.run(["umoci", *map(str, arguments)], check=True)

    image = f"{path}:{tag}"
    if not path.exists():
        umoci("init", "--layout", path)
    umoci("new", "--image", image)
    for members in layers:
        umoci("raw", "add-layer", "--image", image, write_tar(path.with_suffix(".layer"), members))
    if settings:
        umoci("config", "--image", image, *settings)
    return f"oci:{image}"


BUSYBOX_SETTINGS = (
    "--config.env=PATH=/bin",
    "--config.env=GREETING=a=b c",
    "--config.workingdir=/srv/app",
    "--config.user=app",
)
