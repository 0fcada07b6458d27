// The JSON objects that the tools pipe to each other: space-descriptor(5).
#pragma once

#include <optional>
#include <string>

#include "common/json.h"
#include "root/root.h"
#include "sandbox/record.h"

namespace space {

// The record as a descriptor, followed by the members of `input` that are not ours.
Json describe(const Root& root, const Record& record, const Json& input = Json::object());

// The id of the sandbox that a descriptor selects, by "id" or else by "name". Nothing else in it is believed.
std::string selected_id(const Root& root, const Json& descriptor);

// The same as a word that a server can resolve.
std::string selector_in(const Json& descriptor);

// The exit code of the failure that a descriptor carries, if it does.
std::optional<int> failure_of(const Json& descriptor);

// Cuts a stream into descriptors, which may be on one line each or spread over many.
class DescriptorSplitter {
 public:
  static constexpr std::size_t kMaxBytes = 1U << 20U;

  void feed(std::string_view bytes) { buffer_ += bytes; }
  // The next whole descriptor. Throws Exit::usage at anything else.
  std::optional<Json> next();
  // Throws if the stream ended inside a descriptor.
  void finish() const;

 private:
  bool skip_to_object();

  std::string buffer_;
  std::size_t scanned_ = 0;
  std::size_t count_ = 0;
  int depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
};

// Throws if a descriptor is past a reader's limits.
void check_readable(std::string_view line);

// Waits for the next descriptor on `fd`; nothing at the end of the stream.
std::optional<Json> read_descriptor(int fd, DescriptorSplitter& splitter);

}  // namespace space
