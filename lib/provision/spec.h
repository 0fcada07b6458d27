// Everything that can be asked of a new sandbox: space-spec(5). Flags and JSON are two ways to fill one in.
#pragma once

#include <array>
#include <optional>
#include <set>

#include "gateway_state/egress_spec.h"
#include "sandbox/record.h"
#include "template/template.h"

namespace space {

struct Spec {
  std::optional<std::string> name;
  std::string template_name = kDefaultTemplate;
  // What these leave open comes from the template, or is the default.
  std::optional<unsigned> cpus;
  std::optional<std::uint64_t> memory_bytes;
  std::optional<std::uint64_t> disk_bytes;
  Limits limits;
  std::vector<CacheMount> caches;
  bool cold = false;
  bool no_pool = false;
  StringMap labels;
  StringMap env;
  std::set<std::string> unset_env;  // of the template's variables
  std::string workdir;
  std::string user;
  std::vector<PortMapping> ports;
  std::chrono::seconds idle_limit = 6h;
  std::optional<std::chrono::seconds> ttl;
  std::optional<std::chrono::seconds> idle_ttl;
  std::optional<std::chrono::seconds> timer;
  std::optional<Timer::Action> on_timer;
  std::optional<Ingress> ingress;
  std::optional<pid_t> owner;
  EgressSpec egress;

  // One of the members that take a single value. `set` parses it, and throws Exit::usage naming `what`.
  struct Option {
    const char* key;
    const char* flag;
    const char* value;
    const char* help;
    void (*set)(Spec& spec, std::string_view text, std::string_view what);
  };
  // Those that a warm pool has too, and the others.
  static const std::array<Option, 6> kMachineOptions;
  static const std::array<Option, 10> kOtherOptions;

  // Without a value, it is unset.
  void change_variable(const std::string& key, const std::optional<std::string>& value);

  // Throws Exit::usage, naming the member.
  static Spec from_json(const Json& json, const UserInput& input = {});
  Json to_json() const;
  // What would make another sandbox like this one. That leaves out the owner, whose end would remove it.
  static Spec of(const Root& root, const Record& record);
};

std::chrono::seconds parse_whole_seconds(std::string_view text, std::string_view what);

}  // namespace space
