#include "results/io/result_writer.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "results/io/json.hpp"
#include "results/io/stored_file.hpp"
#include "support/csv.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/log.hpp"
#include "support/system.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

[[noreturn]] void refuse(const fs::path& folder, std::string_view why) {
  throw InputError(fmt::format("{}: {}; choose another folder with --out", folder.string(), why));
}

/// Moves the files of a killed run that measured something into a subfolder.
void keep_killed_run(const fs::path& folder) {
  std::ifstream steps(folder / kStepsFile);
  std::string line;
  if (!fs::exists(folder / kResultFile) || !std::getline(steps, line) || !std::getline(steps, line))
    return;
  std::error_code error;
  fs::path aside;
  for (int number = 1; !error; ++number) {
    aside = folder / fmt::format("killed-{}", number);
    if (fs::create_directory(aside, error)) break;
  }
  for (const fs::path name : {kResultFile, kStepsFile}) {
    if (!error) fs::rename(folder / name, aside / name, error);
  }
  if (error) refuse(folder, error.message());
  log::warn(fmt::format("moved the run that was killed there to {}", aside.string()));
}

}  // namespace

fs::path create_default_folder(std::string_view kind) {
  const std::string stem = fmt::format("results/{}-{}", kind, utc_now("%Y%m%d-%H%M%S"));
  for (int attempt = 1;; ++attempt) {
    fs::path folder = attempt == 1 ? stem : fmt::format("{}-{}", stem, attempt);
    std::error_code error;
    fs::create_directory(folder.parent_path(), error);
    if (!error && fs::create_directory(folder, error)) return folder;
    if (error) refuse(folder, error.message());
  }
}

void check_output_folder(const fs::path& folder) {
  std::error_code error;
  fs::path existing = fs::absolute(folder, error);
  while (!fs::exists(existing, error) && existing.has_relative_path()) {
    existing = existing.parent_path();
  }
  if (!fs::is_directory(existing, error)) refuse(folder, existing.string() + " is not a folder");
  if (access(existing.c_str(), W_OK) != 0) refuse(folder, std::strerror(errno));
  if (fs::exists(folder / kSweepFile, error)) refuse(folder, "already holds a sweep");
  const fs::path file = folder / kResultFile;
  if (!fs::exists(file, error)) return;
  bool abandoned = false;
  try {
    abandoned = read_stored<Result>(file).status == Status::running;
  } catch (const InputError&) {
    refuse(folder, "already holds a result.json that cannot be read");
  }
  if (!abandoned) refuse(folder, "already holds a result");
}

FolderLock::FolderLock(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) refuse(folder, error.message());
  descriptor_ = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor_ < 0) refuse(folder, std::strerror(errno));
  // Other errors mean a file system without locks, where the folder is used unclaimed.
  if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(descriptor_);
    refuse(folder, "another ddpbench is writing there");
  }
}

FolderLock::~FolderLock() { close(descriptor_); }

ResultWriter::ResultWriter(fs::path folder, bool with_host_wait)
    : folder_(std::move(folder)), lock_(folder_), with_host_wait_(with_host_wait) {
  check_output_folder(folder_);
  keep_killed_run(folder_);
  steps_.open(folder_ / kStepsFile, std::ios::binary | std::ios::trunc);
  std::vector<std::string> header = {"step", "rank", "step_ms"};
  header.insert(header.end(), kPartNames.begin(), kPartNames.end());
  if (with_host_wait_) header.emplace_back("host_wait");
  steps_ << csv_row(header) << std::flush;
  if (steps_) return;
  const std::string why = std::strerror(errno);
  std::error_code ignored;
  if (steps_.is_open()) fs::remove(folder_ / kStepsFile, ignored);
  refuse(folder_, why);
}

void ResultWriter::write(const Result& result) const {
  write_file_atomically(folder_ / kResultFile, to_json_text(result));
}

void ResultWriter::append(std::span<const StepRow> rows) {
  std::string text;
  for (const StepRow& row : rows) {
    std::vector<std::string> cells = {std::to_string(row.step), std::to_string(row.rank),
                                      fmt::format("{:.4f}", row.step_ms)};
    const auto add = [&](Figure ms) { cells.push_back(ms ? fmt::format("{:.4f}", *ms) : ""); };
    for (const Figure& ms : row.ledger.ms) add(ms);
    if (with_host_wait_) add(row.host_wait_ms);
    text += csv_row(cells);
  }
  if (!(steps_ << text << std::flush)) {
    throw std::runtime_error(
        fmt::format("cannot write {}: {}", (folder_ / kStepsFile).string(), std::strerror(errno)));
  }
}

}  // namespace ddpbench
