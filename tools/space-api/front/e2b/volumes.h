// A volume is the disk of a sandbox of its own, its *keeper*. The sandboxes that mount it have links to the
// NFS server there, so they all see the same files. The keeper is suspended when idle, and any use wakes it.
#pragma once

#include "front/e2b/sandbox.h"

namespace space::api::e2b {

constexpr const char* kVolumeDirectory = "/volume";  // in the keeper

struct Volume {
  std::string id;  // its keeper's
  std::string name;
  bool has_stopped = false;

  static Volume create(const Errand& errand, const std::string& name);
  static std::vector<Volume> all(const Errand& errand);
  // By its id or its name. Throws Exit::not_found.
  static Volume find(const Errand& errand, std::string Volume::* member, const std::string& value);
  // After a restart of the host, only a manager can boot it.
  void make_ready(const Errand& errand) const;
};

// Gives a new sandbox's spec what it needs for these: [{name, path}].
void add_mounts(const Errand& errand, const Json& mounts, Json& spec);
// For a guest that has not mounted them yet.
void mount_volumes(const Errand& errand, const Sandbox& sandbox);

}  // namespace space::api::e2b
