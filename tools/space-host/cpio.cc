#include "space-host/cpio.h"

#include <archive.h>
#include <archive_entry.h>

#include <memory>

#include "common/error.h"

namespace space {
namespace {

la_ssize_t append(archive* /*writer*/, void* target, const void* bytes, std::size_t length) {
  static_cast<std::string*>(target)->append(static_cast<const char*>(bytes), length);
  return static_cast<la_ssize_t>(length);
}

}  // namespace

std::string write_cpio(const std::vector<CpioMember>& members) {
  std::string bytes;
  const std::unique_ptr<archive, int (*)(archive*)> writer(archive_write_new(), archive_write_free);
  const auto require = [&](la_ssize_t status) {
    if (status < 0) throw Error(Exit::failed, "initramfs", archive_error_string(writer.get()));
  };
  require(archive_write_set_format_cpio_newc(writer.get()));
  require(archive_write_open(writer.get(), &bytes, nullptr, append, nullptr));
  for (const CpioMember& member : members) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                         archive_entry_free);
    archive_entry_set_pathname(entry.get(), member.path.c_str());
    archive_entry_set_mode(entry.get(), member.mode);
    archive_entry_set_nlink(entry.get(), 1);
    archive_entry_set_size(entry.get(), static_cast<la_int64_t>(member.content.size()));
    require(archive_write_header(writer.get(), entry.get()));
    require(archive_write_data(writer.get(), member.content.data(), member.content.size()));
  }
  require(archive_write_close(writer.get()));
  return bytes;
}

}  // namespace space
