// Making the copies that stand for bind mounts, and keeping them up to date.
#pragma once

#include "agent_wire/tree_reader.h"
#include "client/client.h"
#include "space-runtime/mounts.h"

namespace space::runtime {

// Throws if a copy could not have all that its source does, or is too large.
void check_copy(const Copy& copy);

// As a `put` and its tree, for the request `furnish`.
void send_copy(const Copy& copy, const MessageSink& sink);

// The time to give follow() next, if the sources are read after this call.
std::int64_t file_time_ns();
// Sends on the changes that have come since that time.
void follow(const Client& client, const std::vector<Copy>& copies, std::int64_t since_ns);

// For a container that has ended.
void return_copies(const Client& client, const std::vector<Copy>& copies);

// Without the name servers that a guest's queries would not leave it for, such as Docker's on loopback. The
// gateway answers at every other address.
std::string resolv_conf_for_guest(std::string_view hosts_own);

}  // namespace space::runtime
