#include "front/page.h"

namespace space::api {

Page page_of(const std::map<std::string, Json>& by_cursor, const std::string& after, std::uint64_t limit,
             Order order) {
  Page page;
  const auto take = [&](auto item, const auto& end) {
    for (; item != end && limit > 0; ++item, --limit) page.items.push(item->second);
    if (item != end) page.next = std::prev(item)->first;
  };
  if (order == Order::rising) {
    take(by_cursor.upper_bound(after), by_cursor.end());
  } else {
    take(std::reverse_iterator(after.empty() ? by_cursor.end() : by_cursor.lower_bound(after)),
         by_cursor.rend());
  }
  return page;
}

}  // namespace space::api
