// The only file that includes Asio's event loop.
#include "transport/transport.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <list>

#include "common/error.h"
#include "common/report.h"
#include "common/text.h"
#include "os/unix_socket.h"

namespace space {
namespace {

namespace asio = boost::asio;
using asio::posix::stream_descriptor;
using boost::system::error_code;

constexpr auto kHandshakeTime = 10s;
constexpr auto kTimeToClose = 60s;
constexpr auto kLongestStall = 1h;

// Lives for as long as one of its operations is under way.
class TlsRelay : public std::enable_shared_from_this<TlsRelay> {
 public:
  TlsRelay(asio::io_context& loop, asio::ssl::context& context, Fd tcp, std::shared_ptr<void> place)
      : tls_(stream_descriptor(loop, tcp.release()), context),
        plain_(loop),
        timer_(loop),
        place_(std::move(place)) {}

  SSL* ssl() { return tls_.native_handle(); }

  // `then` is told how the handshake went, and returns the plain socket if there is to be one.
  void start(asio::ssl::stream_base::handshake_type role, std::function<Fd(const error_code&)> then) {
    close_after(kHandshakeTime);
    tls_.async_handshake(role,
                         [self = shared_from_this(), then = std::move(then)](const error_code& failure) {
                           self->timer_.cancel();
                           Fd plain = then(failure);
                           if (!plain) return;
                           self->plain_.assign(plain.release());
                           self->carry_inward();
                           self->carry_outward();
                         });
  }

 private:
  void close_after(std::chrono::seconds time) {
    timer_.expires_after(time);
    timer_.async_wait([weak = weak_from_this()](const error_code& cancelled) {
      if (const auto self = cancelled ? nullptr : weak.lock()) self->close();
    });
  }

  void close() {
    tls_.next_layer().close();
    plain_.close();
  }

  // What the plain end no longer takes is dropped, since its last words may still be on their way out.
  void carry_inward() {
    tls_.async_read_some(
        asio::buffer(inward_), [self = shared_from_this()](const error_code& failure, std::size_t size) {
          if (failure) return void(shutdown(self->plain_.native_handle(), SHUT_WR));
          asio::async_write(self->plain_, asio::buffer(self->inward_, size),
                            [self](const error_code&, std::size_t) { self->carry_inward(); });
        });
  }

  void carry_outward() {
    plain_.async_read_some(asio::buffer(outward_),
                           [self = shared_from_this()](const error_code& failure, std::size_t size) {
                             self->close_after(failure ? kTimeToClose : kLongestStall);
                             if (failure)
                               return self->tls_.async_shutdown([self](const error_code&) { self->close(); });
                             asio::async_write(self->tls_, asio::buffer(self->outward_, size),
                                               [self](const error_code& lost, std::size_t) {
                                                 self->timer_.cancel();
                                                 lost ? self->close() : self->carry_outward();
                                               });
                           });
  }

  asio::ssl::stream<stream_descriptor> tls_;
  stream_descriptor plain_;
  asio::steady_timer timer_;
  std::shared_ptr<void> place_;
  std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> inward_;
  std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> outward_;
};

asio::ssl::context make_context(asio::ssl::context::method method) {
  asio::ssl::context context(method);
  SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
  SSL_CTX_set_options(context.native_handle(), SSL_OP_NO_RENEGOTIATION);
  return context;
}

asio::ssl::context server_context(const TlsFiles& files) {
  asio::ssl::context context = make_context(asio::ssl::context::tls_server);
  SSL_CTX* const handle = context.native_handle();
  SSL_CTX_set_default_passwd_cb(handle, [](char*, int, int, void*) { return 0; });  // there is nobody to ask
  if (SSL_CTX_use_certificate_chain_file(handle, files.certificate.c_str()) != 1)
    throw Error(Exit::usage, files.certificate, "holds no certificate in PEM form");
  if (SSL_CTX_use_PrivateKey_file(handle, files.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(handle) != 1)
    throw Error(Exit::usage, files.key, "is not the certificate's key, in PEM form and without a password");
  return context;
}

Reception::Visitor describe(Fd socket, const sockaddr_storage& address) {
  Reception::Visitor visitor{.socket = std::move(socket), .is_local = address.ss_family == AF_UNIX};
  const int fd = visitor.socket.get();
  if (visitor.is_local) {
    ucred peer{};
    socklen_t size = sizeof peer;
    check(getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size), "identify a caller");
    visitor.peer = cat("uid ", peer.uid);
    return visitor;
  }
  const int on = 1;
  setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  const auto bytes_of = [](const auto& value) {
    return std::string_view(reinterpret_cast<const char*>(&value), sizeof value);
  };
  if (address.ss_family == AF_INET) {
    visitor.peer = bytes_of(reinterpret_cast<const sockaddr_in&>(address).sin_addr);
  } else {
    const in6_addr& v6 = reinterpret_cast<const sockaddr_in6&>(address).sin6_addr;
    visitor.peer = IN6_IS_ADDR_V4MAPPED(&v6) ? bytes_of(v6).substr(12) : bytes_of(v6).substr(0, 8);
  }
  visitor.peer = to_hex(visitor.peer);
  return visitor;
}

}  // namespace

class Reception::Loop {
 public:
  Loop(std::vector<Fd> listeners, const std::optional<TlsFiles>& tls) {
    if (tls) context_ = server_context(*tls);
    for (Fd& listener : listeners) {
      set_nonblocking(listener.get());
      doors_.push_back({stream_descriptor(loop_, listener.release()), asio::steady_timer(loop_)});
    }
  }

