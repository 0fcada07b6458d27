#include "agent/furnish.h"

#include <linux/blkpg.h>
#include <sys/ioctl.h>
#include <sys/mount.h>

#include "agent/container_trust.h"
#include "agent/trust.h"
#include "agent_wire/tree_writer.h"
#include "common/file.h"
#include "common/text.h"

namespace space::agent {
namespace {

constexpr const char* kImageDrive = "vdc";
constexpr const char* kImages = "/run/pod/.images";

void mount_once(const std::string& source, const std::string& path, const char* type, unsigned long flags,
                const std::string& options) {
  if (is_mount_point(path)) return;
  make_directories(path, 0755);
  check(mount(source.c_str(), path.c_str(), type, flags, options.c_str()), cat("mount ", type), path);
}

// The drive has no table of partitions: the host says where each is.
std::string mount_image(const Message& request) {
  blkpg_partition partition{.start = static_cast<long long>(request.number(Field::offset)),
                            .length = static_cast<long long>(request.number(Field::size)),
                            .pno = static_cast<int>(request.number(Field::partition, UINT8_MAX))};
  blkpg_ioctl_arg add{.op = BLKPG_ADD_PARTITION, .datalen = sizeof partition, .data = &partition};
  const std::string drive = cat("/dev/", kImageDrive);
  const std::string device = cat(drive, partition.pno);
  if (!exists(device)) check(ioctl(open_file(drive, O_RDONLY).get(), BLKPG, &add), "add a partition", drive);
  std::string path = cat(kImages, '/', partition.pno);
  mount_once(device, path, "ext4", MS_RDONLY, "noload");
  return path;
}

// With a size, the directory above it is a file system in memory.
void receive_copy(const Message& header, Channel& channel) {
  const std::string path = header.expect(Type::put).text(Field::path);
  if (header.has(Field::size))
    mount_once("tmpfs", parent_of(path), "tmpfs", 0, cat("size=", header.number(Field::size)));
  make_directories(parent_of(path), 0755);
  for (TreeWriter writer(path, {.from_guest = false}); !writer.finished();)
    writer.accept(channel.receive(Deadline::never()));
}

}  // namespace

void prepare_for_containers() {
  if (read_if_exists(cat("/sys/block/", kImageDrive, "/ro")) != "1\n") return;
  put_trust_off();
  make_directories(kImages, 0755);
  // It fails for want of layers, but only once the kernel has loaded the module.
  mount("overlay", kImages, "overlay", MS_SILENT, nullptr);
}

void furnish(const Message& request, Channel& channel) {
  const std::string bundle = request.text(Field::path);
  const std::string disk = request.text(Field::target);
  const std::string image = mount_image(request);
  for (Message next = channel.receive(Deadline::never()); next.type() != Type::done;
       next = channel.receive(Deadline::never()))
    receive_copy(next, channel);
  for (const char* name : {"/upper", "/work"}) make_directories(disk + name, 0755);
  // A whiteout, for the directory that mkfs adds to every image. It gives way to one that the engine has
  // sent.
  mknod(cat(disk, "/upper/lost+found").c_str(), S_IFCHR, 0);
  mount_once("overlay", bundle + "/root", "overlay", 0,
             cat("lowerdir=", image, ",upperdir=", disk, "/upper,workdir=", disk, "/work,redirect_dir=on"));
  mount_once("devpts", bundle + "/pts", "devpts", MS_NOSUID | MS_NOEXEC, "gid=5,mode=620,ptmxmode=666");
  replace_file(bundle + "/config.json", request.text(Field::plan, kMaxFrame), Durability::crash);

  const ContainerRoot root(bundle);
  const std::string ca = gateway_ca();
  write_trust_files(bundle, root, ca);
  root.add_ca(ca);
  channel.send(Message(Type::done), Deadline::never());
}

void discard(const Message& request, Channel& channel) {
  for (const std::string& directory : {request.text(Field::path), request.text(Field::target)}) {
    for (const std::string& name : list_directory(directory))
      umount2(below(directory, name).c_str(), MNT_DETACH | UMOUNT_NOFOLLOW);
    remove_tree(directory);
  }
  channel.send(Message(Type::done), Deadline::never());
}

}  // namespace space::agent
