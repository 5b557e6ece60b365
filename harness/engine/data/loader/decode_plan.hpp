#pragma once

#include <span>
#include <vector>

#include "engine/data/loader/loader.hpp"
#include "engine/data/transforms/sample_pixel.hpp"

// Where in a fixed area of GPU memory a batch's files are decoded.
namespace ddpbench {

/// Huge and tiny images stay on the CPU.
bool within_gpu_limits(ByteView file, const JpegHeader& header);

/// The size of the area: enough for a batch of ImageNet's files, and for any one within the limits.
std::size_t decode_area_bytes(int batch_size);

struct PlacedImage {
  std::size_t row;  ///< In the batch.
  ByteView file;
  bool subsampled;
  Crop window;  ///< What to decode.
  std::size_t offset, pitch;
};

/// Splits the encoded images into groups that take turns in the area. A group would fit even if its
/// images were decoded whole, which also bounds what nvJPEG allocates for it.
std::vector<std::vector<PlacedImage>> plan_decoding(std::span<const StagedImage> batch,
                                                    std::size_t area_bytes, bool whole_images);

/// What remains to do once the image lies decoded in the area.
SampleJob job_for(const PlacedImage& placed, const Augmentation& augmentation,
                  const std::uint8_t* area, int size);
/// What remains to do for a crop that a worker has resized.
SampleJob job_for_resized(const std::uint8_t* pixels, int size, int row, bool flip);

}  // namespace ddpbench
