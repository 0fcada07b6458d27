#include "space-runtime/copies.h"

#include <sys/stat.h>

#include "agent_wire/link.h"
#include "agent_wire/tree_sync.h"
#include "client/connection.h"
#include "common/file.h"
#include "common/text.h"
#include "policy/address.h"
#include "space-runtime/refusal.h"

namespace space::runtime {
namespace {

constexpr std::uint64_t kMostBytes = kGiB;
constexpr std::size_t kMostEntries = 100'000;
constexpr std::string_view kNameServer = "nameserver";
constexpr std::size_t kLongestMessage = 4096;  // the kubelet reads no more

// What to read for the copy.
Fd open_content(const Copy& copy) {
  if (copy.destination != kResolvConf) return open_source(copy.source);
  Fd file = memory_file(resolv_conf_for_guest(read_file(copy.source)));
  check(fchmod(file.get(), 0644), "set the mode", kResolvConf);
  return file;
}

class Agent : public SyncPeer {
 public:
  explicit Agent(Connection& connection) : connection_(connection) {}

  void send(const Message& message) override {
    if (const auto answer = connection_.send_all(message); answer && answer->type() != Type::notice)
      answer->unexpected();
  }
  Message receive() override {
    for (;;) {
      if (Message message = connection_.receive(); message.type() != Type::notice) return message;
    }
  }
  void warn(const std::string& /*text*/) override {}

 private:
  Connection& connection_;
};

// The entries go in the order of their names, and what is gone is deleted last. So a volume of the kubelet's
// changes at one instant, as it does on the host: its new directory comes before the link "..data".
void update_directory(const Copy& copy, Agent& agent) {
  const Exclusions mount_points(copy.mount_points);
  agent.send(Message(Type::sync_in)
                 .add(Field::path, copy.path)
                 .add_all(Field::pattern, copy.mount_points)
                 .add(Field::details, true));
  agent.receive().expect(Type::done);
  send_changes(copy.source, Listing::of_tree(copy.source, mount_points, [] {}), agent, Owners::told);
  agent.receive().expect(Type::done);
}

// In place, since the container's mount would not follow a new file.
void update_file(const Copy& copy, const struct stat& status, Agent& agent) {
  const Fd content = open_content(copy);
  const Fd file = open_file(content.proc_path(), O_RDONLY);
  agent.send(Message(Type::write)
                 .add(Field::path, copy.path)
                 .add(Field::user, cat(status.st_uid, ':', status.st_gid)));
  agent.receive().expect(Type::done);
  std::string buffer(kMaxData, '\0');
  while (const std::size_t count = read_some(file.get(), buffer))
    agent.send(Message(Type::file_data).add(Field::data, std::string_view(buffer.data(), count)));
  agent.send(Message(Type::file_end));
  agent.receive().expect(Type::done);
}

std::int64_t nanoseconds_of(timespec time) { return (1s * time.tv_sec + 1ns * time.tv_nsec) / 1ns; }

}  // namespace

void check_copy(const Copy& copy) {
  if (copy.is_shared) return;
  const std::string name = cat("the mount of ", copy.source, " at ", copy.destination);
  const auto too_large = [&] {
    refuse(name,
           cat("is too large to copy into a microVM: more than ", format_size(kMostBytes), " or ",
               kMostEntries, " files"),
           "put it in the image");
  };
  std::size_t entries = 0;
  const Listing listing = Listing::of_tree(copy.source, {}, [&] {
    if (++entries > kMostEntries) too_large();
  });
  std::uint64_t bytes = 0;
  for (std::size_t index = 0; index < listing.size(); ++index) {
    const Listed& entry = listing[index];
    if (S_ISREG(entry.mode)) bytes += entry.size;
    if (bytes > kMostBytes) too_large();
    if (!S_ISREG(entry.mode) && !S_ISDIR(entry.mode) && !S_ISLNK(entry.mode))
      refuse(name,
             cat("has the socket, device or FIFO ", entry.name, ", which cannot be reached from a microVM"));
  }
}

void send_copy(const Copy& copy, const MessageSink& sink) {
  Message header(Type::put);
  if (copy.memory_bytes > 0) header.add(Field::size, copy.memory_bytes);
  sink(header.add(Field::path, copy.path));
  if (!copy.is_shared) return read_tree(open_content(copy).proc_path(), sink, Owners::told);
  // Only its owner and mode, which the guest takes unless it has the directory already.
  read_wanted(copy.source, Listing::of_tree(copy.source, Exclusions({"*"}), [] {}), sink, Owners::told);
}

std::int64_t file_time_ns() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return nanoseconds_of(now);
}

void follow(const Client& client, const std::vector<Copy>& copies, std::int64_t since_ns) {
  std::optional<Error> failure;  // which must not hold up the others
  for (const Copy& copy : copies) {
    struct stat status{};
    if (!copy.follows || stat(copy.source.c_str(), &status) < 0 || nanoseconds_of(status.st_ctim) < since_ns)
      continue;
    try {
      converse(client, [&](Connection& connection) {
        Agent agent(connection);
        S_ISDIR(status.st_mode) ? update_directory(copy, agent) : update_file(copy, status, agent);
      });
    } catch (const Error& error) {
      failure = Error(error.code(), copy.destination, error);
    }
  }
  if (failure) throw Error(*failure);
}

void return_copies(const Client& client, const std::vector<Copy>& copies) {
  for (const Copy& copy : copies) {
    if (!copy.returns) continue;
    converse(client, [&](Connection& connection) {
      connection.send(Message(Type::get).add(Field::path, copy.path));
      connection.receive().expect(Type::file);
      const Message first = connection.receive();
      if (first.type() != Type::file_data) return;
      write_all(open_file(copy.source, O_WRONLY | O_TRUNC | O_NOFOLLOW).get(),
                first.bytes(Field::data, kMaxData).substr(0, kLongestMessage));
    });
  }
}

std::string resolv_conf_for_guest(std::string_view hosts_own) {
  std::string text;
  bool has_server = false;
  for (const std::string_view line : split(hosts_own, '\n')) {
    if (line.starts_with(kNameServer)) {
      const auto address = IpAddress::parse(trim(line.substr(kNameServer.size())));
      if (!address || !address->is_v4() || !guarded_kind(*address).empty()) continue;
      has_server = true;
    }
    if (!line.empty()) text += cat(line, '\n');
  }
  return has_server ? text : cat(kNameServer, ' ', link_layout::kGatewayAddress, '\n', text);
}

}  // namespace space::runtime
