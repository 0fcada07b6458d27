#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "http1/buffer.h"

struct ssl_st;

namespace space::front {

// One end of a TLS connection, as a filter between buffers. It does no I/O, so that many records cross
// the socket in one system call.
class TlsStream {
 public:
  // Takes ownership of a session that is set to accept or to connect.
  explicit TlsStream(ssl_st* session);
  TlsStream(const TlsStream&) = delete;
  TlsStream& operator=(const TlsStream&) = delete;
  ~TlsStream();

  // Names the buffers that hold records from and for the peer. They must outlive this.
  void attach(Buffer& from_peer, Buffer& to_peer);

  // Drives the handshake, then decrypts all that has arrived.
  void decrypt(Buffer& plain);
  // Does nothing until the handshake is done, which for a client includes verifying the peer.
  void encrypt(Buffer& plain);
  void send_close_notify();

  bool established() const { return established_; }
  bool closed_by_peer() const { return closed_by_peer_; }
  const std::string& error() const { return error_; }
  bool chose_http2() const;

  struct Wire {
    Buffer* from_peer = nullptr;
    Buffer* to_peer = nullptr;
  };

 private:
  void note_result(int result);

  ssl_st* session_;
  Wire wire_;
  std::string error_;
  bool established_ = false;
  bool closed_by_peer_ = false;
};

}  // namespace space::front
