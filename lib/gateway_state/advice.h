// What to tell a user whose command has failed about what the gateway did meanwhile.
#pragma once

#include "gateway_state/destinations.h"

namespace space {

class Advice {
 public:
  static constexpr std::size_t kMostNamed = 10;

  explicit Advice(const Destinations& destinations);

  // One for each destination, the latest last. With `live`, a sandbox's name, they say how to allow it there.
  std::vector<std::string> lines(const Root& root, std::string_view live = {}) const;
  // Adds "refused" and "more_refused", unless there is nothing to say.
  Json& add_to(Json& result) const;

 private:
  std::vector<Destination> named_;
  std::size_t others_ = 0;
};

// The members that add_to() sets, and "lines", of what a sandbox's log has from that audit_time() on.
Json advice_since(const GatewayFiles& files, const std::string& title, const std::string& since);

// The flags, as a shell takes them.
std::string flags_text(const Destination::Problem& problem);

}  // namespace space
