#pragma once

#include <memory>
#include <string>

#include "workloads/own_data.hpp"

// The data of a language model. A batch has a row of tokens for each sequence, and as its labels
// the token after each of those, in one flat row.
namespace ddpbench {

std::int64_t sequence_length(const Config& config);

/// One random batch, already on the device.
std::unique_ptr<Feed> make_random_token_feed(const Config& config, std::int64_t vocabulary,
                                             int rank, const Device& device);

/// A file of little-endian 16-bit tokens, or a folder that has one as train.bin. Each sequence is
/// read from a random place in it. Throws InputError.
std::shared_ptr<const OwnData> open_token_file(const std::string& data, std::int64_t vocabulary);

}  // namespace ddpbench
