// The sockets on which the server takes connections.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/fd.h"

namespace space::api {

struct ListenOptions {
  std::vector<std::string> addresses;  // "HOST:PORT" or "unix:PATH"
  std::optional<std::string> group;    // of the Unix sockets that are made here
  bool has_tls = false;
};

class Listeners {
 public:
  // Those that systemd has passed, and those asked for. With neither, the default socket.
  explicit Listeners(const ListenOptions& options);

  const std::vector<std::string>& urls() const { return urls_; }
  std::vector<Fd> take_sockets() { return std::move(sockets_); }
  // Who has connected. Nothing unless `connection` came by one of our Unix sockets.
  std::optional<uid_t> user_of(const Fd& connection) const;

 private:
  void add(Fd socket, bool has_tls, const std::string& path = {});

  std::vector<Fd> sockets_;
  std::vector<std::string> urls_;
  std::vector<std::string> unix_names_;
};

}  // namespace space::api
