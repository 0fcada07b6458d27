#include "vmm/qmp.h"

#include <poll.h>

#include <array>

#include "common/error.h"
#include "common/random.h"
#include "common/text.h"
#include "common/units.h"

namespace space {
namespace {

constexpr std::size_t kMostEvents = 64;

}  // namespace

Qmp::Qmp(Fd socket, Deadline deadline) : socket_(std::move(socket)), deadline_(deadline) {
  execute("qmp_capabilities");
}

void Qmp::execute(std::string_view command, const Json& arguments) {
  // The id tells our answer from events, and from the answer to a tool that was killed while it waited.
  const Json id = random_id();
  write_all(socket_.get(),
            Json::object({{"execute", command}, {"arguments", arguments}, {"id", id}}).dump() + '\n',
            deadline_);
  events_.clear();
  Json message;
  while ((message = next_message())["id"] != id) {
    if (events_.size() == kMostEvents) events_.pop_front();
    events_.push_back(message);
  }
  if (message.has("error"))
    throw Error(Exit::failed, cat("QEMU: ", command), message["error"]["desc"].string());
}

Json Qmp::next_event(std::string_view name) {
  for (;; events_.pop_front()) {
    if (events_.empty()) events_.push_back(next_message());
    if (events_.front()["event"] == name) break;
  }
  Json data = events_.front()["data"];
  events_.pop_front();
  return data;
}

Json Qmp::next_message() {
  std::size_t end = 0;
  while ((end = received_.find('\n')) == std::string::npos) {
    if (deadline_.passed() || !wait_for(socket_.get(), POLLIN, deadline_)) {
      throw Error(Exit::failed, "QEMU", "no answer in time");
    }
    std::array<char, 4096> buffer;
    const std::size_t count = read_some(socket_.get(), buffer, deadline_);
    if (count == 0) throw Error(Exit::failed, "QEMU", "it ended without an answer");
    if (received_.size() > 64 * kKiB) throw Error(Exit::failed, "QEMU", "the answer is too long");
    received_.append(buffer.data(), count);
  }
  const std::string line = received_.substr(0, end);
  received_.erase(0, end + 1);
  return Json::parse(line, "QEMU");
}

}  // namespace space
