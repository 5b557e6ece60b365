#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/compare/cases.hpp"

// What a report must say because of the models that its cases train.
namespace ddpbench {

/// The comparable case with the highest rate for each workload, in the order of the cases. Rates of
/// different models are not ranked. `only_tuned`, if given, chooses one of the engines.
std::vector<const Case*> fastest_of_each_model(const Side& side,
                                               std::optional<bool> only_tuned = std::nullopt);

/// Whether `transformer_layers` or `transformer_width` is set.
bool is_resized(const Result& run);

/// Whether its rate counts the DataLoader's samples, although the model gets another number.
bool counts_as_loaded(const Result& run);

/// Why the rates may not be those of the reader's own training of these models.
std::vector<std::string> model_doubts(const std::vector<Side>& sides);

}  // namespace ddpbench
