#include "front/tls/tls_contexts.h"

#include <unistd.h>

#include <array>

#include "common/text.h"
#include "front/tls/certificate_authority.h"
#include "front/tls/trust_store.h"

namespace space::front {
namespace {

constexpr std::string_view kHttp2First = "\x02h2\x08http/1.1";
constexpr std::string_view kHttp1First = "\x08http/1.1\x02h2";
constexpr std::string_view kHttp1Only = "\x08http/1.1";

const unsigned char* octets(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

int choose_protocol(SSL* session, const unsigned char** chosen, unsigned char* size,
                    const unsigned char* offered, unsigned offered_size, void* /*unused*/) {
  const auto& ours = *static_cast<const std::string_view*>(SSL_get_app_data(session));
  const int result = SSL_select_next_proto(const_cast<unsigned char**>(chosen), size, octets(ours),
                                           ours.size(), offered, offered_size);
  return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

Owned<SSL_CTX> new_context(const SSL_METHOD* method) {
  Owned<SSL_CTX> owner = own(SSL_CTX_new(method), "a TLS context");
  SSL_CTX* context = owner.get();
  SSL_CTX_set_security_level(context, 2);
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET | SSL_OP_CIPHER_SERVER_PREFERENCE);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  require(SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) == 1 &&
              SSL_CTX_set_num_tickets(context, 0) == 1 &&
              SSL_CTX_set_ciphersuites(
                  context, "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256") == 1,
          "a TLS context");
  return owner;
}

// By offset, because the file's position is shared with whoever else holds it.
std::string read_from_start(const Fd& file) {
  std::string text;
  std::array<char, 16 * 1024> piece;
  while (const auto size = check(pread(file.get(), piece.data(), piece.size(), std::ssize(text)), "read",
                                 "the trust store")) {
    text.append(piece.data(), static_cast<std::size_t>(size));
  }
  return text;
}

std::string host_of(const Endpoint& endpoint) {
  return endpoint.name.empty() ? IpAddress::from_v4(endpoint.address).text() : endpoint.name;
}

}  // namespace

struct TlsContexts::GuestSide {
  explicit GuestSide(const Secret& pem) : authority(pem.reveal()) {
    require(SSL_CTX_use_PrivateKey(context.get(), authority.leaf_key()) == 1, "the gateway's key");
    SSL_CTX_set_alpn_select_cb(context.get(), choose_protocol, nullptr);
    // A client that resumes is spared a certificate, which is slow to check. Its hello is judged all the
    // same.
    SSL_CTX_clear_options(context.get(), SSL_OP_NO_TICKET);
    require(SSL_CTX_set_num_tickets(context.get(), 1) == 1, "a TLS context");
  }

  CertificateAuthority authority;
  Owned<SSL_CTX> context = new_context(TLS_server_method());
};

struct TlsContexts::OriginSide {
  explicit OriginSide(const Fd& pem) : roots(pem ? read_from_start(pem) : "") {
    roots.install(context.get());
  }
  OriginSide(const OriginSide&) = delete;
  OriginSide& operator=(const OriginSide&) = delete;
  // A handshake that is under way keeps the context alive. It now fails, for want of any root.
  ~OriginSide() {
    SSL_CTX_set_cert_verify_callback(context.get(), [](X509_STORE_CTX*, void*) { return 0; }, nullptr);
  }

  TrustStore roots;
  Owned<SSL_CTX> context = new_context(TLS_client_method());
};

TlsContexts::TlsContexts(const MonitorLink& monitor) : monitor_(monitor) {}

TlsContexts::~TlsContexts() = default;

void TlsContexts::prepare() {
  if (std::exchange(trust_epoch_, monitor_.trust_epoch()) == monitor_.trust_epoch()) return;
  require(OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, nullptr) == 1, "OpenSSL");
  guest_side_.reset();
  origin_side_.reset();
}

std::unique_ptr<TlsStream> TlsContexts::accept_guest(const Endpoint& endpoint, bool prefer_http1) {
  prepare();
  if (!guest_side_) guest_side_ = std::make_unique<GuestSide>(monitor_.trust().authority);
  Owned<SSL> session = own(SSL_new(guest_side_->context.get()), "a TLS session");
  require(SSL_use_certificate(session.get(), guest_side_->authority.certificate_for(host_of(endpoint))) == 1,
          "a certificate");
  SSL_set_app_data(session.get(), const_cast<std::string_view*>(prefer_http1 ? &kHttp1First : &kHttp2First));
  SSL_set_accept_state(session.get());
  return std::make_unique<TlsStream>(session.release());
}

std::unique_ptr<TlsStream> TlsContexts::connect_origin(const Endpoint& endpoint, bool offer_http2) {
  prepare();
  if (!origin_side_) origin_side_ = std::make_unique<OriginSide>(monitor_.trust().roots);
  Owned<SSL> session = own(SSL_new(origin_side_->context.get()), "a TLS session");
  const std::string_view protocols = offer_http2 ? kHttp2First : kHttp1Only;
  SSL_set_hostflags(session.get(), X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  require(
      SSL_set1_host(session.get(), host_of(endpoint).c_str()) == 1 &&  // takes an address too
          (endpoint.name.empty() || SSL_set_tlsext_host_name(session.get(), endpoint.name.c_str()) == 1) &&
          SSL_set_alpn_protos(session.get(), octets(protocols), protocols.size()) == 0,
      "a TLS session");
  // OpenSSL's wildcards do not match a label with an underscore, as in a bucket's name. Most clients' do.
  if (const std::size_t dot = endpoint.name.find('.');
      dot != std::string::npos && endpoint.name.find('_') < dot)
    require(SSL_add1_host(session.get(), cat('*', endpoint.name.substr(dot)).c_str()) == 1, "a TLS session");
  SSL_set_connect_state(session.get());
  return std::make_unique<TlsStream>(session.release());
}

}  // namespace space::front
