// The path and the query of a request.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace space {

struct Target {
  std::vector<std::string> segments;
  std::multimap<std::string, std::string> query;

  // Decodes both. Throws Exit::usage for a bad escape, for a NUL, and unless the text begins with a slash.
  static Target parse(std::string_view text);
  std::string text() const;

  bool operator==(const Target&) const = default;
};

}  // namespace space
