// What a sandbox's gateway takes from this host. It is fixed when the gateway first starts, because sudo and
// cron drop the environment, and it never leaves the host.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "common/file.h"
#include "gateway_state/link.h"
#include "os/process.h"
#include "root/root.h"

namespace space {

// Where the gateway dials from and looks names up, if not where the host does: a pod's network.
struct Uplink {
  ProcessId process;        // whose network namespace it is
  std::string resolv_conf;  // a path

  // Throws Exit::conflict once that process has ended.
  Fd open() const;
  bool operator==(const Uplink&) const = default;
};

struct LocalSettings {
  std::string proxy;  // may hold a password
  std::string no_proxy;
  std::string trust_file;  // both empty: the system's bundle
  std::string trust_directories;
  std::set<std::uint16_t> host_ports;
  std::map<std::uint16_t, Link> links;  // by their ports at the gateway
  std::optional<Uplink> uplink;

  static LocalSettings of_host(const Root& root);
  static std::optional<LocalSettings> load(const std::string& path);
  void save(const std::string& path, Durability survives) const;

  // The certificates, in PEM, against which origins are verified.
  Fd open_trust_store() const;
  void check_trust_file() const;

  bool operator==(const LocalSettings&) const = default;
};

}  // namespace space
