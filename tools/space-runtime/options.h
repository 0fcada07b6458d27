// The command line, which is that of runc.
#pragma once

#include "space-runtime/verbs.h"

namespace space::runtime {

struct Options {
  std::string states = "/run/space-runtime";
  std::optional<std::string> log;
  std::string log_format = "text";
  bool systemd_cgroup = false;

  std::string verb;
  std::string id;
  std::string bundle = ".";
  Attachment attachment;
  std::optional<std::string> process_file, cwd, user;
  std::vector<std::string> command, variables;
  bool terminal = false;
  std::optional<std::string> signal;
  bool all = false;
  bool force = false;
  std::string resources_file = "-";
  std::string format = "table";
  bool quiet = false;

  void parse(int argc, char** argv);
};

}  // namespace space::runtime
