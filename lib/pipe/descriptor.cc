#include "pipe/descriptor.h"

#include <algorithm>
#include <array>

#include "agent_wire/link.h"
#include "cli/tool.h"
#include "common/file.h"
#include "common/random.h"
#include "common/text.h"
#include "sandbox/netns.h"
#include "sandbox/ports.h"
#include "sandbox/sandbox.h"

namespace space {
namespace {

// Members that are ours although a descriptor need not have them: a stale one is dropped, not passed on.
constexpr std::array<std::string_view, 17> kOptionalMembers{
    "tenant",  "idle_ttl", "public_ports", "reason", "parent", "expires", "exit_code", "checkpoints", "net",
    "gateway", "vm",       "aim",          "usage",  "pool",   "ports",   "timer",     "ingress"};

Json describe_checkpoints(const Snapshots& snapshots) {
  Json list = Json::array();
  for (const auto& [tag, checkpoint] : snapshots.checkpoints) {
    list.push(Json::object({{"tag", tag}, {"created", format_time(checkpoint.time)}}));
  }
  return list;
}

Json describe_net(const Root& root, const Record& record) {
  Json net = Json::object({{"netns", root.netns_path(record.id)}, {"dns", link_layout::kGatewayAddress}});
  if (!record.peer.empty()) net.set("peer", record.peer);
  return net;
}

Json describe_gateway(const Gateway& gateway) {
  Json pids = Json::array();
  for (const ProcessId& process : gateway.processes) pids.push(process.pid);
  Json json = Json::object({{"pids", pids}, {"ca", gateway.ca}});
  if (gateway.stalled()) json.set("stalled", true);
  return json;
}

Json describe_ports(const Record& record) {
  const bool listening = is_published(record);
  Json list = Json::array();
  for (const PortMapping& port : record.ports) {
    list.push(Json::object({{"address", port.address},
                            {"host_port", port.host_port != 0 ? Json(port.host_port) : Json()},
                            {"guest_port", port.guest_port},
                            {"listening", listening}}));
  }
  return list;
}

Json describe_vm(const Vm& vm) {
  Json json = Json::object(
      {{"vmm", vm.vmm}, {"isolation", vm.isolation}, {"boot", vm.boot}, {"pid", vm.process.pid}});
  if (vm.process.stopped()) json.set("stalled", true);
  return json;
}

}  // namespace

Json describe(const Root& root, const Record& record, const Json& input) {
  Json json = Json::object({
      {"v", kDescriptorVersion},
      {"id", record.id},
      {"name", name_in(root, record)},
      {"state", name_of(record.state)},
      {"generation", record.generation},
      {"labels", record.labels},
      {"template", Json::object({{"name", record.template_name}, {"digest", record.template_digest}})},
      {"machine", record.machine.to_json()},
      {"created", format_time(record.created_at)},
  });
  if (!record.tenant.empty()) json.set("tenant", record.tenant);
  if (!record.reason.empty()) json.set("reason", record.reason);
  if (!record.parent.empty()) json.set("parent", record.parent);
  if (!record.pool.empty()) json.set("pool", record.pool);
  if (record.expires_at) json.set("expires", format_time(*record.expires_at));
  if (record.idle_ttl) json.set("idle_ttl", record.idle_ttl->count());
  if (record.timer)
    json.set("timer", record.timer->to_json().set("counting", record.timer->alarm.has_value()));
  if (record.ingress) json.set("ingress", record.ingress->to_json());
  if (record.exit_code) json.set("exit_code", *record.exit_code);
  if (!record.snapshots.checkpoints.empty()) json.set("checkpoints", describe_checkpoints(record.snapshots));
  if (!record.ports.empty()) json.set("ports", describe_ports(record));
  if (!record.public_ports.empty()) json.set("public_ports", Json::array_of(record.public_ports));
  if (has_netns(root, record.id)) json.set("net", describe_net(root, record));
  if (record.gateway && record.gateway->alive()) json.set("gateway", describe_gateway(*record.gateway));
  if (record.vm && record.vm->process.alive()) json.set("vm", describe_vm(*record.vm));

  for (const auto& [key, value] : input.members()) {
    if (!json.has(key) && std::ranges::find(kOptionalMembers, key) == kOptionalMembers.end())
      json.set(key, value);
  }
  return json;
}

std::string selector_in(const Json& descriptor) {
  if (descriptor.has("v")) descriptor.version(kDescriptorVersion);
  if (!descriptor.has("id")) {
    if (!descriptor.has("name")) descriptor.reject("has neither an id nor a name");
    return descriptor["name"].string();
  }
  if (!is_id(descriptor["id"].string())) descriptor["id"].reject("not the id of a sandbox");
  return descriptor["id"].string();
}

std::string selected_id(const Root& root, const Json& descriptor) {
  std::string id = selector_in(descriptor);
  if (!descriptor.has("id")) return resolve_sandbox(root, id);
  if (!is_visible(root, id))
    throw Error(Exit::not_found, descriptor["name"].string_or(id), "no such sandbox");
  return id;
}

std::optional<int> failure_of(const Json& descriptor) {
  const Json error = descriptor["error"];
  if (error.is_null()) return std::nullopt;
  const std::int64_t code = error.is_object() && error["code"].is_number() ? error["code"].integer() : 1;
  return code > 0 && code < 256 ? static_cast<int>(code) : 1;
}

bool DescriptorSplitter::skip_to_object() {
  // The bytes of a byte-order mark count as space, since they may arrive one by one.
  buffer_.erase(0, buffer_.find_first_not_of(" \t\r\n\xef\xbb\xbf"));
  if (buffer_.empty()) return false;
  if (buffer_.front() == '{') return true;
  const bool wide = buffer_.front() == '\xff' || buffer_.front() == '\xfe';
  throw Error(Exit::usage, cat("descriptor ", count_ + 1), wide ? "the text is UTF-16" : "not a JSON object",
              wide                     ? "save it as UTF-8"
              : buffer_.front() == '[' ? "jq '.[]' unpacks an array"
                                       : "names go on the command line");
}

std::optional<Json> DescriptorSplitter::next() {
  if (depth_ == 0 && !skip_to_object()) return std::nullopt;
  while (scanned_ < buffer_.size()) {
    if (scanned_ == kMaxBytes) throw Error(Exit::usage, cat("descriptor ", count_ + 1), "larger than 1 MiB");
    const char c = buffer_[scanned_++];
    if (in_string_) {
      in_string_ = escaped_ || c != '"';
      escaped_ = !escaped_ && c == '\\';
    } else if (c == '"') {
      in_string_ = true;
    } else if (c == '{') {
      ++depth_;
    } else if (c == '}' && --depth_ == 0) {
      const std::string text = buffer_.substr(0, scanned_);
      buffer_.erase(0, std::exchange(scanned_, 0));
      return Json::parse(text, cat("descriptor ", ++count_));
    }
  }
  return std::nullopt;
}

void DescriptorSplitter::finish() const {
  if (depth_ != 0)
    throw Error(Exit::usage, cat("descriptor ", count_ + 1), "the input ends in the middle of it");
}

void check_readable(std::string_view line) {
  DescriptorSplitter reader;
  reader.feed(line);
  reader.next();
}

std::optional<Json> read_descriptor(int fd, DescriptorSplitter& splitter) {
  std::array<char, 16384> buffer;
  for (;;) {
    if (auto descriptor = splitter.next()) return descriptor;
    const std::size_t count = read_some(fd, buffer);
    if (count == 0) break;
    splitter.feed({buffer.data(), count});
  }
  splitter.finish();
  return std::nullopt;
}

}  // namespace space
