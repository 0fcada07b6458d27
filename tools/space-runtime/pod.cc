#include "space-runtime/pod.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>

#include "btrfs/volume.h"
#include "client/connection.h"
#include "common/file.h"
#include "common/random.h"
#include "common/text.h"
#include "driver/verbs.h"
#include "gateway_state/judge.h"
#include "gateway_state/presets.h"
#include "gateway_state/secret_file.h"
#include "provision/spec.h"
#include "sandbox/cgroup.h"
#include "sandbox/drives.h"
#include "sandbox/sandbox.h"
#include "space-runtime/copies.h"
#include "space-runtime/egress.h"
#include "space-runtime/refusal.h"
#include "space-runtime/resources.h"

namespace space::runtime {
namespace {

constexpr int kImagesVersion = 1;
constexpr std::size_t kMostImages = 255;  // as many partitions as a drive can have

// For a pod its name, and for an engine's container the id as that engine shows it.
std::string sandbox_name(const PodName& pod, const std::string& id) {
  constexpr std::size_t kEngineId = 64;
  if (pod.name.empty() && id.size() == kEngineId &&
      id.find_first_not_of("0123456789abcdef") == std::string::npos)
    return id.substr(0, 12);
  std::string name = lower_case(pod.name.empty() ? id : pod.name).substr(0, 56);
  std::ranges::replace_if(name, [](unsigned char each) { return std::isalnum(each) == 0; }, '-');
  name += '-' + random_id().substr(0, 6);
  return name.substr(name.find_first_not_of('-'));
}

Spec spec_for(const Root& root, const Container& first, const Json& config, const std::string& resolv_conf) {
  const PodName pod = PodName::of(config, first.bundle);
  const Machine machine = machine_for(
      pod.name.empty() ? Ceiling::of_container(config)
                       : Ceiling::of_pod(config, Cgroup(parent_of(first.cgroup)).has_memory_limit()),
      root.settings());
  const UserInput input{.preset = [&](std::string_view name) { return load_preset(root, name); }};
  const NodePolicy node = NodePolicy::load(root, input);
  Spec spec{.name = sandbox_name(pod, first.id),
            .cpus = machine.cpus,
            .memory_bytes = machine.memory_bytes,
            .disk_bytes = machine.disk_bytes,
            .no_pool = true,
            .labels = {{"container", first.id}},
            .idle_limit = 0s,
            .owner = getpid(),
            .egress = {.policy = policy_for(own_annotations(config), pod, node, input)}};
  if (!pod.name.empty()) spec.labels.insert({{"namespace", pod.space}, {"pod", pod.name}});
  if (!pod.name.empty() && has_egress(*spec.egress.policy)) {
    // The kubelet takes the second where the first leads to systemd-resolved.
    const std::string nodes = cat(read_if_exists(kResolvConf).value_or(""), '\n',
                                  read_if_exists("/run/systemd/resolve/resolv.conf").value_or(""));
    check_name_servers(read_file(resolv_conf), nodes, node);
  }
  // A create would only warn, and nobody reads that here.
  for (const CredentialRule& rule : spec.egress.policy->credentials) {
    const auto secret = read_secret_file(stored_secret_path(root, rule.secret));
    if (!secret)
      throw Error(Exit::not_found, "the secret " + rule.secret, "is not set on this node",
                  cat("space secret set ", rule.secret, " --host ", rule.host));
    if (!secret->may_go_to(rule.host))
      throw Error(Exit::denied, "the secret " + rule.secret, "may not go to " + rule.host);
  }
  return spec;
}

// Returns the request that tells the agent where on the drive the image is. A clone takes no room and next to
// no time, and the guest has read nothing from there before.
Message place_image(const Root& root, const std::string& sandbox_id, const Image& image) {
  const Sandbox sandbox = Sandbox::lock(root, sandbox_id);
  if (sandbox.record().state != State::running) throw wrong_state(sandbox.record(), "given a container");
  const std::string path = sandbox.path("images.json");
  const auto text = read_if_exists(path);
  const Json stored =
      text ? Json::parse(*text, path) : Json::object({{"v", kImagesVersion}, {"images", Json::array()}});
  stored.version(kImagesVersion);
  const std::vector<Json> images = stored["images"].items();
  const auto size =
      static_cast<std::uint64_t>(check(lseek(image.file.get(), 0, SEEK_END), "measure", image.key));
  std::uint64_t offset = kMiB;  // the guest looked for a table of partitions when it booted
  std::size_t index = 0;
  for (; index < images.size() && images[index]["key"] != image.key; ++index)
    offset += images[index]["size"].natural();
  if (index == images.size()) {
    if (index == kMostImages || offset + size > kImagesBytes)
      refuse("the pod", cat("can have no more than ", kMostImages, " images, of ", format_size(kImagesBytes),
                            " in all"));
    reflink_into(image.file, cat(Volume::open(root).sandbox_path(sandbox_id), '/', kImagesFile), offset);
    const Json more = stored["images"].push(Json::object({{"key", image.key}, {"size", size}}));
    replace_file(path, Json(stored).set("images", more).dump() + '\n', Durability::crash);
  }
  Message request(Type::furnish);
  return request.add(Field::partition, index + 1)
      .add(Field::offset, offset)
      .add(Field::size, index < images.size() ? images[index]["size"].natural() : size);
}

Message& add_paths(Message& request, const GuestPaths& paths) {
  return request.add(Field::path, paths.memory).add(Field::target, paths.disk);
}

}  // namespace

NewPod::NewPod(const Root& root, const Container& first, const Json& config, const Mounts& mounts,
               const Fd& home)
    : out_(memory_file()), errors_(memory_file()) {
  const std::string resolv_conf = std::ranges::find(mounts.copies, kResolvConf, &Copy::destination)->source;
  const Fd spec = memory_file(spec_for(root, first, config, resolv_conf).to_json().dump());
  Spawn request = driver::verb(root, {"create", "--spec=-", "--image-drive", cat("--uplink=", getpid()),
                                      "--resolv-conf=" + resolv_conf});
  request.fds = {{STDIN_FILENO, spec.get()}, {STDOUT_FILENO, out_.get()}, {STDERR_FILENO, errors_.get()}};
  // An engine may give its runtime no PATH at all.
  request.variables["PATH"] = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
  request.prepare = [&] { check(setns(home.get(), CLONE_NEWNET), "return to the node's network"); };
  creator_ = spawn(request).pid;
}

std::string NewPod::wait() const {
  const int status = wait_for_child(creator_);
  if (status == 0) return Json::parse(read_file(out_.proc_path()), "the descriptor")["id"].string();
  const std::string said = read_file(errors_.proc_path());
  throw Error(exit_from(status), "cannot make its microVM", split(trim(said), '\n').back());
}

void furnish(const Root& root, const Client& client, const std::string& id, const Image& image,
             const Mounts& mounts, const Json& guest_config) {
  const std::string& sandbox = client.record().id;
  // Two containers must not both find that a shared volume is missing.
  const Fd turn =
      lock_file(root.sandbox_dir(sandbox) + "/containers.lock", root.wait_for(client.record().title()));
  const GuestPaths paths(id);
  Message request = place_image(root, sandbox, image);
  add_paths(request, paths).add(Field::plan, guest_config.dump());
  converse(client, [&](Connection& connection) {
    const MessageSink send = [&](const Message& message) {
      if (const auto answer = connection.send_all(message)) answer->unexpected();
    };
    send(request);
    for (const std::string& layer : image.layers)
      send_copy({.source = layer, .path = paths.disk + "/upper"}, send);
    for (const Copy& copy : mounts.copies) send_copy(copy, send);
    connection.send(Message(Type::done));
    connection.receive().expect(Type::done);
  });
}

void discard(const Client& client, const std::string& id) {
  Message request(Type::discard);
  ask_agent(client, add_paths(request, GuestPaths(id)));
}

}  // namespace space::runtime
