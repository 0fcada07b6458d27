// Linux has no event for a call of listen(2), so this looks.
#include "agent/listeners.h"

#include <poll.h>

#include <map>

#include "common/file.h"
#include "common/text.h"

namespace space::agent {
namespace {

constexpr auto kBetweenLooks = 100ms;
constexpr auto kLongestSilence = 2s;

// Each port, and whether it is bound to loopback alone.
using Ports = std::map<std::uint16_t, bool>;

// In hexadecimal, with the bytes of each word reversed.
bool is_loopback(std::string_view address) {
  const bool is_v4 = address.size() == 8 || address.starts_with("0000000000000000FFFF0000");
  return is_v4 ? address.ends_with("7F") : address == "00000000000000000000000001000000";
}

// "0: 0100007F:1F90 00000000:0000 0A …". Those that listen come first, so the others need not be read.
void add_listeners(const char* table, Ports& ports) {
  const Fd file = open_if_exists(table, O_RDONLY);
  std::string text;
  std::array<char, 2048> buffer{};
  while (const std::size_t count = file ? read_some(file.get(), buffer) : 0) {
    text.append(buffer.data(), count);
    for (std::size_t end = 0; (end = text.find('\n')) != std::string::npos; text.erase(0, end + 1)) {
      const auto words = split(trim(std::string_view(text).substr(0, end)), ' ');
      if (words.at(0) == "sl") continue;
      if (words.at(3) != "0A") return;
      const auto local = split(words.at(1), ':');
      const auto port = static_cast<std::uint16_t>(std::stoul(std::string(local.at(1)), nullptr, 16));
      ports.try_emplace(port, true).first->second &= is_loopback(local.at(0));
    }
  }
}

}  // namespace

void report_listeners(Channel& channel) {
  Ports told;
  for (Deadline quiet_until = kLongestSilence; !wait_for(channel.fd(), POLLIN, kBetweenLooks);) {
    Ports ports;
    for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) add_listeners(table, ports);
    if (ports == told && !quiet_until.passed()) continue;
    Message message(Type::listening);
    for (const auto& [port, only_loopback] : ports)
      message.add(only_loopback ? Field::pattern : Field::argument, cat(port));
    channel.send(message, Deadline::never());
    told = std::move(ports);
    quiet_until = kLongestSilence;
  }
}

}  // namespace space::agent
