#include "engine/studies/measure/run_record.hpp"

#include "analysis/findings/findings.hpp"
#include "analysis/findings/headroom.hpp"
#include "ledger/token_rate.hpp"

namespace ddpbench {

RunRecord::RunRecord(const std::filesystem::path& folder, Result result)
    : writer_(folder), result_(std::move(result)) {
  save();
}

std::int64_t RunRecord::add(const StepLedger& step) {
  const std::lock_guard lock(mutex_);
  if (result_.status == Status::running) writer_.append(tally_.add(step));
  return tally_.steps();
}

void RunRecord::finish(Status status, std::optional<std::string> error) {
  edit([&](Result& result) {
    result.status = status;
    result.error = std::move(error);
    if (tally_.steps() == 0) return;
    tally_.fill(result);
    fill_token_rate(result);
    add_headroom(result);
    result.findings = find_causes(result);
  });
}

Result RunRecord::result() const {
  const std::lock_guard lock(mutex_);
  Result result = result_;
  if (result.summary && result.summary->steps == 0) {
    // Until the steps are added up, these hold zeros that nobody measured.
    result.summary.reset();
    result.allreduce.reset();
  }
  return result;
}

void RunRecord::save() const {
  static std::mutex one_writer;
  const std::lock_guard lock(one_writer);
  writer_.write(result());
}

}  // namespace ddpbench
