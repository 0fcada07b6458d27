#include "bucket/s3_client.h"

#include "aws/signing.h"
#include "common/text.h"

namespace space {
namespace {

constexpr std::chrono::seconds kSession = 1h;
constexpr std::chrono::seconds kRenewalMargin = 15min;

std::string region_of(const Settings& settings) {
  std::string region = aws::find_region(settings).value_or("us-east-1");
  // It becomes part of a host name.
  if (url_encode(region) != region || region.find('.') != std::string::npos) {
    throw Error(Exit::usage, "AWS_REGION", cat('\'', region, "' is not a region"));
  }
  return region;
}

std::string aws_host(std::string_view service, const std::string& region) {
  return cat(service, '.', region, region.starts_with("cn-") ? ".amazonaws.com.cn" : ".amazonaws.com");
}

std::optional<std::string> endpoint_of(const Settings& settings, const std::string& service) {
  auto endpoint = aws::find_endpoint(settings, service);
  if (!endpoint) return std::nullopt;
  if ((!endpoint->starts_with("https://") && !endpoint->starts_with("http://")) ||
      endpoint->find_first_of("@?#") != std::string::npos) {
    throw Error(Exit::usage, "AWS_ENDPOINT_URL", "expected https://HOST[:PORT] or http://HOST[:PORT]");
  }
  while (endpoint->ends_with('/')) endpoint->pop_back();
  return endpoint;
}

// AWS's certificate does not cover a bucket with a dot in its name as a host, and other servers want paths.
std::string bucket_url(const Settings& settings, const std::string& bucket, const std::string& region) {
  if (const auto endpoint = endpoint_of(settings, "S3")) return cat(*endpoint, '/', bucket);
  if (bucket.find('.') != std::string::npos) return cat("https://", aws_host("s3", region), '/', bucket);
  return cat("https://", bucket, '.', aws_host("s3", region));
}

std::string encode_query(const StringMap& query) {
  std::vector<std::string> pairs;
  for (const auto& [name, value] : query) pairs.push_back(cat(name, '=', url_encode(value)));
  return join(pairs, "&");
}

Json allow(const std::vector<std::string>& actions, const std::string& resource) {
  return Json::object({{"Effect", "Allow"}, {"Action", actions}, {"Resource", resource}});
}

Json like(std::string_view key, const std::string& pattern) {
  return Json::object({{"StringLike", Json::object({{key, pattern}})}});
}

}  // namespace

S3Client::S3Client(Location location, const Settings& settings, GoOn go_on)
    : location_(std::move(location)),
      region_(region_of(settings)),
      bucket_url_(bucket_url(settings, location_.bucket, region_)),
      sts_url_(endpoint_of(settings, "STS").value_or("https://" + aws_host("sts", region_)) + '/'),
      role_(settings("SPACE_STORE_ROLE")),
      own_(std::make_shared<aws::Credentials>(aws::find_credentials(settings))),
      http_(settings, region_, std::move(go_on)) {
  if (role_ && (!role_->starts_with("arn:") || split(*role_, ':').size() < 6)) {
    throw Error(Exit::usage, *role_, "not a role's ARN", "as in arn:aws:iam::123456789012:role/space");
  }
}

std::string S3Client::url_of(const std::optional<std::string>& key) const {
  return key ? cat(location_.url(), '/', *key) : location_.url();
}

HttpResponse S3Client::send(const S3Request& request) {
  HttpRequest http{request.method,
                   cat(bucket_url_, '/', request.key ? location_.prefix + *request.key : "",
                       request.query.empty() ? "" : "?", encode_query(request.query)),
                   request.headers, request.body, request.signed_at};
  // Or libcurl would call the body a form.
  if (request.method == "PUT" || request.method == "POST") {
    http.headers.emplace_back("Content-Type: application/octet-stream");
  }
  return http_.send(http, "s3", *credentials());
}

HttpResponse S3Client::require(const S3Request& request) {
  HttpResponse response = send(request);
  if (!response.ok()) throw response.refusal(url_of(request.key));
  return response;
}

void S3Client::ask_to_list_uploads() {
  const std::scoped_lock lock(mutex_);
  lists_uploads_ = true;
  renew_at_ = 0s;
}

std::shared_ptr<const aws::Credentials> S3Client::credentials() {
  if (!role_) return own_;
  const std::scoped_lock lock(mutex_);
  if (renew_at_.passed()) {
    assumed_ = std::make_shared<aws::Credentials>(assume_role());
    renew_at_ = kSession - kRenewalMargin;
  }
  return assumed_;
}

// A session may do only what both the role and this policy allow.
Json S3Client::session_policy(bool with_kms) const {
  const std::string bucket = cat("arn:", split(role_.value(), ':')[1], ":s3:::", location_.bucket);
  Json statements = Json::array();
  statements.push(allow({"s3:GetObject", "s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload"},
                        cat(bucket, '/', location_.prefix, '*')));
  statements.push(
      allow({"s3:ListBucket"}, bucket).set("Condition", like("s3:prefix", location_.prefix + '*')));
  if (lists_uploads_) statements.push(allow({"s3:ListBucketMultipartUploads"}, bucket));
  // S3 uses a bucket's KMS key with the caller's rights. Which key that is, only the role's own policy knows.
  if (with_kms) {
    statements.push(allow({"kms:GenerateDataKey", "kms:Decrypt"}, "*")
                        .set("Condition", like("kms:ViaService", "s3.*.amazonaws.com*")));
  }
  return Json::object({{"Version", "2012-10-17"}, {"Statement", statements}});
}

aws::Credentials S3Client::assume_role() {
  const auto ask = [&](bool with_kms) {
    const std::string form = encode_query({{"Action", "AssumeRole"},
                                           {"Version", "2011-06-15"},
                                           {"RoleArn", *role_},
                                           {"RoleSessionName", "space-store"},
                                           {"DurationSeconds", cat(kSession.count())},
                                           {"Policy", session_policy(with_kms).dump()}});
    return http_.send({"POST", sts_url_, {"Content-Type: application/x-www-form-urlencoded"}, form}, "sts",
                      *own_);
  };
  HttpResponse response = ask(true);
  // MinIO refuses a policy that speaks of AWS's KMS, and needs none for its own.
  if (response.status == 400) response = ask(false);
  aws::Credentials assumed{xml_text(response.body, "//Credentials/AccessKeyId"),
                           Secret(xml_text(response.body, "//Credentials/SecretAccessKey")),
                           Secret(xml_text(response.body, "//Credentials/SessionToken"))};
  if (!response.ok() || assumed.session_token.empty()) throw response.refusal("cannot assume " + *role_);
  return assumed;
}

}  // namespace space
