#include "gateway_state/control.h"

#include <array>

#include "common/error.h"
#include "common/file.h"
#include "common/report.h"
#include "common/text.h"
#include "os/unix_socket.h"

namespace space {
namespace {

std::string exchange(const std::string& path, std::string_view request, Deadline deadline) {
  try {
    const Fd socket = connect_unix(path, SOCK_SEQPACKET);
    write_all(socket.get(), Json::object({{"v", 1}, {"request", request}}).dump(), deadline);
    std::array<char, kMaxControlBytes> buffer;
    return {buffer.data(), read_some(socket.get(), buffer, deadline)};
  } catch (const Error& error) {
    const int number = error.system_error();
    if (number == ENOENT || number == ECONNREFUSED || number == ECONNRESET || number == EPIPE) return {};
    if (number == ETIMEDOUT) throw Error(Exit::failed, {}, "the gateway does not answer");
    throw;
  }
}

}  // namespace

bool ask_monitor(const GatewayFiles& files, std::string_view request, Deadline deadline) {
  const std::string text = exchange(files.control_socket(), request, deadline);
  if (text.empty()) return false;
  const Json reply = Json::parse(text, "the gateway's reply");
  reply.version(1);
  if (!reply.has("error")) return true;
  throw Error(static_cast<Exit>(reply["error"]["code"].integer()), {}, reply["error"]["message"].string());
}

void await_gateway(const GatewayFiles& files) {
  if (ask_monitor(files, kReload)) return;
  const std::string log = read_if_exists(files.error_log()).value_or("");
  throw Error(Exit::failed, {},
              "the gateway ended as it started: " +
                  (log.empty() ? "it said nothing" : log.substr(0, log.find('\n'))));
}

void flush_audit_log(const GatewayFiles& files) {
  try {
    ask_monitor(files, kFlush, 10s);
  } catch (const Error& error) {
    warn(cat("the audit log's latest entries may be missing: ", error.what()));
  }
}

}  // namespace space
