#include "pipe/selection.h"

#include <unistd.h>

#include "cli/environment.h"
#include "common/report.h"
#include "common/text.h"
#include "pipe/descriptor.h"
#include "pipe/served.h"

namespace space {
namespace {

// The idle job may give the sandbox to the store between our finding it and our locking it.
std::unique_ptr<Client> client_of(const std::string& name, const Wake& wake) {
  if (server_url()) return served_client(name, static_cast<bool>(wake));
  const Root root = open_root();
  const std::string id = find_sandbox(root, name, wake);
  try {
    return std::make_unique<LocalClient>(root, id, wake);
  } catch (const Error& error) {
    if (error.code() != Exit::not_found || !root.setting("SPACE_STORE")) throw;
  }
  return std::make_unique<LocalClient>(root, find_sandbox(root, name, wake), wake);
}

std::unique_ptr<Client> client_for(const Json& descriptor, const Wake& wake) {
  if (server_url()) return served_client(selector_in(descriptor), static_cast<bool>(wake));
  const Root root = open_root();
  return std::make_unique<LocalClient>(root, selected_id(root, descriptor), wake);
}

int act_on(const Client& client, const std::function<int(const Client&)>& action) {
  try {
    return action(client);
  } catch (const Error& error) {
    if (error.system_error() == EPIPE) throw;  // run_tool keeps quiet about that
    throw client.blame(error);
  }
}

}  // namespace

std::optional<int> for_each_sandbox(const std::optional<std::string>& name, std::optional<int> failure_code,
                                    const Wake& wake, const std::function<int(const Client&)>& action) {
  if (!selects_by_descriptor(name)) return act_on(*client_of(*name, wake), action);
  if (!server_url()) open_root();
  if (isatty(STDIN_FILENO) != 0) {
    throw Error(Exit::usage, {}, "name a sandbox, or pipe its descriptor in",
                cat("see ", tool_name(), " --help"));
  }
  std::optional<int> first;
  DescriptorSplitter splitter;
  while (const std::optional<Json> descriptor = read_descriptor(STDIN_FILENO, splitter)) {
    int code = 0;
    try {
      // The step that failed has said why.
      const std::optional<int> failure = failure_of(*descriptor);
      code = failure ? failure_code.value_or(*failure) : act_on(*client_for(*descriptor, wake), action);
    } catch (const Error& error) {
      if (error.system_error() == EPIPE) throw;
      report(error.what());
      code = failure_code.value_or(static_cast<int>(error.code()));
    }
    if (first.value_or(0) == 0) first = code;
  }
  return first;
}

}  // namespace space
