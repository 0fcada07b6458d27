#pragma once

#include <functional>
#include <string>

#include "agent_wire/message.h"
#include "common/fd.h"

namespace space {

class Listing;

using MessageSink = std::function<void(const Message&)>;

// Bounds the descriptors and the stack of both ends.
constexpr std::size_t kMaxTreeDepth = 512;

// Whether each entry says who owns it. Only the host does that, for what a container is given.
enum class Owners { untold, told };

// Describes the file or directory at `path` as messages, depth first. A link at `path` itself is followed,
// and none below it. Devices, FIFOs and sockets become `skipped`. Throws Exit::not_found if there is no
// `path`.
void read_tree(const std::string& path, const MessageSink& sink, Owners owners = Owners::untold);

// The same, but only the entries that are wanted in the listing of `path`.
void read_wanted(const std::string& path, const Listing& listing, const MessageSink& sink, Owners owners);

// These throw Exit::not_found if `path` leads nowhere. The descriptor is an O_PATH one.
Fd open_source(const std::string& path);
bool source_is_directory(const std::string& path);

}  // namespace space
