#include "space-runtime/state.h"

#include <algorithm>

#include "common/error.h"
#include "common/file.h"
#include "common/text.h"
#include "sandbox/record.h"

namespace space::runtime {
namespace {

constexpr int kStateVersion = 1;

bool is_id(const std::string& id) {
  const auto is_plain = [](unsigned char each) {
    return std::isalnum(each) != 0 ||
           std::string_view("_+-.").find(static_cast<char>(each)) != std::string_view::npos;
  };
  return !id.empty() && id.size() <= 200 && id.front() != '.' && std::ranges::all_of(id, is_plain);
}

}  // namespace

const char* name_of(Status status) {
  return std::array{"creating", "created", "running", "paused", "stopped"}.at(
      static_cast<std::size_t>(status));
}

std::string Container::directory_of(const std::string& states, const std::string& id) {
  if (is_id(id)) return below(states, id);
  throw Error(Exit::usage, id, "not the id of a container",
              "use up to 200 letters, digits, '_', '+', '-' and '.', and begin with no '.'");
}

std::optional<Container> Container::find(const std::string& states, const std::string& id) {
  const std::string directory = directory_of(states, id);
  const std::string path = directory + "/container.json";
  const auto text = read_if_exists(path);
  if (!text) return std::nullopt;
  const Json json = Json::parse(*text, path);
  json.version(kStateVersion);
  return Container{.directory = directory,
                   .id = id,
                   .bundle = unescape_bytes(json["bundle"].string()),
                   .cgroup = json["cgroup"].string(),
                   .created_at = json["created_at"].integer(),
                   .stand_in = decode_process(json["stand_in"]),
                   .netns = json["netns"].natural(),
                   .pod = json["pod"].string(),
                   .sandbox = json["sandbox"].string(),
                   .copied_at_ns = json["copied_at_ns"].integer(),
                   .process = json["process"].natural(),
                   .guest_pid = json["guest_pid"].natural()};
}

// containerd looks for these words, and for "container not running".
Container Container::load(const std::string& states, const std::string& id) {
  if (auto container = find(states, id)) return *std::move(container);
  throw Error(Exit::not_found, id, "container does not exist");
}

std::vector<Container> Container::all(const std::string& states) {
  std::vector<Container> containers;
  for (const std::string& name : list_directory(states)) {
    if (auto container = is_id(name) ? find(states, name) : std::nullopt)
      containers.push_back(*std::move(container));
  }
  return containers;
}

void Container::save() const {
  const Json json = Json::object({{"v", kStateVersion},
                                  {"bundle", escape_bytes(bundle)},
                                  {"cgroup", cgroup},
                                  {"created_at", created_at},
                                  {"stand_in", encode_process(stand_in)},
                                  {"netns", netns},
                                  {"pod", pod},
                                  {"sandbox", sandbox},
                                  {"copied_at_ns", copied_at_ns},
                                  {"process", process},
                                  {"guest_pid", guest_pid}});
  replace_file(directory + "/container.json", json.dump() + '\n', Durability::crash);
}

Json Container::config() const { return Json::parse(read_file(directory + "/config.json"), "config.json"); }

Status Container::status() const {
  if (!stand_in.alive()) return Status::stopped;
  for (const Status marked : {Status::paused, Status::running}) {
    if (exists(below(directory, name_of(marked)))) return marked;
  }
  return process != 0 ? Status::created : Status::creating;
}

void Container::require(std::initializer_list<Status> wanted) const {
  const Status now = status();
  if (std::ranges::count(wanted, now) != 0) return;
  throw Error(Exit::conflict, id,
              now == Status::stopped ? "container not running" : cat("the container is ", name_of(now)));
}

void Container::mark(Status status) const {
  touch(below(directory, name_of(status)));
  if (status == Status::running) remove_file(below(directory, name_of(Status::paused)));
}

Json Container::describe(Status status) const {
  return Json::object({{"ociVersion", "1.1.0"},
                       {"id", id},
                       {"status", name_of(status)},
                       {"pid", status == Status::stopped ? 0 : stand_in.pid},
                       {"bundle", bundle},
                       {"annotations", config()["annotations"].string_map()},
                       {"created", format_time(created_at)},
                       {"sandbox", sandbox}});
}

}  // namespace space::runtime
