#include "sandbox/ingress.h"

#include <algorithm>

namespace space {

Json Ingress::to_json() const {
  return Json::object({{"public", is_public}, {"wake", wakes}, {"host", host}});
}

Ingress Ingress::from_json(const Json& json) {
  json.refuse_unknown_keys({"public", "wake", "host"});
  Ingress ingress{json["public"].boolean_or(false), json["wake"].boolean_or(true),
                  json["host"].string_or("")};
  const auto is_plain = [](char c) { return c > ' ' && c < 0x7f && c != '/' && c != '@'; };
  if (ingress.host.size() > 255 || !std::ranges::all_of(ingress.host, is_plain))
    json["host"].reject("expected a host, with or without a port");
  return ingress;
}

}  // namespace space
