#include "front/watches.h"

#include <thread>

#include "common/rollback.h"
#include "common/text.h"
#include "os/poll_set.h"
#include "os/unix_socket.h"

namespace space::api {

JsonLines Watches::subscribe(const RootSide& root, const Json& request, const std::string& pass) {
  auto [ours, theirs] = make_socket_pair();
  const std::string key = cat(pass, ' ', request.dump());
  const std::scoped_lock lock(mutex_);
  auto entry = watches_.find(key);
  if (entry == watches_.end()) {
    entry = watches_.emplace(key, Watch{root.open("watch", request, {pass}), make_socket_pair()}).first;
    Rollback forget([&] { watches_.erase(entry); });
    std::thread(&Watches::pump, this, entry).detach();
    forget.commit();
  }
  Watch& watch = entry->second;
  if (!watch.latest.empty()) send_with(ours.get(), watch.latest, {});
  watch.subscribers.push_back(std::move(ours));
  send_with(watch.bell.first.get(), "!", {});
  return JsonLines(std::move(theirs));
}

// One that does not read is dropped, and asks again when it comes to the end.
void Watches::pass_on(Watch& watch, const Json& line) {
  watch.latest = line.dump() + '\n';
  watch.subscribers.remove_if(
      [&](const Fd& subscriber) { return send_with(subscriber.get(), watch.latest, {}) < 0; });
}

void Watches::pump(Entry entry) {
  Watch& watch = entry->second;
  std::unique_lock lock(mutex_);
  try {
    for (bool is_open = true; is_open && !watch.subscribers.empty();) {
      std::vector<const Fd*> gone;
      PollSet set;
      for (const Fd& subscriber : watch.subscribers)
        set.add(subscriber.get(), POLLRDHUP, [&] { gone.push_back(&subscriber); });
      set.add(watch.source.fd(), POLLIN, [&] { is_open = watch.source.fill(); });
      set.add(watch.bell.second.get(), POLLIN, [&] {
        std::array<char, 256> rings;
        read_some(watch.bell.second.get(), rings);
      });
      lock.unlock();
      set.run();
      lock.lock();
      watch.subscribers.remove_if(
          [&](const Fd& subscriber) { return std::ranges::count(gone, &subscriber) != 0; });
      while (const auto line = watch.source.next()) pass_on(watch, *line);
    }
  } catch (const std::exception& error) {
    warn(error.what());
  }
  if (!lock) lock.lock();
  watches_.erase(entry);
}

}  // namespace space::api
