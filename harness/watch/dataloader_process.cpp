#include "watch/dataloader_process.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <system_error>
#include <utility>

#include "support/files.hpp"
#include "support/log.hpp"
#include "support/system.hpp"
#include "support/text.hpp"
#include "watch/job_command.hpp"
#include "watch/python_files.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

constexpr int kExitNoTorchvision = 3;
constexpr const char* kRateScript = "dataloader_rate.py";
/// A process that is stuck in a read cannot be killed, so the wait for its end is limited.
constexpr double kKillPatienceMs = 500;

/// A wheel's library is PREFIX/lib/python3.N/site-packages/torch/lib/libc10.so.
std::optional<std::string> python_beside_libtorch() {
  void* library = dlopen("libc10.so", RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return std::nullopt;
  std::array<char, PATH_MAX> folder{};
  const bool known = dlinfo(library, RTLD_DI_ORIGIN, folder.data()) == 0;
  dlclose(library);
  if (!known) return std::nullopt;
  return (fs::path(folder.data()) / "../../../../../bin/python3").lexically_normal().string();
}

std::deque<std::string> pythons_to_try() {
  if (const auto chosen = environment(kDataLoaderPythonVariable)) return {*chosen};
  std::deque<std::string> pythons = {"python3"};
  if (const auto beside = python_beside_libtorch()) pythons.push_back(*beside);
  return pythons;
}

/// The child is no rank of the job, needs no GPU, and has one thread, as under torchrun.
void detach_from_launch(std::vector<std::string>& variables) {
  static constexpr std::array kDropped = {
      "OMPI_",         "PMI_",         "PMIX_",        "MPI_LOCAL",        "SLURM_",
      "TORCHELASTIC_", "RANK=",        "WORLD_SIZE=",  "LOCAL_RANK=",      "LOCAL_WORLD_SIZE=",
      "GROUP_RANK=",   "MASTER_ADDR=", "MASTER_PORT=", "OMP_NUM_THREADS=", "CUDA_VISIBLE_DEVICES=",
      "TMPDIR="};
  std::erase_if(variables, [](const std::string& variable) {
    return std::ranges::any_of(kDropped,
                               [&](const char* start) { return variable.starts_with(start); });
  });
  variables.insert(variables.end(), {"OMP_NUM_THREADS=1", "CUDA_VISIBLE_DEVICES="});
}

std::string last_line_of(const fs::path& file) {
  std::ifstream lines(file);
  std::string last = "it printed no error";
  for (std::string line; std::getline(lines, line);) {
    if (!trim(line).empty()) last = line;
  }
  return last;
}

}  // namespace

DataLoaderProcess::DataLoaderProcess(DataLoaderJob job) : job_(std::move(job)) {
  try {
    pythons_ = pythons_to_try();
    write_scratch();
    start_next_python();
  } catch (const std::exception& error) {
    fail(error.what());
  }
}

DataLoaderProcess::~DataLoaderProcess() {
  stop();
  std::error_code ignored;
  fs::remove_all(scratch_, ignored);
}

void DataLoaderProcess::write_scratch() {
  std::string folder = fs::absolute(fs::temp_directory_path() / "ddpbench-XXXXXX").string();
  if (mkdtemp(folder.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), "cannot create " + folder);
  }
  scratch_ = folder;
  write_python_files(scratch_);
  // Python looks for modules in the script's folder, and must not find ours by their short names.
  fs::rename(scratch_ / "ddpbench" / kRateScript, scratch_ / kRateScript);
  write_file_atomically(scratch_ / "files", join(job_.files, std::string(1, '\0')));
}

void DataLoaderProcess::start_next_python() {
  while (!pythons_.empty()) {
    const bool started = start(pythons_.front());
    pythons_.pop_front();
    if (started) return;
  }
  if (last_error_) return fail(*last_error_);
  failure_ = environment(kDataLoaderPythonVariable)
                 ? fmt::format("{} names no Python with torchvision", kDataLoaderPythonVariable)
                 : "no Python with torchvision was found";
}

bool DataLoaderProcess::start(const std::string& python) {
  JobCommand command = with_python_path(
      {python, (scratch_ / kRateScript).string(), scratch_.string(), std::to_string(job_.workers),
       std::to_string(job_.batch_size), std::to_string(job_.image_size)},
      scratch_);
  detach_from_launch(command.environment);
  command.environment.push_back("TMPDIR=" + scratch_.string());
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot open a pipe");
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, ends[0], STDIN_FILENO);
  const fs::path output = scratch_ / "output";
  const fs::path errors = scratch_ / "errors";
  constexpr int kAnew = O_WRONLY | O_CREAT | O_TRUNC;
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, output.c_str(), kAnew, 0600);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, errors.c_str(), kAnew, 0600);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, python.c_str(), &files, &attributes, pointers_to(command.words).data(),
                   pointers_to(command.environment).data());
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&attributes);
  close(ends[0]);
  lifeline_ = ends[1];
  if (error == 0) {
    child_ = child;
  } else {
    stop();
  }
  return error == 0;
}

void DataLoaderProcess::poll() {
  if (failure_) return;
  try {
    read_counts();
    if (!has_exited()) return;
    const int exit_code = stop();
    if (exit_code != kExitNoTorchvision) last_error_ = last_line_of(scratch_ / "errors");
    // A Python that never began to load may just be broken, and the next one may work.
    if (is_loading()) pythons_.clear();
    start_next_python();
  } catch (const std::exception& error) {
    fail(error.what());
  }
}

void DataLoaderProcess::read_counts() {
  counts_.clear();
  std::ifstream lines(scratch_ / "output");
  for (std::string line; std::getline(lines, line) && !lines.eof();) {
    const auto words = split(line, ' ');
    if (words.size() != 3 || words[0] != "loaded") continue;
    const auto seconds = parse_number(words[1]);
    const auto images = parse_number(words[2]);
    if (seconds && images) counts_.push_back({*seconds, *images});
  }
}

// Python's time.monotonic() reads the same clock as host_ms().
std::optional<double> DataLoaderProcess::images_per_s(double from_ms, double seconds) const {
  const auto first = std::ranges::find_if(
      counts_, [&](const Count& count) { return 1000 * count.seconds >= from_ms; });
  if (first == counts_.end() || counts_.back().seconds - first->seconds < seconds) return {};
  return (counts_.back().images - first->images) / (counts_.back().seconds - first->seconds);
}

/// Leaves the child unreaped, so that its id still names its group when stop() kills that.
bool DataLoaderProcess::has_exited() const {
  siginfo_t info{};
  return waitid(P_PID, static_cast<id_t>(child_), &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         info.si_pid != 0;
}

/// Returns the child's exit code, or -1 if it has none.
int DataLoaderProcess::stop() {
  int status = -1;
  if (const pid_t child = std::exchange(child_, 0); child > 0) {
    kill(-child, SIGKILL);
    const double until_ms = host_ms() + kKillPatienceMs;
    while (waitpid(child, &status, WNOHANG) == 0 && host_ms() < until_ms) sleep_ms(10);
  }
  if (lifeline_ >= 0) close(std::exchange(lifeline_, -1));
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

void DataLoaderProcess::fail(const std::string& details) {
  log::info("could not measure PyTorch's DataLoader: " + details);
  failure_ = "the DataLoader failed to run";
}

}  // namespace ddpbench
