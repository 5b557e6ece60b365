#pragma once

#include <string>
#include <vector>

#include "report/compare/report.hpp"

namespace ddpbench {

/// The measured and imported results of all arguments, in their order. It points into the inputs.
struct PooledInputs {
  explicit PooledInputs(const std::vector<Input>& inputs) {
    for (const Input& input : inputs) {
      notes.insert(notes.end(), input.set.notes.begin(), input.set.notes.end());
      unreadable += input.set.unreadable;
      if (input.set.damage) damage = input.set.damage;
      for (const StoredResult& each : input.set.results) {
        stored.push_back(&each);
        if (each.result.source != Source::predicted) results.push_back(&each.result);
      }
    }
  }

  std::vector<const Result*> results;
  std::vector<const StoredResult*> stored;
  std::vector<std::string> notes;
  std::size_t unreadable = 0;
  std::optional<std::string> damage;
};

}  // namespace ddpbench
