// How the tools talk to a running monitor: one JSON packet each way on its control socket.
#pragma once

#include <string_view>

#include "common/deadline.h"
#include "gateway_state/files.h"

namespace space {

// Read the files again. Answered once the front has applied the result to its open connections.
constexpr std::string_view kReload = "reload";
// Bring the audit log up to date.
constexpr std::string_view kFlush = "flush";

constexpr std::size_t kMaxControlBytes = 4096;

// Returns false if no monitor is there, or it ended without an answer. Throws what the monitor reports.
bool ask_monitor(const GatewayFiles& files, std::string_view request, Deadline deadline = 60s);

// For a gateway that has just been launched: returns once it has its CA and traffic flows.
void await_gateway(const GatewayFiles& files);

// Asks for kFlush, and only warns if the monitor does not answer.
void flush_audit_log(const GatewayFiles& files);

}  // namespace space
