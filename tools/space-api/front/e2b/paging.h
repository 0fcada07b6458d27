#pragma once

#include "front/call.h"
#include "front/page.h"

namespace space::api::e2b {

// By the query's limit and nextToken.
void reply_with_page(Call& call, const std::map<std::string, Json>& by_cursor, Order order);

}  // namespace space::api::e2b
