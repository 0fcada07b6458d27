// space-api: the server's root side. See space-api(1).
//
// It parses no HTTP. The front does, without privilege, and sends a socket for each thing that it wants done.
// Each such conversation gets a process, which outlasts the server if it must.
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api_wire/failure.h"
#include "cli/command_line.h"
#include "cli/environment.h"
#include "cli/tool.h"
#include "common/report.h"
#include "common/text.h"
#include "os/poll_set.h"
#include "os/process.h"
#include "os/signal_fd.h"
#include "os/unix_socket.h"
#include "policy/policy.h"
#include "space-api/conversation.h"

namespace space::api {
namespace {

constexpr unsigned kMostConversations = 2048;

struct Options {
  ListenOptions listen;
  std::optional<std::string> domain, certificate, key;
};

Options parse_options(int argc, char** argv) {
  Options options;
  CommandLine line(
      "Serves the HTTP API, and the everyday verbs to other users and machines. Prints its URLs.",
      {"space serve", "space serve --listen 0.0.0.0:8443 --tls-cert host.crt --tls-key host.key"});
  line.option("--listen", "ADDRESS", options.listen.addresses,
              cat("HOST:PORT or unix:PATH (default: unix:", kDefaultSocket, ')'));
  line.option("--group", "GROUP", options.listen.group, "who may connect to a Unix socket (default: space)");
  line.option("--tls-cert", "FILE", options.certificate,
              "the certificate and its chain, for every TCP address");
  line.option("--tls-key", "FILE", options.key, "its key");
  line.option("--domain", "DOMAIN", options.domain, "PORT-ID.DOMAIN leads to that port of that sandbox");
  line.parse(argc, argv);
  options.listen.has_tls = options.certificate.has_value();
  if (options.listen.has_tls != options.key.has_value())
    throw Error(Exit::usage, {}, "--tls-cert and --tls-key are given together");
  if (!options.domain) return options;
  options.domain = canonical_host(*options.domain);
  if (!options.domain) throw Error(Exit::usage, "--domain", "expected a name such as sandboxes.example.org");
  return options;
}

// Descriptor 3 is the channel, and the listeners follow it.
ProcessId start_front(const Options& options, const std::vector<Fd>& listeners, const Fd& channel) {
  Spawn request{.argv = {helper_path("space-api-front"), cat(listeners.size()), options.domain.value_or(""),
                         options.certificate.value_or(""), options.key.value_or("")},
                .env = std::vector<std::string>(),
                .fds = {{STDERR_FILENO, STDERR_FILENO}, {3, channel.get()}},
                .namespaces = CLONE_NEWNET};
  for (int number = 4; const Fd& listener : listeners) request.fds[number++] = listener.get();
  return spawn(request);
}

class Master {
 public:
  Master(const Root& root, const Listeners& listeners, Fd channel)
      : root_(root), listeners_(listeners), channel_(std::move(channel)) {}

  // Until the front has gone.
  void run() {
    while (channel_) {
      PollSet set;
      set.add(children_.fd(), POLLIN, [this] { reap(); });
      set.add(channel_.get(), POLLIN, [this] { receive(); });
      set.run();
    }
  }

 private:
  void reap() {
    while (children_.next()) continue;
    while (waitpid(-1, nullptr, WNOHANG) > 0) --conversations_;
  }

  void receive() {
    std::array<char, 1> byte{};
    std::vector<Fd> sockets;
    if (receive_with(channel_.get(), byte, sockets) == 0) return channel_.reset();
    if (sockets.size() != 1) return;
    const pid_t child = conversations_ < kMostConversations ? fork() : -1;
    if (child > 0) return void(++conversations_);
    if (child < 0) {
      const Unreachable busy = too_busy("the server", "has too much to do");
      return void(send_with(sockets[0].get(), failure_json(busy).dump() + '\n', {}));
    }
    channel_.reset();
    setsid();
    converse(root_, listeners_, JsonLines(std::move(sockets[0])));
    _exit(0);
  }

  const Root& root_;
  const Listeners& listeners_;
  Fd channel_;
  SignalFd children_{{SIGCHLD}};
  unsigned conversations_ = 0;
};

int serve(const Options& options) {
  const Root root = open_root().of_tenant({});
  Listeners listeners(options.listen);
  root.prepare();
  setenv("SPACE_SERVED", "1", 1);

  auto [channel, theirs] = make_socket_pair(SOCK_SEQPACKET);
  const ProcessId front = start_front(options, listeners.take_sockets(), std::exchange(theirs, {}));
  if (std::array<char, 1> ready{}; read_some(channel.get(), ready) == 0) return wait_for_child(front.pid);
  for (const std::string& url : listeners.urls()) print_line(url);
  check(chdir("/"), "change directory");
  Master(root, listeners, std::move(channel)).run();
  throw Error(Exit::failed, "space-api-front", "has ended");
}

}  // namespace
}  // namespace space::api

int main(int argc, char** argv) {
  using namespace space;
  return run_tool([&] { return api::serve(api::parse_options(argc, argv)); });
}
