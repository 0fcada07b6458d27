// A command as the API's callers write it.
#pragma once

#include "client/session.h"

namespace space::api {

// These throw Exit::usage.
// Null is empty.
std::string c_string_in(const Json& json, std::size_t longest = kMaxFrame);
void add_variables(SessionRequest& request, const Json& variables);
SessionRequest session_request_in(const Json& body);
WindowSize window_size_in(const Json& json);

}  // namespace space::api
