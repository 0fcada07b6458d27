// The front's end of the conversations that tools/space-api/conversation.h describes.
#pragma once

#include "api_wire/json_lines.h"

namespace space::api {

// What the root side knows a caller by: a token, or else its connection to a Unix socket.
struct Credentials {
  std::string token;
  int socket = -1;
};

class RootSide {
 public:
  // For a wake, and for the locks before it.
  static constexpr auto kPatience = 20min;

  explicit RootSide(int channel) : channel_(channel) {}

  JsonLines open(std::string_view operation, Json request, const Credentials& credentials,
                 int upload = -1) const;
  // For an answer of one line. Throws it if it is a failure.
  Json ask(std::string_view operation, Json request, const Credentials& credentials) const;

 private:
  int channel_;
};

}  // namespace space::api
