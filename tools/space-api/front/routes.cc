#include "front/routes.h"

#include <algorithm>

#include "api_wire/failure.h"
#include "common/text.h"

namespace space::api {
namespace {

std::optional<std::vector<std::string>> operands_in(const std::vector<std::string>& segments,
                                                    std::string_view pattern) {
  const std::vector<std::string_view> parts = split(pattern.substr(1), '/');
  if (parts.size() != segments.size()) return std::nullopt;
  std::vector<std::string> operands;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    if (parts[index] == "*" ? segments[index].empty() : parts[index] != segments[index]) return std::nullopt;
    if (parts[index] == "*") operands.push_back(segments[index]);
  }
  return operands;
}

void check_query(const Target& target, const Route& route) {
  for (const auto& [key, value] : target.query) {
    if (std::ranges::count(route.query_keys, key) != 0) continue;
    throw Error(Exit::usage, "the URL", cat("has the unknown parameter '", key, '\''),
                route.query_keys.empty() ? "" : "there are " + join(route.query_keys, ", "));
  }
}

const Routes& all_routes() {
  static const Routes routes = join_routes(
      {server_routes, sandbox_routes, template_routes, command_routes, file_routes, passage_routes});
  return routes;
}

}  // namespace

Routes join_routes(std::initializer_list<Routes (*)()> parts) {
  Routes all;
  for (const auto part : parts) std::ranges::move(part(), std::back_inserter(all));
  return all;
}

bool dispatch(Call& call, const Routes& routes) {
  const Target target = Target::parse(call.head().target);
  std::vector<std::string> methods;
  for (const Route& route : routes) {
    auto operands = operands_in(target.segments, route.pattern);
    if (operands) methods.push_back(route.method);
    if (!operands || route.method != call.head().method) continue;
    check_query(target, route);
    call.bind(*std::move(operands), target.query);
    route.serve(call);
    return true;
  }
  if (methods.empty()) return false;
  call.add_header("Allow", join(methods, ", "));
  throw StatusError(405, Error(Exit::usage, call.head().method, "is not a method of this route",
                               "use " + join(methods, " or ")));
}

void dispatch(Call& call) {
  if (!dispatch(call, all_routes()))
    throw Error(Exit::not_found, "the URL", "no such route", "see /v1/openapi.yaml");
}

}  // namespace space::api
