"""Writes streams from space-stream(5) alone, to test the store without a VM, and with bad input."""

import hashlib
import json
import struct
import subprocess

MARK = b"space-stream\n"
MIB = 1 << 20
BLOCK = 64 << 10
MACHINE = {"cpus": 1, "memory": 128 * MIB, "disk": 64 * MIB}
COMMAND = {"env": {}, "workdir": "", "user": ""}


def compact(document):
    return json.dumps(document, separators=(",", ":")).encode()


def frame(kind, payload=b""):
    return kind.encode() + struct.pack("<Q", len(payload)) + payload


def document(content):
    return frame("J", compact(content))


def extent(kind, *numbers, data=b""):
    return frame(kind, struct.pack(f"<{len(numbers)}Q", *numbers) + data)


def file_frames(content):
    chunks = ((at, content[at : at + MIB]) for at in range(0, len(content), MIB))
    return b"".join(extent("D", at, len(chunk), data=chunk) for at, chunk in chunks) + frame("E")


def image(files, sizes=None):
    """Each file begins with its content. `files` must be in the format's order."""
    sizes = {**{name: len(content) for name, content in files.items()}, **(sizes or {})}
    return document({"files": sizes}) + b"".join(map(file_frames, files.values()))


def template(disk=b"T" * BLOCK, **description):
    """Returns its id and its image. The disk is one block."""
    digest = hashlib.sha256(f"{len(disk)}\n0\n".encode() + disk).hexdigest()
    covered = {"v": 1, "files": {"disk.img": digest}, "command": COMMAND}
    files = {"disk.img": disk, "template.json": compact({**covered, **description})}
    return f"template-{hashlib.sha256(compact(covered)).hexdigest()}", image(files)


def snapshot(disk=b"disk", machine=MACHINE):
    manifest = {"v": 1, "platform": {"vmm": "none"}, "machine": machine, "state_bytes": 5}
    files = {"disk.img": disk, "memory": b"memory", "vmstate": b"state", "manifest.json": compact(manifest)}
    return image(files, {"disk.img": MACHINE["disk"], "memory": MACHINE["memory"]})


def compress(plain):
    return subprocess.run(["zstd", "-q", "-1"], input=plain, stdout=subprocess.PIPE, check=True).stdout


def decompress(stream):
    return subprocess.run(["zstd", "-qd"], input=stream, stdout=subprocess.PIPE, check=True).stdout


def _finish(body):
    return compress(MARK + body + frame("S", hashlib.sha256(body).hexdigest().encode()))


def sandbox(images=None, layer=None, belongings=None, header=None, **passport):
    """A suspended sandbox. Its checksums are right, whatever the arguments put in it."""
    layer_id, layer_image = layer or template()
    files = {name: text.encode() for name, text in (belongings or {}).items()}
    fields = {
        **{"name": "a", "family": "f" * 16, "machine_id": "1" * 32, "labels": {}, "template": "made-up"},
        **{"machine": MACHINE, "limits": {"drive_operations": 0, "drive_bytes": 0, "net_bytes": 0}},
        **{"command": COMMAND, "created_at": 1, "idle_limit": 3600},
        **{"snapshots": 1, "resume": 0, "checkpoints": {}, **passport},
    }
    layers = [{"id": layer_id, "included": bool(layer_image)}]
    opening = {"v": 1, "kind": "sandbox", "sandbox": fields, "layers": layers, "has_base": False}
    body = b"".join(
        [
            document({**opening, **(header or {})}),
            layer_image,
            snapshot() if images is None else images,
            document({"belongings": list(files)}),
            *(frame("F", content) for content in files.values()),
        ]
    )
    return _finish(body)


def with_manifest(stream, manifest):
    """A real stream of one snapshot and no layers, with another manifest."""
    plain, at, frames = decompress(stream), len(MARK), []
    while at < len(plain):
        end = at + 9 + struct.unpack_from("<Q", plain, at + 1)[0]
        frames.append(plain[at:end])
        at = end
    frames[1] = document(
        {"files": {**json.loads(frames[1][9:])["files"], "manifest.json": len(compact(manifest))}}
    )
    _disk, _memory, start, end, *_ = (index for index, each in enumerate(frames) if each == frame("E"))
    frames[start + 1 : end + 1] = [file_frames(compact(manifest))]
    return _finish(b"".join(frames[:-1]))
