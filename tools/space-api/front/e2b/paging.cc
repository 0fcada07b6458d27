#include "front/e2b/paging.h"

#include "common/base64.h"

namespace space::api::e2b {

void reply_with_page(Call& call, const std::map<std::string, Json>& by_cursor, Order order) {
  const auto after = base64_decode(call.query("nextToken").value_or(""));
  if (!after) throw Error(Exit::usage, "nextToken", "is not one that this server has given");
  const Page page = page_of(by_cursor, *after, call.number("limit", 100, 1, 1000), order);
  if (!page.next.is_null()) call.add_header("X-Next-Token", base64_encode(page.next.string()));
  call.reply(200, page.items);
}

}  // namespace space::api::e2b
