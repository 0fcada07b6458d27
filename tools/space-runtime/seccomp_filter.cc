#include "space-runtime/seccomp_filter.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <seccomp.h>

#include <map>
#include <set>

#include "common/file.h"
#include "common/text.h"
#include "space-runtime/refusal.h"

namespace space::runtime {
namespace {

using Context = std::unique_ptr<void, decltype(&seccomp_release)>;

template <typename Value>
Value named(const Json& name, const std::map<std::string_view, Value>& values) {
  const auto found = values.find(name.string());
  if (found == values.end()) refuse(name.place(), cat(name.string(), " cannot be honoured in a microVM"));
  return found->second;
}

std::uint32_t action_of(const Json& name, const Json& error) {
  const auto number = static_cast<std::uint32_t>(error.natural_or(EPERM));
  return named<std::uint32_t>(name, {{"SCMP_ACT_ALLOW", SCMP_ACT_ALLOW},
                                     {"SCMP_ACT_ERRNO", SCMP_ACT_ERRNO(number)},
                                     {"SCMP_ACT_KILL", SCMP_ACT_KILL},
                                     {"SCMP_ACT_KILL_PROCESS", SCMP_ACT_KILL_PROCESS},
                                     {"SCMP_ACT_KILL_THREAD", SCMP_ACT_KILL_THREAD},
                                     {"SCMP_ACT_LOG", SCMP_ACT_LOG},
                                     {"SCMP_ACT_TRACE", SCMP_ACT_TRACE(number)},
                                     {"SCMP_ACT_TRAP", SCMP_ACT_TRAP}});
}

scmp_arg_cmp comparison_of(const Json& argument) {
  const auto value = [&](const char* key) { return parse_number(argument[key].dump()).value_or(0); };
  return {static_cast<unsigned>(argument["index"].natural_or(0)),
          named<scmp_compare>(argument["op"], {{"SCMP_CMP_NE", SCMP_CMP_NE},
                                               {"SCMP_CMP_LT", SCMP_CMP_LT},
                                               {"SCMP_CMP_LE", SCMP_CMP_LE},
                                               {"SCMP_CMP_EQ", SCMP_CMP_EQ},
                                               {"SCMP_CMP_GE", SCMP_CMP_GE},
                                               {"SCMP_CMP_GT", SCMP_CMP_GT},
                                               {"SCMP_CMP_MASKED_EQ", SCMP_CMP_MASKED_EQ}}),
          value("value"), value("valueTwo")};
}

// All of a rule's comparisons must hold. But where two are of one argument, any may, as runc has it.
std::vector<std::vector<scmp_arg_cmp>> alternatives_of(const Json& rule) {
  std::vector<scmp_arg_cmp> all;
  std::vector<std::vector<scmp_arg_cmp>> each;
  std::set<unsigned> arguments;
  for (const Json& argument : rule["args"].items()) {
    each.push_back({all.emplace_back(comparison_of(argument))});
    arguments.insert(all.back().arg);
  }
  return arguments.size() == all.size() ? std::vector<std::vector<scmp_arg_cmp>>{all} : each;
}

// Returns the highest number among the calls that it names.
int add_rule(const Context& context, const Json& rule, std::uint32_t default_action) {
  const std::uint32_t action = action_of(rule["action"], rule["errnoRet"]);
  const auto alternatives = alternatives_of(rule);
  int highest = 0;
  for (const std::string& name : rule["names"].strings()) {
    const int call = seccomp_syscall_resolve_name(name.c_str());
    highest = std::max(highest, call);
    // Profiles list the calls of every architecture and of future kernels.
    if (action == default_action || (call == __NR_SCMP_ERROR && action == SCMP_ACT_ALLOW)) continue;
    if (call == __NR_SCMP_ERROR && default_action != SCMP_ACT_ALLOW) continue;
    for (const auto& comparisons : alternatives) {
      const int result = seccomp_rule_add_array(
          context.get(), action, call, static_cast<unsigned>(comparisons.size()), comparisons.data());
      if (result < 0 && result != -EEXIST)
        refuse(rule.place(), Error::from_errno("filter", name, -result).what());
    }
  }
  return highest;
}

// A C library tries a new call first, and falls back on an older one only at ENOSYS. So that is the answer to
// the calls that are newer than the profile.
std::string answer_to_newer_calls(std::uint32_t newest) {
  const std::array<sock_filter, 6> code{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, arch)),
                                         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 0, 4),
                                         BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                         BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, __X32_SYSCALL_BIT, 2, 0),
                                         BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, newest, 0, 1),
                                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS)}};
  return {reinterpret_cast<const char*>(code.data()), sizeof code};
}

}  // namespace

SeccompFilter SeccompFilter::of(const Json& profile) {
  if (!is_set(profile)) return {};
  refuse_members(profile, {"listenerPath"});
  SeccompFilter filter;
  for (const Json& flag : profile["flags"].items()) {
    filter.flags |=
        named<unsigned>(flag, {{"SECCOMP_FILTER_FLAG_TSYNC", SECCOMP_FILTER_FLAG_TSYNC},
                               {"SECCOMP_FILTER_FLAG_LOG", SECCOMP_FILTER_FLAG_LOG},
                               {"SECCOMP_FILTER_FLAG_SPEC_ALLOW", SECCOMP_FILTER_FLAG_SPEC_ALLOW}});
  }
  const std::uint32_t default_action = action_of(profile["defaultAction"], profile["defaultErrnoRet"]);
  const Context context(seccomp_init(default_action), seccomp_release);
  if (!context) refuse(profile["defaultAction"].place(), "is not known to this host's libseccomp");
  // The guest runs no others.
  for (const std::string& name : profile["architectures"].strings()) {
    if (name == "SCMP_ARCH_X86" || name == "SCMP_ARCH_X32")
      seccomp_arch_add(context.get(), name == "SCMP_ARCH_X86" ? SCMP_ARCH_X86 : SCMP_ARCH_X32);
  }
  int newest = 0;
  for (const Json& rule : profile["syscalls"].items())
    newest = std::max(newest, add_rule(context, rule, default_action));
  if (profile["defaultAction"] == "SCMP_ACT_ERRNO") filter.code = answer_to_newer_calls(newest);
  const Fd file = memory_file();
  if (const int result = seccomp_export_bpf(context.get(), file.get()); result < 0)
    throw Error::from_errno("compile", profile.place(), -result);
  filter.code += read_file(file.proc_path());
  return filter;
}

}  // namespace space::runtime
