// space-authority ID FAMILY: makes the certificate authority of a sandbox and its forks, for a gateway's
// monitor. It is a program of its own so that no other has to load OpenSSL, which takes milliseconds.
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <sys/prctl.h>

#include <memory>

#include "cli/environment.h"
#include "cli/tool.h"
#include "common/error.h"
#include "common/file.h"
#include "common/random.h"
#include "gateway_state/files.h"

namespace space {
namespace {

constexpr int kValidDays = 3650;
// A guest's clock may be behind.
constexpr int kBackdatedDays = 2;

void require(bool succeeded) {
  if (succeeded) return;
  const char* reason = ERR_reason_error_string(ERR_get_error());
  throw Error(Exit::failed, "OpenSSL",
              cat("cannot make the sandbox's CA: ", reason != nullptr ? reason : "failed"));
}

template <typename Object, typename Release>
std::unique_ptr<Object, Release> own(Object* object, Release release) {
  require(object != nullptr);
  return {object, release};
}

void add_name(X509_NAME* name, const char* field, const std::string& value) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(value.c_str());
  require(X509_NAME_add_entry_by_txt(name, field, MBSTRING_UTF8, bytes, -1, -1, 0) == 1);
}

// What strict verifiers (X509_V_FLAG_X509_STRICT, and so Python 3.13) ask of a root.
void add_extensions(X509* certificate) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, certificate, certificate, nullptr, nullptr, 0);
  for (const auto& [id, value] : {std::pair{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                                  {NID_key_usage, "critical,keyCertSign,cRLSign"},
                                  {NID_subject_key_identifier, "hash"}}) {
    const auto extension = own(X509V3_EXT_nconf_nid(nullptr, &context, id, value), X509_EXTENSION_free);
    require(X509_add_ext(certificate, extension.get(), -1) == 1);
  }
}

void fill(X509* certificate, EVP_PKEY* key) {
  // Random, so that no two authorities that a client meets have the same name.
  const std::string id = random_id();
  X509_NAME* name = X509_get_subject_name(certificate);
  add_name(name, "O", "space");
  add_name(name, "CN", "space sandbox CA " + id);
  require(
      X509_set_version(certificate, X509_VERSION_3) == 1 && X509_set_issuer_name(certificate, name) == 1 &&
      ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), std::stoull(id, nullptr, 16) | 1U) == 1 &&
      X509_time_adj_ex(X509_getm_notBefore(certificate), -kBackdatedDays, 0, nullptr) != nullptr &&
      X509_time_adj_ex(X509_getm_notAfter(certificate), kValidDays, 0, nullptr) != nullptr &&
      X509_set_pubkey(certificate, key) == 1);
  add_extensions(certificate);
  require(X509_sign(certificate, key, EVP_sha256()) > 0);
}

std::string_view text_of(BIO* memory) {
  char* data = nullptr;
  const long size = BIO_get_mem_data(memory, &data);
  return {data, static_cast<std::size_t>(size)};
}

void make_authority(const GatewayFiles& files) {
  make_directories(parent_of(files.ca_key()));
  const Fd lock = files.lock_family();
  if (files.has_authority()) return;

  const auto key = own(EVP_EC_gen("P-256"), EVP_PKEY_free);
  const auto certificate = own(X509_new(), X509_free);
  fill(certificate.get(), key.get());
  // This kind of BIO wipes its buffer.
  const auto pem = own(BIO_new(BIO_s_secmem()), BIO_free);
  require(PEM_write_bio_X509(pem.get(), certificate.get()) == 1);
  const std::string public_part(text_of(pem.get()));
  require(PEM_write_bio_PrivateKey(pem.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) == 1);

  // The key comes last, so that a crash never leaves it beside another's certificate. The monitor syncs both.
  remove_file(files.ca_key());
  replace_file(files.ca_certificate(), public_part, Durability::crash, 0644);
  replace_file(files.ca_key(), text_of(pem.get()), Durability::crash);
}

int authority_main(int argc, char** argv) {
  if (argc != 3) throw Error(Exit::usage, {}, "only a gateway runs this");
  check(prctl(PR_SET_DUMPABLE, 0), "forbid core dumps");
  require(OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr) == 1);
  make_authority({open_root(), argv[1], argv[2]});
  return 0;
}

}  // namespace
}  // namespace space

int main(int argc, char** argv) {
  return space::run_tool([&] { return space::authority_main(argc, argv); });
}
