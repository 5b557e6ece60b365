#pragma once

#include "results/schema/result.hpp"

namespace ddpbench {

/// For a run of a language model, derives the rate of tokens from that of sequences.
inline void fill_token_rate(Result& result) {
  const auto found = result.config.find("sequence_length");
  if (found == result.config.end() || !result.summary || !result.summary->samples_per_s) return;
  if (const auto* length = std::get_if<std::int64_t>(&found->second)) {
    result.summary->tokens_per_s = *result.summary->samples_per_s * static_cast<double>(*length);
  }
}

}  // namespace ddpbench
