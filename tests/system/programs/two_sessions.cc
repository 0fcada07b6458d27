// two-sessions NAME SCRIPT SCRIPT
//
// Uses the client library as a server would: runs both scripts at once, from one event loop and into files of
// their own, and then prints the exit code and the output of each.
#include <sys/mman.h>

#include <algorithm>
#include <list>

#include "cli/environment.h"
#include "cli/tool.h"
#include "client/local_client.h"
#include "client/outcome.h"
#include "client/session.h"
#include "common/file.h"
#include "common/text.h"
#include "driver/verbs.h"
#include "sandbox/sandbox.h"

namespace space {
namespace {

struct Job {
  Job(const Client& client, const char* script)
      : session(client, {.command = {.argv = {"sh", "-c", script}}},
                {.output = {output.get(), output.get()}}) {}

  Fd output{check(memfd_create("output", MFD_CLOEXEC), "make a memory file")};
  Session session;
};

int run_both(char** argv) {
  const Root root = open_root();
  const LocalClient client(root, resolve_sandbox(root, argv[1]), driver::wake);
  std::list<Job> jobs;
  for (const int index : {2, 3}) jobs.emplace_back(client, argv[index]);
  while (!std::ranges::all_of(jobs, [](const Job& job) { return job.session.finished(); })) {
    PollSet set;
    for (Job& job : jobs) job.session.watch(set);
    set.run();
    for (Job& job : jobs) job.session.advance();
  }
  for (Job& job : jobs)
    print_line(
        cat(exit_code_of(job.session.collect().value()), ' ', trim(read_file(job.output.proc_path()))));
  return 0;
}

}  // namespace
}  // namespace space

int main(int argc, char** argv) {
  return space::run_tool([&] { return argc == 4 ? space::run_both(argv) : 2; });
}
