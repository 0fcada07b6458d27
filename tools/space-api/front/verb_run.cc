#include "front/verb_run.h"

#include "api_wire/failure.h"
#include "common/text.h"
#include "os/poll_set.h"

namespace space::api {
namespace {

constexpr std::size_t kKeptOfStderr = 4 * kKiB;
constexpr std::size_t kLargestOutput = 64 * kMiB;

}  // namespace

void keep_end(std::string& text, std::string_view more, std::size_t size) {
  text += more;
  text.erase(0, text.size() - std::min(text.size(), size));
}

VerbRun::VerbRun(Errand errand, std::string_view verb, const Json& arguments, int upload)
    : errand_(std::move(errand)),
      lines_(errand_.server.root.open("verb", Json::object({{"verb", verb}, {"arguments", arguments}}),
                                      errand_.credentials, upload)) {
  is_repeated_ = receive({})["repeated"].boolean();
}

Json VerbRun::receive(const std::function<void()>& on_silence) {
  for (Deadline silence = on_silence ? Deadline(500ms) : Deadline::never();;) {
    if (auto line = lines_.next()) return unless_failure(*std::move(line));
    if (silence.passed()) {
      silence = Deadline::never();
      on_silence();
    }
    PollSet set;
    set.wake_by(silence);
    errand_.watch(set);
    set.add(lines_.fd(), POLLIN, [&] {
      if (!lines_.fill()) throw Unreachable(Error(Exit::failed, "the server", "its root side broke off"));
    });
    set.run();
  }
}

std::optional<Json> VerbRun::next(const std::function<void()>& on_silence) {
  if (exit_code_) return std::nullopt;
  Json line = receive(on_silence);
  keep_end(said_, unescape_bytes(line["err"].string_or("")), kKeptOfStderr);
  if (line.has("failure")) failure_ = line["failure"];
  if (line.has("exit")) exit_code_ = static_cast<int>(line["exit"].natural());
  return line;
}

void VerbRun::conclude() const {
  const std::vector<std::string_view> lines = split(trim(said_), '\n');
  if (exit_code_ != 0) {
    unless_failure(failure_);
    throw Error(exit_from(exit_code_.value_or(1)), {},
                lines.back().empty() ? "it failed without a word" : lines.back());
  }
  for (const std::string_view line : lines) {
    constexpr std::string_view kMark = ": warning: ";
    if (const std::size_t at = line.find(kMark); at != std::string::npos && errand_.call != nullptr)
      errand_.call->add_header("Space-Warning", printable(line.substr(at + kMark.size())));
  }
}

std::string VerbRun::finish(const std::function<void(std::string_view)>& log) {
  std::string out;
  while (const auto line = next()) {
    if (log && line->has("err") && failure_.is_null()) log(unescape_bytes((*line)["err"].string()));
    out += unescape_bytes((*line)["out"].string_or(""));
    if (out.size() > kLargestOutput)
      throw Error(Exit::conflict, "the answer", "would be too large", "narrow it down with a filter");
  }
  conclude();
  return out;
}

std::string output_of_verb(const Errand& errand, std::string_view verb, const Json& arguments) {
  return VerbRun(errand, verb, arguments).finish();
}

Json object_of_verb(const Errand& errand, std::string_view verb, const Json& arguments) {
  return Json::parse(output_of_verb(errand, verb, arguments), verb);
}

std::vector<Json> objects_of_verb(const Errand& errand, std::string_view verb, const Json& arguments) {
  const std::string out = output_of_verb(errand, verb, arguments);
  std::vector<Json> objects;
  for (const std::string_view line : split(out, '\n')) {
    if (!line.empty()) objects.push_back(Json::parse(line, verb));
  }
  return objects;
}

void stream_verb(Call& call, std::string_view verb, const Json& arguments, std::string_view type) {
  const auto write = [&](std::string_view bytes) {
    if (!call.has_begun()) call.begin(type);
    call.write(bytes);
  };
  const bool follows = arguments["follow"].boolean_or(false);
  VerbRun run(call, verb, arguments);
  while (const auto line = run.next([&] { follows ? write({}) : void(); })) {
    if (line->has("out")) write(unescape_bytes((*line)["out"].string()));
  }
  run.conclude();
  write({});
}

}  // namespace space::api
