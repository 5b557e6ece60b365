#pragma once

#include <string>
#include <string_view>

#include "results/schema/result.hpp"

// Defined for Result, SweepIndex, Inventory, HostInfo, RankCpus and RankResult.
namespace ddpbench {

template <class Stored>
std::string to_json_text(const Stored& value);

/// Throws InputError, starting with `origin`, for damaged text, a wrong type (naming the field) or
/// a newer format version. Unknown fields are ignored.
template <class Stored>
Stored from_json_text(std::string_view text, const std::string& origin);

}  // namespace ddpbench
