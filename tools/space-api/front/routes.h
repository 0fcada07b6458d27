// The API. openapi.yaml describes each route.
#pragma once

#include "front/call.h"

namespace space::api {

struct Route {
  std::string method;
  std::string pattern;  // each "*" stands for one segment, and becomes an operand
  std::function<void(Call& call)> serve;
  std::vector<std::string> query_keys = {};
};
using Routes = std::vector<Route>;

Routes join_routes(std::initializer_list<Routes (*)()> parts);

Routes server_routes();
Routes sandbox_routes();
Routes template_routes();
Routes command_routes();
Routes file_routes();
// What the command line uses.
Routes passage_routes();

// False if none has its path.
bool dispatch(Call& call, const Routes& routes);
void dispatch(Call& call);

}  // namespace space::api
