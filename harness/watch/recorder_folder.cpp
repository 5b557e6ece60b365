#include "watch/recorder_folder.hpp"

#include <chrono>
#include <nlohmann/json.hpp>

#include "importers/watched/watch_folder.hpp"
#include "results/io/json.hpp"
#include "support/files.hpp"
#include "support/system.hpp"
#include "watch/python_files.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

/// Generous, because the hosts' clocks and a network file system's caches lag.
constexpr std::chrono::seconds kOwnerSilence(90);
constexpr double kOwnerSetUpMs = 90'000;
constexpr const char* kOptionsFile = "options.json";

std::string options_text(const RecorderOptions& options) {
  // Stopped ranks wait this long to be killed, so that no script goes on as if training had ended.
  const double linger_s = options.experiment ? 10 : 10 + kLastRankPatienceMs / 1000;
  nlohmann::json json = {{"program", fs::read_symlink("/proc/self/exe").string()},
                         {"profile", options.profile},
                         {"may_stop", options.may_stop},
                         {"linger_s", linger_s}};
  if (options.experiment) {
    json["experiment"] = nlohmann::json::parse(to_json_text(*options.experiment));
  }
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

RecorderFolder::RecorderFolder(const fs::path& result_folder)
    : path_(fs::absolute(result_folder / "recorder").lexically_normal()) {}

bool RecorderFolder::create(const RecorderOptions& options) const {
  fs::create_directories(path_.parent_path());
  if (!fs::create_directory(path_)) return false;
  fs::create_directory(path_.parent_path() / kRanksFolder);
  fs::create_directory(path_.parent_path() / kHostsFolder);
  write_python_files(path_);
  fs::rename(path_ / "ddpbench/recorder/sitecustomize.py", path_ / "sitecustomize.py");
  write_file_atomically(path_ / kOptionsFile, options_text(options));
  return true;
}

bool RecorderFolder::join_if_present() const {
  if (!fs::exists(path_)) return false;
  if (fs::file_time_type::clock::now() - fs::last_write_time(path_) > kOwnerSilence) return false;
  for (const double began_ms = host_ms(); !fs::exists(path_ / kOptionsFile); sleep_ms(50)) {
    if (host_ms() - began_ms > kOwnerSetUpMs) return false;
  }
  fs::create_directory(path_ / "joined");
  return true;
}

bool RecorderFolder::was_joined() const { return fs::exists(path_ / "joined"); }

void RecorderFolder::keep_alive() const {
  std::error_code ignored;
  fs::last_write_time(path_, fs::file_time_type::clock::now(), ignored);
}

bool RecorderFolder::claim_host() const {
  std::error_code taken;
  return fs::create_directory(path_ / ("host-" + host_name()), taken);
}

void RecorderFolder::ask_to_stop(std::int64_t last_step) const {
  write_file_atomically(path_ / "stop", std::to_string(last_step));
}

bool RecorderFolder::was_asked_to_stop() const { return fs::exists(path_ / "stop"); }

std::optional<std::string> RecorderFolder::about_to_save() const {
  if (!fs::exists(path_ / "save")) return std::nullopt;
  return read_file(path_ / "save", kMiB);
}

std::string RecorderFolder::why_no_steps(bool job_failed) const {
  const auto saw = [&](const std::string& event) { return fs::exists(path_ / ("saw-" + event)); };
  const std::string mark = " Add `import ddpbench` and call ddpbench.step() after each step.";
  // Advice on marks and PYTHONPATH would only distract from the job's own error.
  if (job_failed && saw("python") && !saw("backward")) {
    return "The job ended before its first step.";
  }
  if (!saw("python")) {
    return "No Python process loaded the recorder. It is loaded through PYTHONPATH, which `python "
           "-I`, -E and -S ignore, and which a script or container may replace. Other hosts and "
           "containers must also see the folder of --out.";
  }
  if (!saw("torch")) {
    return "Python ran, but never imported torch. Only PyTorch jobs can be watched.";
  }
  if (saw("backward")) {
    return "The job ran a backward pass, but no torch.optim optimizer stepped after it. If it "
           "updates its weights itself, its steps need a mark." +
           mark;
  }
  if (saw("optimizer")) {
    return "An optimizer stepped, but backward() was never called, so the steps need a mark." +
           mark;
  }
  return "The job imported torch, but never ran a backward pass. It may have ended before it began "
         "to train, or its ranks may run where the folder of --out cannot be seen. If it does not "
         "train at all, its steps need a mark." +
         mark;
}

void RecorderFolder::remove() const {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace ddpbench
