#include <fmt/core.h>

#include "report/run/epoch_blocks.hpp"
#include "report/sections/section.hpp"

namespace ddpbench {
namespace {

bool has_epochs(const Result& result) { return result.epochs != nullptr; }

std::string title_of_phases(Status status, const EpochReport& report) {
  if (status == Status::complete || report.rows.empty()) return "Phases of the whole job";
  return fmt::format("Phases up to the end of epoch {}", report.rows.back().epoch);
}

Blocks epochs_body(const Result& result) { return epoch_blocks(*result.epochs); }

Blocks job_phases_body(const Result& result) {
  return titled(title_of_phases(result.status, *result.epochs), job_phase_blocks(*result.epochs));
}

}  // namespace

const ResultSection kEpochsSection = {
    .title = "Epochs", .applies = has_epochs, .blocks = epochs_body};

const ResultSection kJobPhasesSection = {.applies = has_epochs, .blocks = job_phases_body};

}  // namespace ddpbench
