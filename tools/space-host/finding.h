#pragma once

#include <string>

namespace space {

// `pending` is what set-up will do by itself; `warning` and `unknown` do not stop a sandbox from running.
enum class Health { ok, pending, warning, unknown, failed };

// One line of `space doctor`. Names are a public interface.
struct Finding {
  std::string name;
  Health health = Health::ok;
  std::string detail;
  std::string remedy;
};

}  // namespace space
