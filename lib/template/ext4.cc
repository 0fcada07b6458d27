#include "template/ext4.h"

#include <unistd.h>

#include "common/data_blocks.h"
#include "common/error.h"
#include "common/file.h"
#include "os/process.h"
#include "template/ext4_layout.h"
#include "template/tree_survey.h"

namespace space {
namespace {

Fd create_image(const std::string& path, std::uint64_t bytes) {
  Fd file = open_file(path, O_WRONLY | O_CREAT | O_EXCL);
  check(ftruncate(file.get(), static_cast<off_t>(bytes)), "size", path);
  return file;
}

}  // namespace

void make_ext4(const std::string& tree, const std::string& image) {
  const TreeSurvey survey = survey_tree(tree);
  const Ext4Layout layout = ext4_layout(survey.inodes, survey.bytes);
  create_image(image, layout.bytes);
  std::vector<std::string> argv = layout.mkfs_options;
  argv.insert(argv.begin(), "mkfs.ext4");
  argv.insert(argv.end(), {"-d", tree, image});
  output_of({.argv = argv});
}

void copy_ext4(const std::string& source, const std::string& name, const std::string& image) {
  if (!is_whole_ext4(source)) throw Error(Exit::usage, name, "the ext4 image is cut short");
  const Fd from = open_file(source, O_RDONLY);
  const Fd to = create_image(image, check(lseek(from.get(), 0, SEEK_END), "measure", name));
  for_each_data_block(from, name, [&](off_t offset, std::string_view block) {
    check(lseek(to.get(), offset, SEEK_SET), "write", image);
    write_all(to.get(), block);
  });
}

}  // namespace space
