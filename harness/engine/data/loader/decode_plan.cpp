#include "engine/data/loader/decode_plan.hpp"

#include <algorithm>

#include "support/files.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kMostFileBytes = 16 * kMiB;
// libjpeg does not interpolate the colour of narrower images, and nvJPEG does.
constexpr int kLeastWidth = 5;
constexpr int kLongestSide = 8192;
constexpr std::size_t kLeastAreaBytes = 48 * kMiB;
constexpr std::size_t kMostAreaBytes = 192 * kMiB;
constexpr std::size_t kAreaBytesPerImage = 768 * 1024;
constexpr std::size_t kRowAlignment = 16;

std::size_t pitch_of(int width) {
  return (Image::kChannels * width + kRowAlignment - 1) / kRowAlignment * kRowAlignment;
}

/// The larger of the decoded size and the file size, because nvJPEG also keeps a group's files.
std::size_t whole_bytes(ByteView file, const JpegHeader& header) {
  return std::max(file.size(), pitch_of(header.width) * header.height);
}

}  // namespace

bool within_gpu_limits(ByteView file, const JpegHeader& header) {
  return file.size() <= kMostFileBytes && header.width >= kLeastWidth &&
         std::max(header.width, header.height) <= kLongestSide &&
         whole_bytes(file, header) <= kLeastAreaBytes;
}

std::size_t decode_area_bytes(int batch_size) {
  return std::clamp(kAreaBytesPerImage * batch_size, kLeastAreaBytes, kMostAreaBytes);
}

std::vector<std::vector<PlacedImage>> plan_decoding(std::span<const StagedImage> batch,
                                                    std::size_t area_bytes, bool whole_images) {
  std::vector<std::vector<PlacedImage>> groups;
  std::size_t budgeted = 0;
  std::size_t offset = 0;
  for (std::size_t row = 0; row < batch.size(); ++row) {
    const StagedImage& image = batch[row];
    if (!image.encoded) continue;
    const std::size_t bytes = whole_bytes(image.file, image.header);
    if (groups.empty() || budgeted + bytes > area_bytes) {
      groups.emplace_back();
      budgeted = offset = 0;
    }
    const Crop window = whole_images ? Crop{0, 0, image.header.width, image.header.height}
                                     : window_around(image.header, image.augmentation.crop);
    groups.back().push_back(
        {row, image.file, image.header.subsampled, window, offset, pitch_of(window.width)});
    budgeted += bytes;
    offset += pitch_of(window.width) * window.height;
  }
  return groups;
}

SampleJob job_for(const PlacedImage& placed, const Augmentation& augmentation,
                  const std::uint8_t* area, int size) {
  const Crop& crop = augmentation.crop;
  const std::uint8_t* corner = area + placed.offset +
                               placed.pitch * (crop.top - placed.window.top) +
                               Image::kChannels * (crop.left - placed.window.left);
  return sample_job(corner, static_cast<int>(placed.pitch), crop.width, crop.height, size,
                    static_cast<int>(placed.row), augmentation.flip);
}

SampleJob job_for_resized(const std::uint8_t* pixels, int size, int row, bool flip) {
  return sample_job(pixels, static_cast<int>(Image::kChannels) * size, size, size, size, row, flip);
}

}  // namespace ddpbench
