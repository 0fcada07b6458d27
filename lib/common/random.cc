#include "common/random.h"

#include <sys/random.h>

#include "common/error.h"
#include "common/text.h"

namespace space {

std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  for (std::size_t done = 0; done < count;) {
    done += check(getrandom(bytes.data() + done, count - done, 0), "get random bytes");
  }
  return bytes;
}

std::string random_id() { return to_hex(random_bytes(8)); }

bool is_id(std::string_view text) {
  return text.size() == 16 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace space
