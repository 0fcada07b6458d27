#include "space-build/builder.h"

#include <unistd.h>

#include "common/file.h"
#include "common/random.h"
#include "common/report.h"
#include "common/text.h"
#include "driver/setup.h"
#include "driver/verbs.h"
#include "gateway_state/advice.h"
#include "image_tools/outside_program.h"
#include "os/poll_set.h"
#include "space-build/conversation.h"
#include "template/ext4_layout.h"

namespace space {
namespace {

// Passes the builder's stderr on as text. It holds back a line's start, so as not to split a character.
class Log {
 public:
  void take(std::string_view bytes) {
    for (const char c : bytes) {
      if (c != '\n' && c != '\r') line_ += c;
      if (c == '\n' || c == '\r' || line_.size() == 64 * kKiB) flush();
    }
  }
  void flush() {
    if (line_.starts_with(kErrorMark)) line_.clear();
    if (!line_.empty()) write_all(STDERR_FILENO, printable(std::exchange(line_, {}), Newlines::keep) + '\n');
  }

 private:
  std::string line_;
};

// Until both pipes have ended.
void listen(Fd output, Conversation& conversation, Fd messages) {
  Log log;
  std::string buffer(kMiB, '\0');
  const auto pump = [&](Fd& pipe, auto& reader) {
    const std::size_t length = read_some(pipe.get(), buffer);
    length == 0 ? pipe.reset() : reader.take({buffer.data(), length});
  };
  while (output || messages) {
    PollSet ready;
    if (messages) ready.add(messages.get(), POLLIN, [&] { pump(messages, log); });
    if (output) ready.add(output.get(), POLLIN, [&] { pump(output, conversation); });
    ready.run();
  }
  log.flush();
}

// To the build, a refusal looks like any fault of the network.
std::string remedy_from(const Root& root, const std::string& audit_log) {
  const std::vector<std::string> advice = Advice(Destinations::of_file(audit_log)).lines(root);
  return advice.empty() ? "see its output above" : join(advice, "; ");
}

class Builder {
 public:
  Builder(const Root& root, const Volume& volume, const Build& build)
      : root_(root), volume_(volume), build_(build) {}

  Template run() {
    const std::string key = write_input();
    const Staging result = volume_.stage();
    const std::string image = result.path() + "/disk.img";
    Conversation conversation(
        {.find = [&](const std::string& name) { return find_base(name); },
         .send = [&](const Template& base) { send(base); },
         .answer = [&](const std::string& line) { write_all(answers_.write.get(), line + '\n', 5min); }},
        image, *build_.sandbox.disk_bytes);

    const std::string& origin = build_.project.origin();
    if (converse(conversation) != 0) throw Error(Exit::failed, origin, "the builder failed", "see above");
    if (!conversation.complete())
      throw Error(Exit::failed, origin, "the build failed", remedy_from(root_, scratch("audit")));
    if (!is_whole_ext4(image)) throw Error(Exit::failed, "the builder", "it sent no ext4 image");
    return publish_template(root_, volume_, result, build_.name, conversation.command(), std::nullopt,
                            {origin, key, conversation.bases()});
  }

 private:
  std::string scratch(std::string_view name) const { return cat(scratch_.path(), '/', name); }

  std::string write_input() const {
    Spec spec = build_.sandbox;
    spec.name = sandbox_;
    spec.template_name = kBuilderTemplate;
    replace_file(scratch("spec"), spec.to_json().dump(), Durability::crash);
    make_directories(scratch("input"));
    for (const char* program : {"build", "runc"}) {
      replace_file(scratch(cat("input/", program)), read_file(helper_path(cat("builder/", program))),
                   Durability::crash, 0700);
    }
    return build_.project.pack(scratch("input"));
  }

  // Returns the exit code of `space run`.
  int converse(Conversation& conversation) {
    // The tags of one name share their layers.
    const std::string cache = "build-" + build_.name.substr(0, build_.name.find(':'));
    Spawn request = driver::verb(
        root_, {"run", "-i", "--spec", scratch("spec"), "--audit", scratch("audit"), "--cache",
                cache + ":/cache", "--copy-in", scratch("input") + ":/build", "--", "/build/build"});
    if (build_.refresh) request.argv.emplace_back("--no-cache");
    Pipe output = make_pipe();
    Pipe messages = make_pipe();
    request.fds = {{STDIN_FILENO, answers_.read.get()},
                   {STDOUT_FILENO, output.write.get()},
                   {STDERR_FILENO, messages.write.get()}};
    const ProcessId child = spawn(request);
    for (Fd* theirs : {&answers_.read, &output.write, &messages.write}) theirs->reset();
    set_nonblocking(answers_.write.get());
    listen(std::move(output.read), conversation, std::move(messages.read));
    return wait_for_child(child.pid);
  }

  std::optional<Template> find_base(const std::string& name) const {
    if (name == cat(kDefaultTemplate, ":latest")) return driver::ensure_template(root_, volume_, name);
    return find_template(root_, volume_, name);
  }

  void send(const Template& base) const {
    const std::string image = volume_.object_path(base.object) + "/disk.img";
    if (space::run(driver::verb(root_, {"cp", image, sandbox_ + ":/build/base.img"})) != 0)
      throw Error(Exit::failed, base.name, "cannot copy the template into the builder");
  }

  const Root& root_;
  const Volume& volume_;
  const Build& build_;
  const std::string sandbox_ = "build-" + random_id();
  const Staging scratch_ = stage_work(volume_);
  Pipe answers_ = make_pipe();
};

}  // namespace

Template run_builder(const Root& root, const Volume& volume, const Build& build) {
  driver::ensure_template(root, volume, kBuilderTemplate);
  return Builder(root, volume, build).run();
}

}  // namespace space
