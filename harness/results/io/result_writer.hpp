#pragma once

#include <filesystem>
#include <fstream>
#include <span>
#include <string_view>

#include "results/schema/result.hpp"

namespace ddpbench {

inline constexpr const char* kResultFile = "result.json";
inline constexpr const char* kStepsFile = "steps.csv";
inline constexpr const char* kSweepFile = "sweep.json";

/// Creates results/KIND-TIME, with a number added if another job took that name.
std::filesystem::path create_default_folder(std::string_view kind);

/// Throws InputError if `folder` is a file, holds a sweep or a result other than a `running` one
/// left by a killed job, or cannot be written. Changes nothing.
void check_output_folder(const std::filesystem::path& folder);

/// An exclusive claim on a folder, which it creates. The claim ends with the process.
class FolderLock {
 public:
  /// Throws InputError when the folder cannot be made or another job holds it.
  explicit FolderLock(const std::filesystem::path& folder);
  ~FolderLock();
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;

 private:
  int descriptor_ = -1;
};

/// Writes one result folder.
class ResultWriter {
 public:
  /// Claims the folder; throws InputError as check_output_folder does. `with_host_wait` adds the
  /// column of steps.csv that only traces can fill.
  explicit ResultWriter(std::filesystem::path folder, bool with_host_wait = false);

  const std::filesystem::path& folder() const { return folder_; }
  void write(const Result& result) const;
  /// Appends to steps.csv and flushes, so that a killed run keeps its steps.
  void append(std::span<const StepRow> rows);

 private:
  std::filesystem::path folder_;
  FolderLock lock_;
  bool with_host_wait_;
  std::ofstream steps_;
};

}  // namespace ddpbench
