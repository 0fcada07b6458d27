// space-tls HOST
//
// Speaks TLS for a command that talks to a server. Descriptor 3 is the TCP connection, and 4 the command's
// plain one. It writes "ok" or what went wrong to 5, and closes that.
#include <unistd.h>

#include <csignal>

#include "common/error.h"
#include "transport/transport.h"

int main(int argc, char** argv) {
  using namespace space;
  if (argc != 2) return static_cast<int>(Exit::usage);
  // The command does not wait for us, and so must not be our parent.
  if (fork() != 0) return 0;
  std::signal(SIGPIPE, SIG_IGN);
  Fd verdict(5);
  try {
    carry_over_tls(Fd(3), Fd(4), argv[1], [&] { write_all(std::exchange(verdict, {}).get(), "ok"); });
  } catch (const std::exception& error) {
    if (verdict) write_all(verdict.get(), error.what());
  }
}
