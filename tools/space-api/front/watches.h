// All who are attached to one sandbox with one pass share a watch, and so a single process of the root side.
#pragma once

#include <list>
#include <mutex>

#include "front/root_side.h"

namespace space::api {

class Watches {
 public:
  // Gives the watch's latest line, and those that follow. An empty pass is none.
  JsonLines subscribe(const RootSide& root, const Json& request, const std::string& pass);

 private:
  struct Watch {
    JsonLines source;
    std::pair<Fd, Fd> bell;  // a byte on the first tells of a new subscriber
    std::list<Fd> subscribers = {};
    std::string latest = {};
  };
  using Entry = std::map<std::string, Watch>::iterator;

  void pump(Entry entry);
  static void pass_on(Watch& watch, const Json& line);

  std::mutex mutex_;
  std::map<std::string, Watch> watches_;
};

}  // namespace space::api
