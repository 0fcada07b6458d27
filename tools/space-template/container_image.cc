#include "space-template/container_image.h"

#include <algorithm>

#include "common/report.h"
#include "common/sha256.h"
#include "common/text.h"
#include "image_tools/outside_program.h"
#include "template/ext4.h"
#include "template/image_settings.h"

namespace space {
namespace {

bool mentions(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases,
                             [&](auto phrase) { return text.find(phrase) != std::string_view::npos; });
}

// skopeo logs `time="…" level=fatal msg="…"`; umoci puts a cross before its message.
std::string message_of(std::string_view line) {
  for (const std::string_view mark : {"msg=\"", "⨯ "}) {
    if (const std::size_t at = line.find(mark); at != std::string_view::npos)
      line.remove_prefix(at + mark.size());
  }
  std::string message(trim(line));
  std::erase_if(message, [](char c) { return c == '\\' || c == '"'; });
  return message;
}

Error failure(const ContainerImage& image, const std::string& message) {
  if (mentions(message, {"server gave HTTP response to HTTPS client"})) {
    return {Exit::failed, image.name, "the registry does not speak TLS", "--plain-http allows that"};
  }
  // skopeo before 1.14.2 does not negotiate, and Docker 25 and 29 each dropped old versions of the API.
  if (constexpr std::string_view kDaemon = "docker-daemon:";
      image.location.starts_with(kDaemon) && mentions(message, {"is too old"})) {
    return {
        Exit::unsupported, image.name, "this skopeo is too old for this Docker",
        cat("use docker save ", image.location.substr(kDaemon.size()), " | space template import NAME -")};
  }
  if (mentions(message, {"manifest unknown", "name unknown", "no descriptor found for reference"})) {
    return {Exit::not_found, image.name, "no such image"};
  }
  if (mentions(message, {"unauthorized", "access to the resource is denied"})) {
    return {Exit::failed, image.name, message, "check the name, or log in with sudo skopeo login"};
  }
  const bool remote =
      image.location.starts_with("docker://") && !mentions(message, {"invalid reference format"});
  return {remote || mentions(message, {"no space left"}) ? Exit::failed : Exit::usage, image.name, message};
}

class Importer {
 public:
  Importer(const Root& root, const ContainerImage& image, std::string scratch)
      : root_(root), image_(image), scratch_(std::move(scratch)) {}

  // In OCI's form, whatever the image's own.
  Json configuration() const { return configuration_at(image_.location); }

  // Returns the configuration of what was really fetched, and the path of its files.
  std::pair<Json, std::string> unpack() const {
    const std::string layout = scratch_ + "/layout:image";
    const std::string tree = scratch_ + "/tree";
    progress("  fetching its layers");
    // umoci knows no zstd, and skopeo mislabels layers that it leaves uncompressed. Those in gzip pass
    // unchanged.
    skopeo({"copy", "--quiet", "--remove-signatures", "--dest-compress-format=gzip",
            "--dest-compress-level=1", cat("--src-tls-verify=", image_.plain_http ? "false" : "true"),
            image_.location, "oci:" + layout});
    progress("  unpacking them");
    run({"umoci", "raw", "unpack", "--image", layout, tree});
    return {configuration_at("oci:" + layout), tree};
  }

 private:
  Json configuration_at(const std::string& location) const {
    const std::string verify = cat("--tls-verify=", image_.plain_http ? "false" : "true");
    return Json::parse(skopeo({"inspect", "--config", verify, location}), image_.name);
  }

  std::string skopeo(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"skopeo", "--tmpdir", scratch_});
    return run(arguments);
  }

  std::string run(const std::vector<std::string>& argv) const {
    std::string last = argv[0] + " failed";
    const auto on_message = [&](std::string_view line) {
      if (!trim(line).empty()) last = message_of(line);
    };
    ProgramResult outcome = run_outside_program(root_, {argv, scratch_, false, on_message});
    if (!outcome.succeeded) throw failure(image_, last);
    return std::move(outcome.output);
  }

  const Root& root_;
  const ContainerImage& image_;
  std::string scratch_;
};

void check_platform(const Json& configuration, const std::string& name) {
  const std::string platform =
      cat(configuration["os"].string_or("linux"), '/', configuration["architecture"].string_or("amd64"));
  if (platform != "linux/amd64" && platform != "linux/386") {
    throw Error(Exit::unsupported, name, cat("this image is for ", platform, ", not linux/amd64"));
  }
}

// The same for one image by any transport. umoci checks each layer against its digest here.
std::string key_of(const Json& configuration) {
  return sha256(Json::object({{"layers", configuration["rootfs"]["diff_ids"].strings()},
                              {"command", from_image_settings(configuration["config"]).to_json()}})
                    .dump());
}

}  // namespace

Recipe container_recipe(const Root& root, const ContainerImage& image, const std::string& scratch) {
  const Json configuration = Importer(root, image, scratch).configuration();
  check_platform(configuration, image.name);
  const std::string key = key_of(configuration);
  return {.provenance = {image.name, key},
          .command = from_image_settings(configuration["config"]),
          .write_image = [=](const std::string& work, const std::string& disk) {
            const auto [fetched, tree] = Importer(root, image, work).unpack();
            if (key_of(fetched) != key) {
              throw Error(Exit::conflict, image.name, "it changed while it was being fetched", "try again");
            }
            make_ext4(tree, disk);
          }};
}

}  // namespace space
