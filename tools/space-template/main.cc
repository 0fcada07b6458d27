#include "cli/command_line.h"
#include "cli/environment.h"
#include "cli/tool.h"
#include "common/report.h"
#include "space-template/build.h"
#include "space-template/catalog.h"
#include "space-template/import.h"
#include "template/reference.h"
#include "tenant/allowance.h"

namespace space {
namespace {

enum class Verb { build, import, list, tag, remove };

struct Request {
  Verb verb = Verb::list;
  std::string name;
  std::string source;
  DebianOptions debian;
  std::vector<std::string> names;
  bool refresh = false;
  bool plain_http = false;
  bool json = false;
  bool quiet = false;
};

Request parse_request(int argc, char** argv) {
  Request request;
  CommandLine line("Makes, lists and removes the root images that sandboxes start from.",
                   {"space-template build cc --include g++,make", "space-template import py python:3.12-slim",
                    "docker save app | space-template import app:v2 -", "space-template rm app:v2"});
  line.require_verb();

  CommandLine build = line.verb("build", "Make a Debian image");
  build.operand("NAME", request.name, "NAME or NAME:TAG");
  build.option("--include", "PACKAGES", request.debian.include, "More packages, separated by commas");
  build.flag("--docker", request.debian.docker, "With a running Docker engine, Compose and buildx");
  build.option("--suite", "NAME", request.debian.suite,
               "bookworm (the default), or trixie (that of --docker)");
  build.flag("--refresh", request.refresh, "Build again, with today's packages");

  CommandLine import = line.verb("import", "Take a container image or a root file system");
  import.operand("NAME", request.name, "NAME or NAME:TAG");
  import.operand(
      "SOURCE", request.source,
      "A registry reference, image archive, OCI layout, tarball, directory or ext4 image; - is stdin");
  import.flag("--plain-http", request.plain_http, "Accept a registry without TLS, or with any certificate");

  CommandLine list = line.verb("ls", "List the templates");
  list.flag("--json", request.json, "One JSON object a line");
  list.flag("-q,--quiet", request.quiet, "Names only");

  CommandLine tag = line.verb("tag", "Give a template more names");
  tag.operand("SOURCE", request.source, "NAME, NAME:TAG or a digest");
  tag.operands("NAME", request.names, "NAME or NAME:TAG");

  CommandLine remove = line.verb("rm", "Remove templates; their sandboxes go on");
  remove.operands("NAME", request.names, "NAME, NAME:TAG or a digest");
  line.parse(argc, argv);

  if (build.given()) request.verb = Verb::build;
  if (import.given()) request.verb = Verb::import;
  if (tag.given()) request.verb = Verb::tag;
  if (remove.given()) request.verb = Verb::remove;
  if (build.given() || import.given()) request.name = full_tag(request.name);
  if (remove.given() && request.names.empty()) throw Error(Exit::usage, "rm", "which template?");
  if (tag.given() && request.names.empty()) throw Error(Exit::usage, "tag", "which new name?");
  return request;
}

Template make(const Root& root, const Volume& volume, const Request& request) {
  require_grant(root, "host-builds", "a template that the host builds or unpacks");
  const Reuse reuse = request.refresh ? Reuse::never : Reuse::allowed;
  if (request.verb == Verb::build) {
    return realize(root, volume, request.name, debian_recipe(root, request.debian), reuse);
  }
  const Staging scratch = volume.stage();
  return realize(root, volume, request.name,
                 import_recipe(root, request.source, request.plain_http, scratch.path()), reuse);
}

void list(const Root& root, const Volume& volume, const Request& request) {
  const std::vector<Template> templates = tagged_templates(root, volume);
  if (!request.json && !request.quiet) {
    print_templates(volume, templates);
    return;
  }
  for (const Template& entry : templates)
    print_line(request.quiet ? entry.name : to_json(volume, entry).dump());
}

// One that fails does not stop the others.
Exit remove(const Root& root, const Volume& volume, const std::vector<std::string>& names) {
  Exit result = Exit::ok;
  for (const std::string& name : names) {
    try {
      remove_template(root, volume, name);
    } catch (const Error& error) {
      report_error(error);
      result = error.code();
    }
  }
  return result;
}

Exit template_main(int argc, char** argv) {
  const Request request = parse_request(argc, argv);
  const Root root = open_root();
  const Volume volume = Volume::open(root);
  if (request.verb == Verb::remove) return remove(root, volume, request.names);
  if (request.verb == Verb::list) {
    list(root, volume, request);
  } else if (request.verb == Verb::tag) {
    print_line(tag_template(root, volume, request.source, request.names).digest);
  } else {
    print_line(make(root, volume, request).digest);
  }
  return Exit::ok;
}

}  // namespace
}  // namespace space

int main(int argc, char** argv) {
  return space::run_tool([&] { return static_cast<int>(space::template_main(argc, argv)); });
}
