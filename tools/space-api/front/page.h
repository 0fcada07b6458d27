// A long list, a part at a time. A cursor is a place in the order, so a page stays right when items come and
// go.
#pragma once

#include "common/json.h"

namespace space::api {

struct Page {
  Json items = Json::array();
  Json next;  // the cursor of the last item, if more follow
};

enum class Order : bool { rising, falling };

// An empty `after` is the start.
Page page_of(const std::map<std::string, Json>& by_cursor, const std::string& after, std::uint64_t limit,
             Order order = Order::rising);

}  // namespace space::api
