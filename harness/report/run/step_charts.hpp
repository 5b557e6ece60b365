#pragma once

#include <cstddef>
#include <vector>

#include "report/document/document.hpp"
#include "results/io/result_set.hpp"

namespace ddpbench {

/// The rank by step heat map and the histogram of step times, from one pass over the steps. The
/// map has at most `most_cells` cells, each showing the slowest step in it, so that a single stall
/// stays visible however long the run.
std::vector<Block> step_charts(const StoredResult& stored, std::size_t most_cells);

}  // namespace ddpbench
