"""A guest's files through the API."""

import hashlib
import io
import random
import tarfile
from urllib.parse import quote

import pytest

from support.api import next_line
from support.commands import MIB


def test_a_file_goes_in_and_comes_out(guest):
    data = random.Random(2).randbytes(MIB + 1)
    path = "/tmp/new dir/é &?'$x"
    query = f"?path={quote(path)}"
    guest("PUT", f"/files/content{query}&mode=750&user=nobody", iter([data[:9], data[9:]]), status=204)
    assert guest.sh("cat /tmp/new*/* | sha256sum").startswith(hashlib.sha256(data).hexdigest())
    assert guest("GET", f"/files/content{query}") == data
    entry = guest("GET", f"/files/stat{query}")
    assert [entry[key] for key in ("path", "type", "size", "mode", "uid")] == [
        path,
        "file",
        len(data),
        "0750",
        65534,
    ]
    guest("PUT", f"/files/content{query}", b"", status=204)
    assert guest("GET", f"/files/content{query}") == b""


def test_an_upload_that_breaks_off_leaves_the_old_file(server, guest):
    guest("PUT", "/files/content?path=/tmp/kept", b"old", status=204)
    with server.connect() as connection:
        head = (
            f"PUT {guest.base}/files/content?path=/tmp/kept HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\n"
        )
        connection.sendall(f"{head}Authorization: Bearer {guest.token}\r\nContent-Length: 9\r\n\r\n".encode())
        assert connection.recv(99).startswith(b"HTTP/1.1 100")
        connection.sendall(b"new")
        connection.shutdown(1)
        assert connection.recv(99) == b""
    assert guest("GET", "/files/content?path=/tmp/kept") == b"old"


def test_a_tree_goes_in_is_listed_and_comes_out(guest):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        file, link = tarfile.TarInfo("a/b"), tarfile.TarInfo("link")
        file.size, link.type, link.linkname = 2, tarfile.SYMTYPE, "a"
        archive.addfile(file, io.BytesIO(b"hi"))
        archive.addfile(link)
    guest("PUT", "/files/tree?path=/tmp/tree", packed.getvalue(), status=204)

    def listed(depth):
        entries = guest("GET", f"/files/list?path=/tmp/tree&depth={depth}")["entries"]
        return [
            (each["path"].removeprefix("/tmp/tree/"), each["type"], each.get("target")) for each in entries
        ]

    assert listed(1) == [("a", "directory", None), ("link", "symlink", "a")]
    assert [name for name, *_ in listed(2)] == ["a", "a/b", "link"]
    with tarfile.open(fileobj=io.BytesIO(guest("GET", "/files/tree?path=/tmp/tree"))) as archive:
        assert archive.extractfile("./a/b").read() == b"hi"


def test_changes_are_followed(guest):
    guest.sh("mkdir /tmp/watched")
    with guest.open("GET", "/files/watch?path=/tmp/watched&recursive=true") as changes:

        def await_change(change, path):
            while next_line(changes) != {"change": change, "path": f"/tmp/watched{path}"}:
                continue

        await_change("watching", "")
        guest.sh("mkdir /tmp/watched/d && echo >/tmp/watched/d/f")
        await_change("created", "/d/f")
        guest.sh("echo >>/tmp/watched/d/f && rm -r /tmp/watched")
        await_change("written", "/d/f")
        await_change("removed", "/d/f")
        assert b"was removed" in changes.read()


@pytest.mark.parametrize(
    ("status", "method", "path", "words"),
    [
        (400, "GET", "content", "path: is required"),
        (400, "GET", "content?path=" + "a" * 5000, "too long"),
        (400, "PUT", "content?path=/tmp/x&mode=999", "octal"),
        (404, "GET", "content?path=/nothing", "no such file"),
        (404, "GET", "stat?path=/nothing", "no such file"),
        (404, "GET", "tree?path=/nothing", "no such file"),
        (404, "PUT", "content?path=/tmp/x&user=nemo", "no such user"),
        (409, "GET", "content?path=/etc", "is a directory"),
        (409, "PUT", "content?path=/etc", "directory"),
        (409, "PUT", "content?path=/proc/x", "/proc/x"),
        (409, "PUT", "tree?path=/tmp/x", "tar failed"),
        (400, "GET", "list?path=/etc/passwd", "not a directory"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_is_named(guest, status, method, path, words):
    assert words in guest.refusal(
        status, method, f"/files/{path}", b"no archive" * 99 if method == "PUT" else None
    )
