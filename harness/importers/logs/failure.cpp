#include "importers/logs/failure.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "importers/logs/scanner.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kLongestError = 300;
constexpr std::size_t kSearched = 1000;

constexpr std::array kStopSigns = {
    "KeyboardInterrupt",     "SignalException",      " CANCELLED AT ",
    " death signal",         "job killed: walltime", "TERM_RUNLIMIT",
    "by signal: Terminated", "(exitcode: -15)",      "(exitcode: -2)"};
/// Scripts print these after their last step.
constexpr std::array kFinishSigns = {"*** Best metric",       "Training time ",
                                     "Training completed",    "'train_runtime'",
                                     "`Trainer.fit` stopped", "[after training is done]"};
/// What follows these is an error that Python or a clean-up at exit only prints.
constexpr std::array kIgnoredSigns = {"Exception ignored", "--- Logging error ---",
                                      "Error in atexit", "in _run_finalizers"};
constexpr std::array kCrashSigns = {"RuntimeError: ",
                                    "OutOfMemoryError: ",
                                    "ChildFailedError",
                                    "Segmentation fault",
                                    "Bus error",
                                    "(core dumped)",
                                    "terminate called after throwing",
                                    "Watchdog caught collective operation timeout",
                                    "failed (exitcode: ",
                                    "Exited with exit code",
                                    "exited on signal",
                                    "exited with non-zero status",
                                    "oom-kill event",
                                    "oom_kill event",
                                    "Test NCCL failure",
                                    "Test CUDA failure"};

template <class Signs>
bool has_any(std::string_view text, const Signs& signs) {
  return std::any_of(signs.begin(), signs.end(),
                     [&](const char* sign) { return contains(text, sign); });
}

/// Where `package.SomeError: message` starts in a line of a traceback.
std::size_t find_exception(std::string_view text) {
  if (contains(text, "except ") || contains(text, "raise ")) return std::string_view::npos;
  std::size_t start = std::min(text.find("Error: "), text.find("Exception: "));
  if (start == std::string_view::npos && text.ends_with("Error")) start = text.size();
  if (start == std::string_view::npos) return std::string_view::npos;
  const auto in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '.' || c == '_'; };
  while (start > 0 && in_name(static_cast<unsigned char>(text[start - 1]))) --start;
  return start;
}

/// The shell's or srun's note that a process got SIGKILL.
bool was_killed(std::string_view text) {
  return text == "Killed" || text.ends_with(": Killed") ||
         (contains(text, ": line ") && contains(text, " Killed "));
}

bool is_wrong_answer(std::string_view text) {
  return contains(text, "Out of bounds values") && contains(text, "FAILED");
}

bool is_warning(std::string_view text) {
  return contains(lower(text.substr(0, text.find("Error"))), "warn");
}

Failure failure_of(Status status, std::string_view text) {
  return {status, std::string(text.substr(0, kLongestError))};
}

/// Follows Python's tracebacks from line to line.
class FailureReader {
 public:
  std::optional<Failure> read(std::string_view text) {
    if (has_any(text, kIgnoredSigns)) ignored_ = true;
    if (contains(text, "Traceback (most recent call last)")) {
      in_traceback_ = true;
      return std::nullopt;
    }
    if (is_warning(text)) return std::nullopt;
    const std::size_t exception = find_exception(text);
    const bool stopped = has_any(text, kStopSigns) && !contains(text, "except ");
    const bool ends_traceback = in_traceback_ && (exception != std::string_view::npos || stopped);
    if (ends_traceback) {
      in_traceback_ = false;
      if (std::exchange(ignored_, false)) return std::nullopt;
    }
    if (exception != std::string_view::npos) text.remove_prefix(exception);
    if (stopped) return failure_of(Status::interrupted, text);
    if (ends_traceback || has_any(text, kCrashSigns) || was_killed(text) || is_wrong_answer(text)) {
      return failure_of(Status::failed, text);
    }
    return std::nullopt;
  }

  bool inside_traceback() const { return in_traceback_ && !ignored_; }

 private:
  bool in_traceback_ = false;
  bool ignored_ = false;
};

}  // namespace

bool tells_of_ending(std::string_view text) {
  text = text.substr(0, kSearched);
  return contains(text, "Error") || contains(text, "Exception") || contains(text, "Traceback") ||
         was_killed(text) || is_wrong_answer(text) || has_any(text, kStopSigns) ||
         has_any(text, kCrashSigns) || has_any(text, kFinishSigns) || has_any(text, kIgnoredSigns);
}

std::optional<Failure> find_failure(LogLines lines) {
  FailureReader reader;
  std::optional<Failure> first;
  for (const LogLine& line : lines) {
    if (has_any(line.text, kFinishSigns)) return first;
    auto failure = reader.read(line.text.substr(0, kSearched));
    if (failure && contains(lower(failure->error), "out of memory")) return failure;
    if (!first) first = std::move(failure);
  }
  if (!first && reader.inside_traceback()) {
    return Failure{.error = "the log ends in a Python traceback"};
  }
  return first;
}

void record_ending(const std::optional<Failure>& failure, Result& result) {
  result.status = failure ? failure->status : Status::complete;
  if (failure) result.error = failure->error;
}

}  // namespace ddpbench
