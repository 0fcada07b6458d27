#include "front/e2b/build_steps.h"

#include <algorithm>
#include <cstring>

#include "common/rollback.h"
#include "common/text.h"
#include "front/command_request.h"
#include "front/e2b/account.h"
#include "front/e2b/base_image.h"
#include "front/e2b/errors.h"
#include "front/e2b/guest_script.h"
#include "front/e2b/network.h"
#include "front/e2b/sandbox.h"
#include "front/task.h"

namespace space::api::e2b {
namespace {

constexpr std::chrono::seconds kLongestBuild = 2h;
constexpr const char* kUsualUser = "user";

std::vector<std::string> arguments_of(const Json& step) {
  std::vector<std::string> arguments;
  for (const Json& argument : step["args"].items()) arguments.push_back(c_string_in(argument, 120 * kKiB));
  if (arguments.empty()) step["args"].reject("is required");
  return arguments;
}

// The sandbox of a build, and what the steps so far have set.
class Workshop {
 public:
  Workshop(const Errand& errand, Build& build, const std::string& sandbox, bool is_image)
      : errand_(errand), build_(build), client_(managed_client(errand, sandbox)) {
    const CommandDefaults& inherited = client_.record().command;
    user_ = is_image || inherited.user.empty() ? kUsualUser : inherited.user;
    run(script({"prepare", is_image ? "image" : "template"}));
    workdir_ = is_image && !inherited.workdir.empty() ? account().home : inherited.workdir;
  }

  void take(const Json& step) {
    const std::string type = step["type"].string();
    std::vector<std::string> arguments = arguments_of(step);
    build_.log(cat(type, ' ', type == "ENV" || type == "ARG" ? arguments[0] : join(arguments, " "), '\n'));
    if (type == "ENV" || type == "ARG") return set_variables(arguments);
    arguments.resize(4);
    if (type == "RUN") return run_text(arguments[0], arguments[1]);
    if (type == "COPY") return copy(step["filesHash"].string(), arguments);
    if (type == "USER") {
      run(script({"user", arguments[0]}));
      user_ = arguments[0];
    } else {
      workdir_ = resolve(arguments[0]);
      run(script({"workdir", workdir_, user_}));
    }
  }

  void start(const Json& recipe) {
    for (const char* name : {"start", "ready"}) {
      if (const Json text = recipe[cat(name, "Cmd")]; !text.string_or("").empty())
        run(script({"remember", name, c_string_in(text)}));
    }
    run(in_context(start_command(errand_.server), account()));
  }

  void commit() const {
    const Plan& plan = build_.plan();
    const std::string name = cat(plan.name, ':', plan.id);
    Json arguments = Json::object({{"name", client_.record().id},
                                   {"template", name},
                                   {"running", true},
                                   {"user", user_},
                                   {"env", to_assignments(variables_)},
                                   {"origin", "a build through E2B's API"}});
    output_of_verb(errand_, "template-commit",
                   workdir_.empty() ? arguments : arguments.set("workdir", workdir_));
    output_of_verb(errand_, "template-tag", Json::object({{"source", name}, {"templates", plan.tags}}));
  }

 private:
  Command script(std::vector<std::string> arguments) const {
    return step_command(errand_.server, std::move(arguments));
  }
  Account account() const { return Account::find(client_, user_); }

  std::string resolve(const std::string& path) const {
    const bool is_relative = !path.starts_with('/') && !path.starts_with('~') && !workdir_.empty();
    return account().resolve(is_relative ? cat(workdir_, '/', path) : path);
  }

  Command in_context(Command command, const Account& who) const {
    command.environment = to_assignments(variables_);
    command.workdir = who.resolve(workdir_);
    command.user = who.name;
    return command;
  }

  void run(const Command& command, int input = -1) {
    run_command(errand_, client_, command, [&](std::string_view text) { build_.log(text); }, input);
    build_.log("\n");
  }

  void run_text(const std::string& text, const std::string& user) {
    try {
      run(in_context({.argv = {"/bin/bash", "-l", "-c", text}},
                     Account::find(client_, user.empty() ? user_ : user)));
    } catch (const Error& error) {
      const std::string kind = error.code() == Exit::failed
                                   ? ""
                                   : cat("command failed: ", rpc_failure(error)["code"].string(), ": ");
      throw Error(error.code(), {},
                  cat("failed to run command '", text.substr(0, kKiB), "': ", kind, error.what()));
    }
  }

