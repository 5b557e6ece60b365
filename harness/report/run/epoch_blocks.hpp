#pragma once

#include <string>
#include <vector>

#include "report/document/document.hpp"
#include "results/schema/epochs.hpp"

namespace ddpbench {

/// One line of progress.
std::string describe_epoch(const EpochRow& row, int epochs);

/// The last accuracy and the time to the target, if there are any.
std::string describe_accuracy(const EpochReport& report);

std::vector<Block> epoch_blocks(const EpochReport& report);
std::vector<Block> job_phase_blocks(const EpochReport& report);

}  // namespace ddpbench
