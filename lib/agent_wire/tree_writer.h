// Builds a file or a tree from the messages of read_tree, which may come from a hostile guest.
//
// Nothing can land outside the destination, because no message carries a path. An entry has a name of one
// component and is made in the directory that is open at the time, by calls that follow no link. The name of
// the top entry is ours. A hard link refers by number to a file of the same copy. No message makes a device.
#pragma once

#include <ctime>
#include <optional>
#include <string>
#include <vector>

#include "agent_wire/destination.h"
#include "agent_wire/message.h"
#include "agent_wire/staged_entry.h"

namespace space {

struct WriteRules {
  std::optional<Owner> owner;
  // Drops setuid and setgid bits, marks symbolic links, and heeds no entry's word on its owner.
  bool from_guest = true;
  // Takes a link to a directory for that directory, as with /bin. Never for what comes from a guest.
  bool follows_links = false;
  // `later` suits only a sync, since the next one mends what a crash has left.
  StagedEntry::Flush flush = StagedEntry::Flush::as_usual;
  // The most that may be written. Each entry counts as kEntryCost, and holes count as nothing.
  std::uint64_t limit = UINT64_MAX;
  // What earlier trees of the same copy have used of that.
  std::uint64_t written_before = 0;
};

class TreeWriter {
 public:
  static constexpr std::uint64_t kEntryCost = 512;

  // `path` is from prepare_destination.
  TreeWriter(const std::string& path, WriteRules rules);

  // Throws Violation for what no honest peer sends. A file that was not complete by then never appears.
  void accept(const Message& message);
  bool finished() const { return begun_ && levels_.size() == 1 && !file_; }
  // As the limit counts it, with written_before.
  std::uint64_t written() const { return written_; }

 private:
  struct Level {
    Fd directory;
    std::string name;
    std::optional<timespec> modified;
  };

  std::string name_of(const Message& message) const;
  std::string path_of(const Message& message) const;
  Fd enter(const Fd& parent, const std::string& name, const std::string& path) const;
  void accept_entry(const Message& message);
  void enter_directory(const Message& message);
  void leave_directory();
  void begin_file(const Message& message);
  void write_data(const Message& message);
  void end_file(const Message& message);
  void make_symlink(const Message& message);
  void make_hard_link(const Message& message);
  void set_owner(const Fd& object, const std::string& path) const;
  mode_t mode_in(const Message& message) const;
  void charge(std::uint64_t bytes);

  std::string path_;
  WriteRules rules_;
  std::uint64_t written_ = rules_.written_before;
  bool begun_ = false;
  std::optional<Owner> owner_;  // of the entry that is being made
  std::vector<Level> levels_;   // the first is the directory above the copy

  std::optional<StagedEntry> file_;
  mode_t file_mode_ = 0;
  timespec file_modified_{};
  std::uint64_t file_end_ = 0;

  std::vector<std::string> link_sources_;  // by link number: paths from the first level
  std::size_t link_source_bytes_ = 0;
};

}  // namespace space
