#include "space-runtime/verbs.h"

#include <csignal>

#include "client/local_client.h"
#include "client/outcome.h"
#include "client/processes.h"
#include "common/file.h"
#include "common/rollback.h"
#include "common/text.h"
#include "driver/verbs.h"
#include "sandbox/sandbox.h"
#include "space-runtime/commands.h"
#include "space-runtime/copies.h"
#include "space-runtime/hooks.h"
#include "space-runtime/ingress.h"
#include "space-runtime/pod.h"
#include "space-runtime/resources.h"
#include "space-runtime/stand_in.h"

namespace space::runtime {
namespace {

constexpr auto kLastWait = 10s;

LocalClient client_of(const Runtime& runtime, const Container& container) {
  return {runtime.root, container.sandbox, driver::wake_once};
}

void adjust(const Client& client, const Container& container, const std::vector<std::string>& settings) {
  ask_agent(client,
            Message(Type::adjust).add(Field::process, container.process).add_all(Field::attribute, settings));
}

bool has_sandbox(const Runtime& runtime, const Container& container) {
  const auto record = container.sandbox.empty() ? std::nullopt : read_record(runtime.root, container.sandbox);
  return record && (record->has_vm() || record->state == State::suspended);
}

// It has no effect on a container whose processes have all ended.
void signal_all(const Client& client, const Container& container, int signal) try {
  if (container.process != 0) signal_process(client, container.process, signal);
} catch (const Error& error) {
  if (error.code() != Exit::conflict && error.code() != Exit::not_found) throw;
}

// The sandbox's tether does the same, but the engine should find nothing left when we return.
void remove_pod(const Runtime& runtime, const Container& first) try {
  if (!first.sandbox.empty() && exists(runtime.root.sandbox_dir(first.sandbox))) {
    Spawn request = driver::tool(runtime.root, {"space-create", "down", first.sandbox});
    request.fds.clear();
    output_of(request);
  }
} catch (const Error&) {
  if (read_record(runtime.root, first.sandbox)) throw;
}

// A guest that does not answer must not keep its pod from being deleted.
void leave_pod(const Runtime& runtime, const Container& container) try {
  if (!has_sandbox(runtime, container)) return;
  const LocalClient client = client_of(runtime, container);
  signal_all(client, container, SIGKILL);
  discard(client, container.id);
} catch (const Error& error) {
  warn(error.what());
}

}  // namespace

void Attachment::check(const Json& process) const {
  const bool has_terminal = process["terminal"].boolean_or(false);
  if (console_socket && !has_terminal)
    throw Error(Exit::usage, "--console-socket", "needs a process with a terminal");
  if (has_terminal && !console_socket && !in_foreground)
    throw Error(Exit::usage, "a process with a terminal", "needs --console-socket");
}

void Attachment::write_pid(const ProcessId& stand_in) const {
  if (pid_file) replace_file(*pid_file, cat(stand_in.pid), Durability::crash, 0644);
}

ProcessId exec(const Runtime& runtime, const Container& container, const Json& process,
               const Attachment& attachment) {
  container.require({Status::created, Status::running});
  attachment.check(process);
  const Command command = further_process(container, process);
  ProcessId stand_in = fork_stand_in([&](const Ready& ready) {
    const LocalClient client = client_of(runtime, container);
    Cgroup(container.cgroup).join();
    if (attachment.console_socket) open_console(*attachment.console_socket, *command.terminal);
    return exit_code_of(stand_in_for(client, command, {}, [&](const Session&) { ready(); }));
  });
  Rollback undo([&] { stand_in.signal(SIGKILL); });
  attachment.write_pid(stand_in);
  undo.commit();
  return stand_in;
}

void start(const Runtime& runtime, const Container& container) {
  container.require({Status::created});
  const LocalClient client = client_of(runtime, container);
  Rollback stop([&] { kill(runtime, container, SIGKILL, true); });
  // Docker sets the network up between the create and the start, and writes /etc/hosts then.
  follow(client, Mounts::of(container.config(), container.bundle, container.id, container.pod).copies,
         container.copied_at_ns);
  if (const std::string address = container.is_first() ? address_of(container.stand_in) : "";
      !address.empty())
    ask_agent(client, Message(Type::take_address).add(Field::text, address));
  run_start_hooks(container, client);
  container.mark(Status::running);
  signal_process(client, container.process, SIGCONT, false);
  stop.commit();
  run_late_hooks(container, "poststart", Status::running);
}

void kill(const Runtime& runtime, const Container& container, int signal, bool all) {
  if (!all) container.require({Status::creating, Status::created, Status::running, Status::paused});
  const Status status = container.status();
  if (signal == SIGCONT && status == Status::created) return;  // it would start the container
  if (status == Status::stopped && (container.is_first() || !has_sandbox(runtime, container))) return;
  try {
    if (status == Status::creating) return container.stand_in.signal(signal);
    const LocalClient client = client_of(runtime, container);
    all || signal == SIGKILL ? signal_all(client, container, signal)
                             : signal_process(client, container.process, signal, false);
    if (signal != SIGKILL || container.stand_in.wait(kLastWait)) return;
  } catch (const Error&) {
    if (signal != SIGKILL && container.stand_in.alive()) throw;
  }
  // Neither a guest that hangs nor a reader that takes no output may keep a container alive.
  container.stand_in.signal(SIGKILL);
}

void pause(const Runtime& runtime, const Container& container) {
  container.require({Status::running});
  adjust(client_of(runtime, container), container, {"cgroup.freeze=1"});
  container.mark(Status::paused);
}

void resume(const Runtime& runtime, const Container& container) {
  container.require({Status::paused});
  adjust(client_of(runtime, container), container, {"cgroup.freeze=0"});
  container.mark(Status::running);
}

void update(const Runtime& runtime, const Container& container, const Json& resources) {
  container.require({Status::created, Status::running, Status::paused});
  const LocalClient client = client_of(runtime, container);
  adjust(client, container, limits_of(resources, client.record().machine.memory_bytes));
}

void remove(const Runtime& runtime, const std::string& id, bool force) {
  const std::string directory = Container::directory_of(runtime.states, id);
  if (auto container = force ? Container::find(runtime.states, id) : Container::load(runtime.states, id)) {
    if (!force) container->require({Status::created, Status::stopped});
    container->stand_in.signal(SIGKILL);
    if (!container->stand_in.wait(kLastWait)) throw Error(Exit::conflict, id, "its stand-in does not end");
    container = Container::load(runtime.states, id);
    Cgroup(container->cgroup).destroy();
    container->is_first() ? remove_pod(runtime, *container) : leave_pod(runtime, *container);
    run_late_hooks(*container, "poststop", Status::stopped);
  }
  remove_tree(directory);
}

}  // namespace space::runtime
