#pragma once

#include "results/schema/result.hpp"

namespace ddpbench {

/// The settings with `data` as a reader should meet it: "no loader" for synthetic, and "JPEG files"
/// for generated. CSV and JSON keep the stored words.
Settings with_plain_data(Settings settings, bool reads_images);
Settings with_plain_data(Settings settings, const Result& run);

}  // namespace ddpbench
