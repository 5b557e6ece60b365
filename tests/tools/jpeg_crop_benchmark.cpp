// Times the `fast` decoder's whole work on an image, once with our JPEG scan decoder and once with
// libjpeg-turbo's own cropping. Ours is worth its code only while it gains 15%.
//
//   build/jpeg_crop_benchmark FOLDER...

#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>
#include <vector>

#include "engine/data/codecs/decode.hpp"
#include "engine/data/codecs/jpeg.hpp"
#include "engine/data/loader/timed.hpp"
#include "engine/data/transforms/augment.hpp"
#include "engine/data/transforms/fast_resize.hpp"

namespace ddpbench {
namespace {
namespace fs = std::filesystem;

constexpr int kSize = 224;
constexpr std::size_t kRounds = 15;

/// What a loader's worker does, with one of the two ways to decode a crop.
struct Pipeline {
  decltype(&decode_jpeg_crop) decode;
  double cpu_s = 0;
  Bytes file;
  Image image;
  Image resized;
  FastResizer resizer;
  std::vector<float> sample = std::vector<float>(Image::kChannels * kSize * kSize);

  void load(const fs::path& path, Random random) {
    read_image_file(path, file);
    const JpegHeader header = read_jpeg_header(file);
    const Augmentation augmentation = draw_augmentation(header.width, header.height, random);
    const Crop crop = decode(file, header, augmentation.crop, image);
    resized.reshape(kSize, kSize);
    resizer.resize(image, crop, kSize, resized.pixels.data());
    normalise(resized, augmentation.flip, /*channels_last=*/false, sample.data());
  }
};

std::vector<fs::path> jpeg_files(const fs::path& folder) {
  std::vector<fs::path> files;
  Bytes bytes;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (!entry.is_regular_file()) continue;
    read_image_file(entry.path(), bytes);
    if (is_jpeg(bytes)) files.push_back(entry.path());
  }
  if (files.empty()) throw std::runtime_error(folder.string() + ": holds no JPEG file");
  std::sort(files.begin(), files.end());
  return files;
}

/// The two take turns on every image, with the same crop, and swap who goes first.
void run_round(const std::vector<fs::path>& files, std::size_t round, Pipeline& ours,
               Pipeline& libjpeg) {
  for (std::size_t i = 0; i < files.size(); ++i) {
    std::array turns{&ours, &libjpeg};
    if ((round + i) % 2 == 1) std::swap(turns[0], turns[1]);
    for (Pipeline* pipeline : turns) {
      const auto load = [&] { pipeline->load(files[i], Random({round, i})); };
      timed(pipeline->cpu_s, load, CLOCK_THREAD_CPUTIME_ID);
    }
    if (ours.sample != libjpeg.sample) {
      throw std::runtime_error(files[i].string() + ": the two give different pixels");
    }
  }
}

void compare(const fs::path& folder) {
  const std::vector<fs::path> files = jpeg_files(folder);
  Pipeline ours{decode_jpeg_crop};
  Pipeline libjpeg{crop_with_libjpeg};
  run_round(files, kRounds, ours, libjpeg);  // Warm-up.
  double ours_s = 0;
  double libjpeg_s = 0;
  std::vector<double> speedups;
  for (std::size_t round = 0; round < kRounds; ++round) {
    ours.cpu_s = libjpeg.cpu_s = 0;
    run_round(files, round, ours, libjpeg);
    ours_s += ours.cpu_s;
    libjpeg_s += libjpeg.cpu_s;
    speedups.push_back(libjpeg.cpu_s / ours.cpu_s);
  }
  const auto loads = static_cast<double>(kRounds * files.size());
  const auto [least, most] = std::minmax_element(speedups.begin(), speedups.end());
  std::printf(
      "%s: %zu files. CPU time per image: ours %.3f ms, libjpeg-turbo %.3f ms. Ours is %.3f times "
      "as fast (%.3f to %.3f over %zu rounds).\n",
      folder.c_str(), files.size(), 1000 * ours_s / loads, 1000 * libjpeg_s / loads,
      libjpeg_s / ours_s, *least, *most, kRounds);
}

}  // namespace
}  // namespace ddpbench

int main(int argc, char** argv) {
  try {
    if (argc < 2) throw std::runtime_error("usage: jpeg_crop_benchmark FOLDER...");
    for (int i = 1; i < argc; ++i) ddpbench::compare(argv[i]);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
