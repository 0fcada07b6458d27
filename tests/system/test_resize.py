"""`space start --cpus --memory --disk`."""

from support.commands import IN_LAB

GIB = 1 << 30
SIZES = "nproc; df -BG --output=size / | tail -1; free=$(grep MemTotal /proc/meminfo); echo ${free#*:}"


def test_start_resizes_and_a_checkpoint_keeps_the_size_that_it_had(space):
    name = space.create()
    before = space.describe(name)["machine"]
    space.sh(name, "echo disk >/f; echo memory >/dev/shm/f")
    space("checkpoint", name, "small")
    assert f"space stop {name}" in space("start", name, "--memory", "640M", code=4).err
    space("start", name, "--memory", "512M")
    space("stop", name)
    assert "cannot shrink" in space("start", name, "--disk", "4G", code=2).err
    assert "--cpus" in space("start", name, "--cpus", "0", code=2).err
    assert "not enough memory" in space("start", name, "--memory", "1000G", code=5).err
    assert "unknown option" in space("wake", name, "--cpus", "2", code=2).err
    assert space.describe(name)["machine"] == before

    cpus = 1 if IN_LAB else 2
    grown = space("start", name, "--cpus", cpus, "--memory=640M", "--disk", "12G").descriptor["machine"]
    assert grown == {"cpus": cpus, "memory": 640 << 20, "disk": 12 * GIB}
    seen_cpus, disk, kibibytes, _, content = space.sh(name, f"{SIZES}; cat /f").split()
    assert (int(seen_cpus), disk, content) == (cpus, "12G", "disk") and int(kibibytes) > 512 << 10

    stream = space("export", name, "--have", "-", input=space("store", "have").stdout).stdout
    assert space("import", "--name", "copy", input=stream).descriptor["machine"] == grown
    assert space("rollback", "copy", "small").descriptor["machine"] == before
    assert space.sh("copy", "cat /dev/shm/f") == "memory"
