#include "engine/data/sources/kinds/generated.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "engine/data/codecs/jpeg.hpp"
#include "engine/data/sources/descriptor.hpp"
#include "engine/data/sources/kinds/image_folder.hpp"
#include "engine/data/sources/sampler.hpp"
#include "engine/data/transforms/random.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

/// Change this name whenever the pictures change. Otherwise a machine with old files in its cache
/// would be compared with one that has new files.
constexpr const char* kFolderName = "generated-images-1";
constexpr std::size_t kFiles = 300;
constexpr std::size_t kClasses = 10;

struct Shape {
  int width, height;
};
constexpr std::array<Shape, 10> kShapes{{{500, 375},
                                         {500, 375},
                                         {500, 375},
                                         {500, 333},
                                         {500, 333},
                                         {375, 500},
                                         {333, 500},
                                         {500, 500},
                                         {400, 300},
                                         {640, 480}}};

JpegStyle style_of(std::size_t index) {
  const std::size_t percentile = shuffled(index, kFiles, 0) * 100 / kFiles;
  const Chroma chroma = percentile < 75   ? Chroma::k444
                        : percentile < 95 ? Chroma::k420
                        : percentile < 98 ? Chroma::k422
                                          : Chroma::kGrey;
  return {.quality = 96, .chroma = chroma, .progressive = percentile % 20 == 0};
}

/// Noise in ever finer layers, so that the spectrum falls with frequency as a photograph's does.
/// Integer arithmetic gives the same picture on every machine.
Image paint(Shape shape, int grain, Random& random) {
  Image image;
  image.reshape(shape.width, shape.height);
  if (shape.width <= 4) {
    for (auto& sample : image.pixels) sample = static_cast<std::uint8_t>(48 + random.below(160));
    return image;
  }
  const Image coarse = paint({shape.width / 2 + 1, shape.height / 2 + 1}, grain + 6, random);
  for (std::size_t y = 0; y < static_cast<std::size_t>(shape.height); ++y) {
    const std::uint8_t* upper = coarse.row(y / 2);
    const std::uint8_t* lower = coarse.row((y + 1) / 2);
    std::uint8_t* out = image.row(y);
    for (std::size_t x = 0; x < static_cast<std::size_t>(shape.width); ++x) {
      const std::size_t left = x / 2 * Image::kChannels;
      const std::size_t right = (x + 1) / 2 * Image::kChannels;
      std::uint64_t bits = random.bits();
      const auto noise = [&bits] { return static_cast<int>((bits >>= 8U) & 255U) - 128; };
      const int brightness = 4 * noise();
      for (std::size_t c = 0; c < Image::kChannels; ++c) {
        const int sum = upper[left + c] + upper[right + c] + lower[left + c] + lower[right + c];
        const int value = (sum + 2) / 4 + (brightness + noise()) * grain / 512;
        *out++ = static_cast<std::uint8_t>(std::clamp(value, 0, 255));
      }
    }
  }
  return image;
}

std::string make_jpeg(std::size_t index) {
  Random random({index});
  const Shape shape = kShapes.at(random.below(kShapes.size()));
  const int grain = 1 + random.below(10);
  return encode_jpeg(paint(shape, grain, random), style_of(index));
}

fs::path file_path(const fs::path& folder, std::size_t index) {
  return folder / fmt::format("class{}/{:03}.jpg", index % kClasses, index);
}

std::vector<std::size_t> missing_files(const fs::path& folder) {
  std::vector<std::size_t> missing;
  for (std::size_t index = 0; index < kFiles; ++index) {
    std::error_code ignored;
    if (!fs::exists(file_path(folder, index), ignored)) missing.push_back(index);
  }
  return missing;
}

/// Each file is written atomically and always has the same content. So a later caller can finish
/// the work of one that was killed, and a file system without locks only causes repeated work.
void write_missing_files(const fs::path& folder) {
  fs::create_directories(folder);
  const Descriptor lock(open((folder / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  while (flock(lock.get(), LOCK_EX) != 0 && errno == EINTR) {
  }
  for (const auto index : missing_files(folder)) {
    const auto path = file_path(folder, index);
    fs::create_directories(path.parent_path());
    write_file_atomically(path, make_jpeg(index));
  }
}

}  // namespace

fs::path generated_image_folder() {
  auto folder = cache_folder() / kFolderName;
  try {
    if (!missing_files(folder).empty()) write_missing_files(folder);
  } catch (const std::runtime_error& error) {
    throw InputError(
        fmt::format("cannot generate images in {} ({}); set DDPBENCH_CACHE to a writable folder",
                    folder.string(), error.what()));
  }
  return folder;
}

DataSetKind generated_images_kind() {
  return {.accepts = [](const std::string& data) { return data == "generated"; },
          .list =
              [](const std::string&, const std::function<void()>& progress) {
                return list_image_folder(generated_image_folder(), progress);
              },
          .open = open_image_folder};
}

}  // namespace ddpbench
