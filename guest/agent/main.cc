// space-agent: the guest's init, and its command service. See space-agent(1).
#include <sys/reboot.h>
#include <termios.h>
#include <unistd.h>

#include <cstdlib>

#include "agent/boot.h"
#include "agent/cgroups.h"
#include "agent/defaults.h"
#include "agent/furnish.h"
#include "agent/identity.h"
#include "agent/kernel_memory.h"
#include "agent/modules.h"
#include "agent/network.h"
#include "agent/runtime_wrapper.h"
#include "agent/server.h"
#include "agent/start_programs.h"
#include "common/report.h"

namespace space::agent {
namespace {

[[noreturn]] void boot_and_serve() {
  mount_kernel_file_systems();
  load_boot_modules();
  enter_root_disk();
  mount_scratch_file_systems();
  attempt(offer_modules);
  apply_container_defaults();
  tune_process();
  attempt(expose_free_pages);
  warm_page_cache();
  prepare_cgroups();
  configure_network();
  prepare_identity_files();
  attempt(install_runtime_wrapper);
  attempt(prepare_for_containers);
  Fd listener = listen_for_host();
  attempt(run_start_program);
  serve(std::move(listener));
}

}  // namespace
}  // namespace space::agent

int main(int argc, char** argv) {
  if (std::string_view(program_invocation_short_name) == "modprobe") {
    int code = EXIT_FAILURE;
    space::agent::attempt([&] { code = space::agent::modprobe({argv + 1, argv + argc}); });
    return code;
  }
  program_invocation_short_name = const_cast<char*>("space-agent");  // the kernel runs it as /init
  if (const auto status = space::agent::run_as_runtime_wrapper({argv, argv + argc})) return *status;
  if (getpid() != 1) {
    space::report("this is the init of a sandbox, and runs nowhere else");
    return 2;
  }
  try {
    space::agent::boot_and_serve();
  } catch (const std::exception& error) {
    space::report(error.what());
  }
  // A reboot ends the VMM at once, with our line as the console's last word. Returning would add a panic.
  tcdrain(STDERR_FILENO);
  reboot(RB_AUTOBOOT);
  return EXIT_FAILURE;
}
