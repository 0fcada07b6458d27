// What is known of a container, in a directory of its own. Only its stand-in writes the record there, and the
// verbs that follow leave marks beside that, so nothing needs a lock.
#pragma once

#include "common/json.h"
#include "os/process.h"

namespace space::runtime {

enum class Status { creating, created, running, paused, stopped };
const char* name_of(Status status);

struct Container {
  std::string directory;
  std::string id;
  std::string bundle;
  std::string cgroup;
  std::int64_t created_at = 0;
  ProcessId stand_in;
  // Its stand-in fills these in.
  std::uint64_t netns = 0;  // the inode of the one on the host, by which the pod's containers find each other
  std::string pod;          // the id of the first of them
  std::string sandbox;
  std::int64_t copied_at_ns = 0;
  std::uint64_t process = 0;  // as the agent knows it
  std::uint64_t guest_pid = 0;

  // Throws Exit::usage for an id that cannot be one.
  static std::string directory_of(const std::string& states, const std::string& id);
  static std::optional<Container> find(const std::string& states, const std::string& id);
  // Throws Exit::not_found.
  static Container load(const std::string& states, const std::string& id);
  static std::vector<Container> all(const std::string& states);
  void save() const;

  // As it was at the create.
  Json config() const;
  bool is_first() const { return pod == id; }
  Status status() const;
  // Throws Exit::conflict unless it has one of these.
  void require(std::initializer_list<Status> wanted) const;
  void mark(Status status) const;
  // The OCI state.
  Json describe(Status status) const;
};

}  // namespace space::runtime
