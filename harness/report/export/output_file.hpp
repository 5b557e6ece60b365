#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/io/result_set.hpp"

namespace ddpbench {

/// Writes to the file that --out names, or to stdout. Throws InputError rather than replace an
/// input, a config or a file of a result, or if writing fails.
void write_output(const std::optional<std::string>& file,
                  const std::vector<const StoredResult*>& inputs, const std::string& content);

}  // namespace ddpbench
