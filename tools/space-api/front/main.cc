// space-api-front LISTENERS DOMAIN CERTIFICATE KEY
//
// The part of the server that speaks HTTP and TLS. It starts as root in an empty network namespace, with the
// channel to the root side as descriptor 3 and the listeners after it. It reads its files, and then gives up
// all privilege.
#include <unistd.h>

#include <thread>

#include "cli/tool.h"
#include "common/file.h"
#include "common/text.h"
#include "front/confinement.h"
#include "front/visit.h"
#include "os/process.h"

namespace space::api {
namespace {

constexpr int kChannelFd = 3;

int front_main(const std::vector<std::string>& arguments) {
  if (arguments.size() != 4) throw Error(Exit::usage, {}, "only space-api runs this program");
  std::vector<Fd> listeners(parse_number(arguments[0]).value());
  for (int number = kChannelFd; Fd& listener : listeners) listener.reset(++number);
  const TlsFiles tls{arguments[2], arguments[3]};
  Reception reception(std::move(listeners), tls.certificate.empty() ? std::nullopt : std::optional(tls));
  Server server{.root = RootSide(kChannelFd),
                .domain = arguments[1],
                .openapi = read_file(data_path("openapi.yaml")),
                .e2b_script = read_file(helper_path("e2b/step"))};

  confine();
  write_all(kChannelFd, "!");
  reception.run(
      {.admit = [&](const Visitor& visitor) { return admit(server, visitor); },
       .serve = [&](Visitor visitor) { std::thread(serve, std::ref(server), std::move(visitor)).detach(); }},
      kChannelFd);
  _exit(0);  // the threads still use all of this
}

}  // namespace
}  // namespace space::api

int main(int argc, char** argv) {
  return space::run_tool([&] { return space::api::front_main({argv + 1, argv + argc}); });
}
