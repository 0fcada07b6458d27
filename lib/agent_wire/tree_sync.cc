#include "agent_wire/tree_sync.h"

#include <sys/stat.h>

#include "agent_wire/mirror.h"
#include "common/text.h"

namespace space {
namespace {

std::optional<mode_t> type_made_by(Type type) {
  if (type == Type::directory) return S_IFDIR;
  if (type == Type::symlink) return S_IFLNK;
  if (type == Type::file || type == Type::hard_link) return S_IFREG;
  return std::nullopt;
}

// Lets through only the entries that were wanted, each once and as the type that it was judged by.
class Gate {
 public:
  explicit Gate(const Listing& listing) : listing_(listing) {}

  void admit(const Message& message) {
    if (message.type() == Type::directory_end && !open_.empty()) open_.pop_back();
    const std::optional<mode_t> type = type_made_by(message.type());
    if (!type) return;
    const std::size_t index = open_.empty() ? 0 : take(message.text(Field::name));
    const Listed& entry = listing_[index];
    if ((entry.mode & S_IFMT) != *type)
      throw Error(Exit::conflict, entry.name, "the source changed during the sync", "sync again");
    if (*type == S_IFDIR) open_.push_back({index + 1, entry.end});
  }

 private:
  struct Rest {
    std::size_t next;
    std::size_t end;
  };

  std::size_t take(const std::string& name) {
    for (Rest& rest = open_.back(); rest.next < rest.end;) {
      const std::size_t index = std::exchange(rest.next, listing_[rest.next].end);
      if (listing_[index].wanted && listing_[index].name == name) return index;
    }
    throw Violation(cat("'", name, "' was not asked for"));
  }

  const Listing& listing_;
  std::vector<Rest> open_;  // of each directory that is open, the entries that may still come
};

}  // namespace

void send_changes(const std::string& source, Listing listing, SyncPeer& peer, Owners owners) {
  const MessageSink sink = [&](const Message& message) { peer.send(message); };
  listing.send(sink);
  listing.take_wanted(peer.receive());
  if (listing[0].wanted) read_wanted(source, listing, sink, owners);
}

void receive_changes(const std::string& destination, const Exclusions& exclusions, const WriteRules& rules,
                     SyncPeer& peer) {
  Listing listing = Listing::receive([&] { return peer.receive(); });
  const bool is_directory = S_ISDIR(listing[0].mode);
  if (!is_directory && destination.ends_with('/'))
    throw Error(Exit::conflict, destination, "is not a file, as the source is");
  const std::string path = prepare_destination(destination, "", is_directory, rules.owner);
  Mirror mirror(path, listing, exclusions, rules, peer);
  mirror.compare();
  peer.send(listing.wanted_message());
  if (listing[0].wanted) {
    Gate gate(listing);
    for (TreeWriter writer(path, rules); !writer.finished();) {
      const Message message = peer.receive();
      gate.admit(message);
      writer.accept(message);
    }
  }
  mirror.finish();
}

}  // namespace space
