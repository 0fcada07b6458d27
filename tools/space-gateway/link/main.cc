// space-link ID PORT
//
// Carries the connection that is its stdin to a port of that sandbox, which it wakes if need be. It returns
// at once, and goes on in the background, among the processes of the gateway that has run it.
#include <unistd.h>

#include "cli/environment.h"
#include "cli/tool.h"
#include "client/forwarder.h"
#include "client/local_client.h"
#include "common/random.h"
#include "driver/verbs.h"

namespace space {
namespace {

int link_main(int argc, char** argv) {
  if (argc != 3 || !is_id(argv[1])) throw Error(Exit::usage, {}, "only a gateway runs this program");
  const auto port = static_cast<std::uint16_t>(parse_count(argv[2], "the port", 1, UINT16_MAX));
  if (check(fork(), "start a process") > 0) return 0;
  carry(LocalClient(open_root(), argv[1], driver::wake_once), Fd(STDIN_FILENO), port);
  return 0;
}

}  // namespace
}  // namespace space

int main(int argc, char** argv) {
  return space::run_tool([&] { return space::link_main(argc, argv); });
}
