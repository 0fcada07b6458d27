#include "space-build/packed.h"

#include <unistd.h>

#include <filesystem>

#include "api_wire/served_verbs.h"
#include "common/file.h"
#include "common/sha256.h"
#include "common/text.h"
#include "pipe/served.h"
#include "pipe/spec_flags.h"
#include "sandbox/reserves.h"
#include "tenant/share.h"

namespace space {
namespace {

constexpr std::uint64_t kLargestContext = 4 * kGiB;
constexpr std::uint64_t kBytesBetweenChecks = 64 * kMiB;

Spec builder_in(const Json& json) {
  if (!json.is_null())
    json.refuse_unknown_keys(
        {"cpus", "memory", "disk", "policy", "allow", "allow_all", "private", "host_ports", "secrets"});
  Spec spec = json.is_null() ? Spec() : Spec::from_json(json, user_input());
  spec.memory_bytes = spec.memory_bytes.value_or(kBuilderMemory);
  spec.disk_bytes = spec.disk_bytes.value_or(kBuilderDisk);
  return spec;
}

// Returns its digest.
std::string store_context(const Root& root, const Volume& volume, const Fd& file) {
  constexpr std::size_t kEmptyArchive = 10240;
  std::string buffer(kMiB, '\0');
  Sha256 digest;
  std::uint64_t total = 0;
  for (std::uint64_t checked = 0; const std::size_t size = read_some(STDIN_FILENO, buffer, 5min);) {
    total += size;
    if (total > kLargestContext)
      throw Error(Exit::usage, "the context", cat("is larger than ", format_size(kLargestContext)),
                  "leave files out with .dockerignore");
    for (; checked < total; checked += kBytesBetweenChecks) {
      admit(root, {.disk_bytes = total});
      check_reserves(root, volume, {.disk_bytes = kBytesBetweenChecks});
    }
    digest.add({buffer.data(), size});
    write_all(file.get(), {buffer.data(), size});
  }
  if (total == 0) write_all(file.get(), std::string(kEmptyArchive, '\0'));
  return digest.finish();
}

}  // namespace

int send_build(const Build& build) {
  const Fd archive = open_file(std::filesystem::temp_directory_path(), O_TMPFILE | O_RDWR);
  const Spec& spec = build.sandbox;
  Json builder = Json::object(
      {{"cpus", spec.cpus.value_or(1)}, {"memory", *spec.memory_bytes}, {"disk", *spec.disk_bytes}});
  const Json input = build.project.packed(archive.proc_path()).set("builder", spec.egress.add_to(builder));
  return run_served("dockerfile",
                    Json::object({{"template", build.name},
                                  {"refresh", build.refresh},
                                  {"input", input},
                                  {"secret_values", secret_values(spec.egress.secrets)}}),
                    nullptr, archive.get());
}

Build receive_build(const Root& root, const Volume& volume, const Staging& scratch, const std::string& name,
                    bool refresh) {
  const Json request = Json::parse(read_all(kRequestFd, kDefaultFileLimit), "the build");
  request.refuse_unknown_keys(
      {"dockerfile", "dockerignore", "build_args", "target", "builder", "origin", "context_digest"});
  const Spec builder = builder_in(request["builder"]);
  // Each is checked again where it counts. This spares the caller an upload, and the host a builder's
  // template.
  permitted_policy(root, builder.egress.applied_to({}));
  admit(root, share_of({builder.cpus.value_or(1), *builder.memory_bytes, *builder.disk_bytes}));
  // It has no name and is never closed, so it goes with this process, however that ends.
  Fd archive = open_file(scratch.path(), O_TMPFILE | O_RDWR);
  Project project(request, archive.proc_path(), store_context(root, volume, archive));
  archive.release();
  return {name, std::move(project), builder, refresh};
}

}  // namespace space
