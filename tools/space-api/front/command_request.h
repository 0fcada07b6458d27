// A command as the API's callers write it.
#pragma once

#include "client/session.h"

namespace space::api {

// These throw Exit::usage.
SessionRequest session_request_in(const Json& body);
WindowSize window_size_in(const Json& json);

}  // namespace space::api
