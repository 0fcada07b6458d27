// What a microVM cannot honour is refused by name, and never ignored.
#pragma once

#include <algorithm>

#include "common/error.h"
#include "common/json.h"

namespace space::runtime {

// Whether it asks for anything. Engines write out members that are empty, zero or false.
inline bool is_set(const Json& value) {
  if (value.is_object())
    return std::ranges::any_of(value.members(), [](const auto& member) { return is_set(member.second); });
  return !value.is_null() && value != Json::array() && value != "" && value != 0 && value != false;
}

[[noreturn]] inline void refuse(std::string_view what, std::string_view why, std::string_view remedy = {}) {
  throw Error(Exit::unsupported, what, why, remedy);
}

inline void refuse_members(const Json& object, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    if (is_set(object[key])) refuse(object[key].place(), "cannot be honoured in a microVM");
  }
}

}  // namespace space::runtime
