// Having the root side run a served verb for a call.
#pragma once

#include "front/errand.h"

namespace space::api {

// Adds to a program's output, of which only the last `size` bytes are wanted.
void keep_end(std::string& text, std::string_view more, std::size_t size);

class VerbRun {
 public:
  // Returns once it has begun.
  VerbRun(Errand errand, std::string_view verb, const Json& arguments, int upload = -1);

  // Whether an earlier request with the same id has done the work.
  bool is_repeated() const { return is_repeated_; }
  // A line as space-api/verbs.h has them; nothing after the last. Throws HttpCut if the client has gone.
  // `on_silence` is called if no line has come after a moment.
  std::optional<Json> next(const std::function<void()>& on_silence = {});
  // Takes all lines, and concludes. `log` gets its stderr up to its first error. Returns its stdout.
  std::string finish(const std::function<void(std::string_view)>& log = {});
  // Afterwards: throws the verb's error, or adds its warnings to an answer that has not begun.
  void conclude() const;

 private:
  Json receive(const std::function<void()>& on_silence);

  Errand errand_;
  JsonLines lines_;
  std::string said_;  // the end of its stderr
  Json failure_;
  std::optional<int> exit_code_;
  bool is_repeated_ = false;
};

std::string output_of_verb(const Errand& errand, std::string_view verb, const Json& arguments);
Json object_of_verb(const Errand& errand, std::string_view verb, const Json& arguments);
// For a verb that prints a JSON object on each line.
std::vector<Json> objects_of_verb(const Errand& errand, std::string_view verb, const Json& arguments);
// Its stdout is the answer.
void stream_verb(Call& call, std::string_view verb, const Json& arguments, std::string_view type);

}  // namespace space::api
