#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "report/document/document.hpp"
#include "results/schema/result.hpp"

namespace ddpbench {

/// What an imported log says beyond its summary; empty for another result.
Facts log_facts(const Result& result);

/// "all_reduce on 8 ranks reaches ...", at a gradient bucket's size if that was measured.
std::string describe_collectives(const CollectiveSweep& sweep);

/// GB/s with two decimals, as nccl-tests prints them, and without the unit.
std::string bandwidth_figure(const Figure& gb_per_s);

/// "512 KiB"
std::string message_size(std::int64_t bytes);

}  // namespace ddpbench
