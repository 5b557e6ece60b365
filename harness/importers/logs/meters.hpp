#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "importers/logs/scanner.hpp"
#include "importers/logs/training_format.hpp"

// What several tools' step lines have in common.
namespace ddpbench {

/// `values` must not be empty.
double lower_median(std::vector<double> values);

/// Reads up to the end of "Epoch: [3][ 50/5005]" or "Epoch: [3/100]  [ 50/5005]".
bool read_epoch_header(Scanner& scan, StepLine& line);

/// The usual distance between an epoch's lines, in steps; 0 for a single line.
std::int64_t print_interval(std::span<const StepLine> epoch);

/// The roundest whole number from `low` to `high`, if there is one.
std::optional<std::int64_t> roundest(double low, double high);

/// Sets the global batch to the product of the printed times and rates.
void infer_batch_from_rates(std::span<const StepLine> run, RunFacts& facts);

/// Tallies lines that print one step's times and their running means over the epoch.
void tally_running_means(std::span<StepLine> epoch, const RunFacts& facts);

/// Sets `count` to the positive number after `marker`, if the line has one.
void read_count(std::string_view line, std::string_view marker, std::optional<std::int64_t>& count);

/// Sets config key `key` to the word after `marker`, if the line has one.
void read_setting(std::string_view line, std::string_view marker, const char* key, RunFacts& facts);

}  // namespace ddpbench
