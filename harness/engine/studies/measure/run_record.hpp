#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <string>

#include "ledger/tally.hpp"
#include "results/io/result_writer.hpp"

namespace ddpbench {

/// Rank 0's result while a case runs. The training, recording and stopping threads all use it.
class RunRecord {
 public:
  /// Claims the folder, and writes the result as `running`.
  RunRecord(const std::filesystem::path& folder, Result result);

  template <class Edit>
  void edit(Edit&& edit) {
    const std::lock_guard lock(mutex_);
    if (result_.status == Status::running) std::forward<Edit>(edit)(result_);
  }

  /// Appends to steps.csv and returns the number of steps so far.
  std::int64_t add(const StepLedger& step);

  /// Sets the final status and figures. Later calls do nothing.
  void finish(Status status, std::optional<std::string> error);

  Result result() const;
  void save() const;

 private:
  mutable std::mutex mutex_;
  ResultWriter writer_;
  Result result_;
  Tally tally_;
};

}  // namespace ddpbench