  // As in a Dockerfile, a value may name variables, but runs no command.
  void set_variables(const std::vector<std::string>& pairs) {
    StringMap values;
    for (std::size_t index = 0; index + 1 < pairs.size(); index += 2) {
      const std::string& value = pairs[index + 1];
      std::string quoted;
      for (std::size_t at = 0; at < value.size(); ++at) {
        const std::string_view here = std::string_view(value).substr(at, 2);
        if (here == "\\$") {
          quoted += value[at++];
        } else if (here == "$(" || here == "$$" || here == "$[" ||
                   std::string_view("\"`\\").find(here[0]) != std::string_view::npos) {
          quoted += '\\';
        }
        quoted += value[at];
      }
      values[pairs[index]] =
          value.find('$') == std::string::npos
              ? value
              : run_command(
                    errand_, client_,
                    in_context({.argv = {"/bin/sh", "-c", cat("printf %s \"", quoted, '"')}}, account()));
    }
    values.merge(variables_);
    variables_ = std::move(values);
  }

  // SOURCE, TARGET, OWNER, MODE
  void copy(const std::string& hash, const std::vector<std::string>& arguments) {
    const std::string& target = arguments[1];
    const bool is_directory = target.ends_with('/') || target == "." || target.ends_with("/.");
    const Command command = script({"copy", arguments[0], resolve(target) + (is_directory ? "/" : ""),
                                    arguments[2].empty() ? user_ : arguments[2], arguments[3]});
    // The archive waits in the guest until it is whole, so that a part of it never passes for all.
    const auto [ours, theirs] = make_socket_pair();
    std::future<void> sent = std::async(std::launch::async, [&, socket = ours.get()] {
      const Rollback end([&] { shutdown(socket, SHUT_WR); });
      build_.depot()->fetch(hash, [&](std::string_view bytes) { write_all(socket, bytes); });
    });
    const Rollback unblock([socket = ours.get()] { shutdown(socket, SHUT_RDWR); });
    Command receive = script({"receive"});
    receive.takes_input = true;
    run(receive, theirs.get());
    sent.get();
    run(command);
  }

  const Errand& errand_;
  Build& build_;
  const ServedClient client_;
  std::string user_;
  std::string workdir_;  // empty for the home of whoever runs a command
  StringMap variables_;
};

void carry_out(const Errand& errand, Build& build, const Json& recipe, std::string& stage) {
  build.depot()->keep_for(kLongestBuild);
  const Json policy = Egress{open_egress(errand)}.policy_json();
  build.log(cat("FROM ", recipe[recipe.has("fromTemplate") ? "fromTemplate" : "fromImage"].string(), '\n'));
  const Json base = base_of(errand, recipe, policy, [&](std::string_view text) { build.log(text); });
  Json spec = build.plan().machine;
  spec.set("template", base["name"]).set("cold", base["live"]).set("policy", policy);
  const std::string sandbox = create_helper(errand, "build", spec.set("timer", kLongestBuild.count()));
  const Rollback remove([&] { remove_quietly(errand, sandbox); });

  Workshop workshop(errand, build, sandbox, recipe.has("fromImage"));
  for (int number = 1; const Json& step : recipe["steps"].items()) {
    stage = cat(number++);
    workshop.take(step);
  }
  stage = "finalize";
  workshop.start(recipe);
  workshop.commit();
}

}  // namespace

void check_recipe(const Json& recipe) {
  if (recipe.has("fromImageRegistry"))
    throw not_supported("a registry's credentials",
                        "have the host's operator import the image: space template import NAME IMAGE");
  refuse_other_members(recipe, {"fromImage", "fromTemplate", "steps", "force", "startCmd", "readyCmd"});
  if (recipe.has("fromImage") == recipe.has("fromTemplate"))
    recipe.reject("needs either fromImage or fromTemplate");
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::strchr("._-/:@", c) != nullptr;
  };
  if (const std::string image = c_string_in(recipe["fromImage"], kKiB);
      !std::ranges::all_of(image, is_plain) || image.starts_with('-'))
    recipe["fromImage"].reject("is not the name of an image");
  for (const Json& step : recipe["steps"].items()) {
    const std::string type = step["type"].string();
    const std::vector<std::string> arguments = arguments_of(step);
    if (type == "COPY") {
      if (arguments.size() < 2 || !step.has("filesHash"))
        step.reject("needs a source, a target and filesHash");
    } else if (type == "ENV" || type == "ARG") {
      if (arguments.size() % 2 != 0) step["args"].reject("expected names and values in turn");
    } else if (type != "RUN" && type != "WORKDIR" && type != "USER") {
      throw not_supported("the step " + type);
    }
  }
}

void run_build(const Errand& errand, Build& build, const Json& recipe) noexcept {
  std::string stage = "base";
  try {
    carry_out(errand, build, recipe, stage);
    build.end({});
  } catch (const std::exception& error) {
    build.end(Json::object({{"message", error.what()}, {"step", stage}}));
  }
}

}  // namespace space::api::e2b
