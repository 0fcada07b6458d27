// What the fuzz targets share. A target may refuse its input by throwing Error. Any other exception, a
// broken invariant or a sanitizer's report is a finding.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/error.h"

namespace space {

// Each target defines this.
void fuzz(std::string_view input);

// Aborts unless `holds`.
void require(bool holds, const char* invariant);

// The result of `parse`, or nothing if that refuses its input.
template <typename Parse>
auto unless_refused(Parse parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const Error&) {
    return std::nullopt;
  }
}

// For a step that has no right to refuse, such as reading back what we wrote.
template <typename Step>
auto never_refused(Step step) {
  try {
    return step();
  } catch (const Error& error) {
    throw std::logic_error(error.what());
  }
}

// An empty directory, for a target that writes files. The first call makes every other place but the working
// directory read-only to this process, so that an input that escapes cannot harm the host. Needs root.
std::string empty_scratch();

}  // namespace space
