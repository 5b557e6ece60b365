#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "importers/traces/rank_reading.hpp"
#include "ledger/ledger.hpp"

namespace ddpbench {

/// One reading per rank, by rank, from those of all files. Throws InputError where they cannot be
/// of one job.
std::vector<RankReading> join_rank_readings(std::vector<RankReading> readings);

/// Null unless every rank has kernel tables.
std::optional<Profile> profile_of(const std::vector<RankReading>& ranks);

/// Leaves every rank with the same steps. Returns whether their collectives can be paired in all of
/// them. Throws InputError if they have no step in common.
bool align_steps(std::vector<RankReading>& ranks, std::set<std::string>& warnings);

/// The ledger of the aligned step at `index`. Unpaired ranks are each taken alone.
StepLedger ledger_of_step(const std::vector<RankReading>& ranks, std::size_t index, bool paired);

}  // namespace ddpbench
