// envd's /files: the content of files, in and out.
#include "common/text.h"
#include "front/e2b/envd.h"
#include "front/e2b/errors.h"
#include "front/e2b/multipart.h"
#include "http1/inflater.h"

namespace space::api::e2b {
namespace {

// The request's body, without its Content-Encoding.
class DecodedBody {
 public:
  explicit DecodedBody(Call& call) : call_(call) {
    const std::string encoding = lower_case(call.header("content-encoding"));
    if (encoding == "gzip") inflater_.emplace();
    if (!inflater_ && !encoding.empty() && encoding != "identity")
      throw Error(Exit::usage, "Content-Encoding", "expected gzip");
  }

  std::string_view read() {
    if (!inflater_) return call_.read_piece();
    for (out_.clear();; in_.append(piece_)) {
      if (!inflater_->inflate(in_, out_, kMaxData)) throw Error(Exit::usage, "the body", "is not gzip");
      if (!out_.empty()) return out_.view();
      piece_ = call_.read_piece();
      if (piece_.empty() && inflater_->is_mid_stream())
        throw Error(Exit::usage, "the body", "its gzip is cut short");
      if (piece_.empty()) return {};
    }
  }

 private:
  Call& call_;
  std::optional<Inflater> inflater_;
  std::string_view piece_;
  Buffer in_;
  Buffer out_;
};

StringMap metadata_of(const Call& call) {
  constexpr std::string_view kHeader = "x-metadata-";
  constexpr std::size_t kMostBytes = 3 * kKiB;  // ext4 keeps a file's attributes in one block
  StringMap metadata;
  std::size_t bytes = 0;
  for (const Header& header : call.head().headers) {
    const std::string name = lower_case(header.name);
    if (!name.starts_with(kHeader)) continue;
    metadata[name.substr(kHeader.size())] = header.value;
    bytes += name.size() + header.value.size() + 16;
  }
  if (bytes > kMostBytes)
    throw Error(Exit::usage, "the metadata", cat("is larger than ", format_size(kMostBytes)));
  return metadata;
}

Json receive_file(const Client& client, const Account& account, const std::string& name,
                  const StringMap& metadata, const Source& source) {
  if (name.empty()) throw Error(Exit::usage, "path", "is required");
  const std::string path = account.resolve(name);
  Message request(Type::write);
  request.add(Field::path, path).add(Field::user, account.name).add(Field::pattern, kMetadataAttribute);
  for (const auto& [key, value] : metadata)
    request.add(Field::attribute, cat(kMetadataAttribute, key, '=', value));
  write_file(client, request, source);
  Json entry = Json::object({{"name", path.substr(path.rfind('/') + 1)}, {"type", "file"}, {"path", path}});
  return metadata.empty() ? entry : entry.set("metadata", metadata);
}

Json upload(Call& call, const Client& client, const Account& account) {
  const StringMap metadata = metadata_of(call);
  const std::string path = call.query("path").value_or("");
  const std::string type = call.header("content-type");
  DecodedBody body(call);
  const Source whole = [&] { return body.read(); };
  Json written = Json::array();
  if (!lower_case(type).starts_with("multipart/"))
    return written.push(receive_file(client, account, path, metadata, whole));

  Multipart parts(type, whole);
  constexpr int kMostFiles = 4096;
  for (int count = 0; const auto part = parts.next_part();) {
    if (parameter_of(*part, "name") != "file") continue;
    if (++count > kMostFiles)
      throw Error(Exit::usage, "the body", cat("has more than ", kMostFiles, " files"));
    if (count > 1 && !path.empty()) throw Error(Exit::usage, "path", "names one file, but the body has more");
    written.push(receive_file(client, account,
                              path.empty() ? parameter_of(*part, "filename").value_or("") : path, metadata,
                              [&] { return parts.read(); }));
  }
  if (written == Json::array()) throw Error(Exit::usage, "the body", "has no part named file");
  while (!whole().empty()) continue;
  return written;
}

}  // namespace

void transfer_files(Call& call, const Client& client) {
  const std::string& method = call.head().method;
  const Account account = Account::find(client, call.query("username").value_or(""));
  // E2B has no PUT here. It takes the uploads of builds, which others may be reading meanwhile.
  if (method == "PUT")
    return replace_file(call, client, account.resolve(call.required("path")), account.name, 0644);
  if (method == "POST") return call.reply(200, upload(call, client, account));
  if (method != "GET") throw StatusError(405, Error(Exit::usage, method, "is not a method of /files"));
  const std::string path = account.resolve(call.required("path"));
  call.add_header("Content-Disposition",
                  "inline; filename*=UTF-8''" + url_encode(path.substr(path.rfind('/') + 1)));
  reply_with_file(call, client, path, Error(Exit::usage, path, "is a directory"));
}

}  // namespace space::api::e2b
