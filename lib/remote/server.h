// A server, as the command line uses it.
#pragma once

#include "client/served_client.h"
#include "remote/address.h"

namespace space {

class HttpStream;

class RemoteServer : public Passage {
 public:
  // The token may be empty for a Unix socket.
  RemoteServer(std::string_view url, std::string_view token);

  // The body of a successful answer. Throws the server's refusal, or Unreachable.
  Json get(const std::vector<std::string>& path) const;

  struct Streams {
    std::function<void(std::string_view bytes)> out;
    std::function<void(std::string_view bytes)> err;
    int upload = -1;  // a file to send after the arguments
  };
  // One of the served verbs. Returns its exit code.
  int run(const std::string& verb, const Json& arguments, const Streams& streams) const;

  Dialled dial(const Json& request, Deadline deadline) override;
  JsonLines watch(const Json& request) override;
  Json advice(const Json& request) override;

 private:
  std::string attachment_token(HttpStream& http, const Json& request, Deadline deadline) const;
  JsonLines upgrade(const Json& request, const std::string& resource, Deadline deadline) const;

  ServerAddress address_;
  std::string token_;
};

}  // namespace space