  void run(const Callbacks& callbacks, int lifeline) {
    callbacks_ = callbacks;
    stream_descriptor parent(loop_, lifeline);
    parent.async_wait(stream_descriptor::wait_read, [this](const error_code&) { loop_.stop(); });
    for (Door& door : doors_) await(door);
    while (!loop_.stopped()) {
      try {
        loop_.run();
      } catch (const std::exception& error) {
        warn(error.what());  // it cost one connection
      }
    }
    parent.release();
  }

 private:
  struct Door {
    stream_descriptor socket;
    asio::steady_timer pause;
  };

  void await(Door& door) {
    door.socket.async_wait(stream_descriptor::wait_read, [&](const error_code&) { accept(door); });
  }

  void accept(Door& door) {
    sockaddr_storage address{};
    socklen_t size = sizeof address;
    Fd socket(accept4(door.socket.native_handle(), reinterpret_cast<sockaddr*>(&address), &size,
                      SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!socket && errno == EAGAIN) return await(door);
    // After a failure, such as a lack of descriptors, the listener stays readable.
    door.pause.expires_after(socket ? 0ms : 100ms);
    door.pause.async_wait([&](const error_code&) { accept(door); });
    if (socket) receive(describe(std::move(socket), address));
  }

  void receive(Visitor visitor) {
    visitor.is_encrypted = context_ && !visitor.is_local;
    visitor.place = callbacks_.admit(visitor);
    if (!visitor.place) return;
    if (!visitor.is_encrypted) return callbacks_.serve(std::move(visitor));
    const auto relay = std::make_shared<TlsRelay>(loop_, *context_, std::move(visitor.socket), visitor.place);
    relay->start(asio::ssl::stream_base::server, [this, peer = visitor.peer,
                                                  place = visitor.place](const error_code& failure) {
      if (failure) return Fd();
      auto [ours, theirs] = make_socket_pair();
      callbacks_.serve({.socket = std::move(theirs), .peer = peer, .is_encrypted = true, .place = place});
      return std::move(ours);
    });
  }

  std::optional<asio::ssl::context> context_;
  asio::io_context loop_{1};
  std::list<Door> doors_;
  Callbacks callbacks_;
};

Reception::Reception(std::vector<Fd> listeners, const std::optional<TlsFiles>& tls)
    : loop_(std::make_unique<Loop>(std::move(listeners), tls)) {}
Reception::~Reception() = default;

void Reception::run(const Callbacks& callbacks, int lifeline) { loop_->run(callbacks, lifeline); }

void carry_over_tls(Fd tcp, Fd plain, const std::string& host, const std::function<void()>& on_verified) {
  asio::ssl::context context = make_context(asio::ssl::context::tls_client);
  context.set_default_verify_paths();
  context.set_verify_mode(asio::ssl::verify_peer);
  asio::io_context loop(1);
  const auto relay = std::make_shared<TlsRelay>(loop, context, std::move(tcp), nullptr);
  SSL* const ssl = relay->ssl();
  const bool is_address = X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host.c_str()) == 1;
  if (!is_address &&
      (SSL_set1_host(ssl, host.c_str()) != 1 || SSL_set_tlsext_host_name(ssl, host.c_str()) != 1))
    throw Error(Exit::usage, host, "not a host's name");
  relay->start(asio::ssl::stream_base::client, [&](const error_code& failure) {
    if (const long verdict = SSL_get_verify_result(ssl); verdict != X509_V_OK) {
      throw Error(Exit::failed, {},
                  cat("its certificate is not trusted: ", X509_verify_cert_error_string(verdict)),
                  "SSL_CERT_FILE names the certificates to trust");
    }
    if (failure) throw Error(Exit::failed, {}, "TLS failed: " + failure.message());
    on_verified();
    return std::move(plain);
  });
  loop.run();
}

}  // namespace space
