// The streams of the Connect protocol, in JSON. Each message is a flag byte, a big-endian length, and its
// text.
#pragma once

#include "front/guest_files.h"

namespace space::api::e2b {

class MessageReader {
 public:
  // `admit` is told the size of each message before that is read, and throws if it is too large.
  MessageReader(Source source, std::function<void(std::size_t)> admit)
      : source_(std::move(source)), admit_(std::move(admit)) {}

  // Nothing at the end. Throws Exit::usage.
  std::optional<Json> next();

 private:
  bool fill(std::size_t size);

  Source source_;
  std::function<void(std::size_t)> admit_;
  std::string buffer_;
};

class MessageWriter {
 public:
  explicit MessageWriter(Call& call);

  void write(const Json& message);
  // Writes this if the stream has been quiet for as long as the client wishes.
  void keep_alive(const Json& message);
  // `failure` is null after a success.
  void end(const Json& failure = {});

 private:
  void write(char flags, const Json& message);

  Call& call_;
  std::chrono::seconds longest_silence_;
  Deadline quiet_until_;
};

}  // namespace space::api::e2b
