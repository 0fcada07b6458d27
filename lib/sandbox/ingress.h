// What the server does with the requests for one sandbox. See space-spec(5).
#pragma once

#include "common/json.h"

namespace space {

struct Ingress {
  bool is_public = false;  // every port is open to those without a token
  bool wakes = true;
  std::string host = {};  // takes the place of a request's Host, with the port for "{port}"

  Json to_json() const;
  static Ingress from_json(const Json& json);  // throws Exit::usage
};

}  // namespace space
