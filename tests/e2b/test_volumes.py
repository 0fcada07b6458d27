"""Volumes, which several sandboxes and the SDK use at once."""

import pytest

from support.e2b import with_sdk

pytestmark = pytest.mark.slow
STOCK = ["base", "e2b-volume"]


@with_sdk
def test_a_volume_is_shared_and_lasts(e2b, outside):
    volume = e2b.Volume.create("data")
    assert [(each.volume_id, each.name) for each in e2b.Volume.list()] == [(volume.volume_id, "data")]
    with pytest.raises(e2b.VolumeException, match="exists"):
        e2b.Volume.create("data")
    with pytest.raises(e2b.NotFoundException):
        volume.write_file("/dir/file", "no parent")
    volume.write_file("/dir/file", "from outside", force=True, mode=0o640)
    with pytest.raises(e2b.VolumeException, match="exists"):
        volume.write_file("/dir/file", "again")
    assert volume.update_metadata("/dir/file", gid=7).gid == 7 and volume.get_info("dir/file").mode == 0o640
    assert not volume.exists("/../etc/passwd")

    first = e2b.Sandbox.create(volume_mounts={"/mnt/data": volume}, allow_internet_access=False)
    assert [box.sandbox_id for box in e2b.Sandbox.list().next_items()] == [first.sandbox_id]
    assert first.commands.run("cd /mnt/data; cat dir/file; echo first >log").stdout == "from outside"
    (child,) = first.fork()
    child.commands.run("echo child >>/mnt/data/log")
    assert volume.read_file("/log") == first.files.read("/mnt/data/log") == "first\nchild\n"
    child.kill()

    first.pause(keep_memory=False)
    outside.own("suspend", volume.volume_id)
    first.connect().commands.run("echo after a boot >>/mnt/data/log")
    outside.own("stop", volume.volume_id)
    again = e2b.Volume.connect(volume.volume_id)
    assert again.read_file("/log") == first.files.read("/mnt/data/log") == "first\nchild\nafter a boot\n"
    again.remove("/dir")
    again.make_dir("/new")
    assert [(entry.path, entry.type.value) for entry in again.list("/")] == [
        ("/log", "file"),
        ("/new", "directory"),
    ]
    assert e2b.Volume.destroy(volume.volume_id) and not e2b.Volume.destroy(first.sandbox_id)
    assert outside.own.ids() == {first.sandbox_id}
