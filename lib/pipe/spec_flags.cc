#include "pipe/spec_flags.h"

#include <unistd.h>

#include "cli/environment.h"
#include "common/file.h"
#include "common/report.h"
#include "gateway_state/presets.h"
#include "pipe/served.h"

namespace space {
namespace {

constexpr std::size_t kLargestFile = 4 * kMiB;

std::string origin_of(const std::string& path) { return path == "-" ? "stdin" : path; }

std::string read_users_file(const std::string& path) {
  try {
    return path == "-" ? read_all(STDIN_FILENO, kLargestFile) : read_file(path, kLargestFile);
  } catch (const Error& error) {
    throw Error(Exit::usage, path == "-" ? "stdin" : "", error);
  }
}

}  // namespace

UserInput user_input() {
  return {.preset =
              [](std::string_view name) {
                return server_url() ? served_preset(name) : load_preset(open_root(), name);
              },
          .warn = warn};
}

void SpecFlags::add_to(CommandLine& command_line, std::span<const Spec::Option> options) {
  for (const Spec::Option& option : options)
    command_line.option(option.flag, option.value, values_.emplace_back(option, std::nullopt).second,
                        option.help);
}

void SpecFlags::apply_to(Spec& spec) const {
  for (const auto& [option, text] : values_) {
    if (text) option.set(spec, *text, option.flag);
  }
}

void EgressFlags::add_to(CommandLine& command_line) {
  command_line.option("--policy", "FILE", policy_file_, "the policy, in place of the sandbox's present one");
  command_line.flag("--allow-all", allow_all_, "allow every public destination that is not denied");
  for (std::size_t index = 0; index < lists_.size(); ++index) {
    const EgressSpec::List& list = EgressSpec::kLists.at(index);
    command_line.option(list.flag, list.value, lists_.at(index), list.help);
  }
}

EgressSpec EgressFlags::parse() const {
  if (policy_file_ == "-")
    throw Error(Exit::usage, "--policy", "stdin carries descriptors here", "give a file");
  EgressSpec spec{.allow_all = allow_all_};
  if (policy_file_) spec.policy = read_policy_file(*policy_file_);
  for (std::size_t index = 0; index < lists_.size(); ++index) {
    const EgressSpec::List& list = EgressSpec::kLists.at(index);
    for (const std::string& text : lists_.at(index)) list.add(spec, text, list.flag, user_input());
  }
  return spec;
}

Spec read_spec_file(const std::string& path) {
  const std::string text = read_users_file(path);
  if (trim(without_bom(text)).empty())
    throw Error(Exit::usage, origin_of(path), "is empty", "{} asks for the defaults");
  return Spec::from_json(Json::parse(text, origin_of(path)), user_input());
}

Policy read_policy_file(const std::string& path) {
  return parse_policy(read_users_file(path), origin_of(path), unix_time(), user_input());
}

}  // namespace space
