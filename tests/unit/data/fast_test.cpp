// The fast decoder's stages against the reference's, which tests/peers checks against Pillow.

#include <gtest/gtest.h>

#include "engine/data/loader/decode_plan.hpp"
#include "engine/data/transforms/fast_resize.hpp"
#include "support/files.hpp"
#include "tests/unit/data/pictures.hpp"

namespace ddpbench {
namespace {

constexpr std::array<JpegStyle, 8> kStyles{{{.chroma = Chroma::kGrey, .progressive = true},
                                            {.chroma = Chroma::k444},
                                            {.chroma = Chroma::k422},
                                            {.chroma = Chroma::k420},
                                            {.chroma = Chroma::kGrey},
                                            {.chroma = Chroma::k444, .progressive = true},
                                            {.chroma = Chroma::k422, .progressive = true},
                                            {.chroma = Chroma::k420, .progressive = true}}};

Image noise_image(int width, int height, Random& random) {
  Image image;
  image.reshape(width, height);
  for (auto& sample : image.pixels) sample = static_cast<std::uint8_t>(random.bits());
  return image;
}

Crop any_crop(int width, int height, Random& random) {
  const int left = random.below(width);
  const int top = random.below(height);
  return {left, top, 1 + random.below(width - left), 1 + random.below(height - top)};
}

Bytes pixels_in(const Image& image, const Crop& crop) {
  Bytes pixels;
  for (int y = crop.top; y < crop.top + crop.height; ++y) {
    const std::uint8_t* first = image.row(y) + Image::kChannels * crop.left;
    pixels.insert(pixels.end(), first, first + Image::kChannels * crop.width);
  }
  return pixels;
}

Bytes bytes_of(const std::string& text) { return {text.begin(), text.end()}; }

bool refused(const auto& decode) {
  return message_of<BadImageError>(decode) != "nothing was thrown";
}

TEST(CropDecoding, GivesThePixelsOfDecodingEverything) {
  Random random({1});
  for (int trial = 0; trial < 2100; ++trial) {
    const Image source = noise_image(1 + random.below(90), 1 + random.below(90), random);
    JpegStyle style = kStyles.at(trial % kStyles.size());
    style.quality = 1 + random.below(100);
    const Bytes file = bytes_of(encode_jpeg(source, style));
    Image whole;
    Image part;
    decode_jpeg(file, whole);
    const Crop crop = any_crop(whole.width, whole.height, random);
    const Crop within = decode_jpeg_crop(file, read_jpeg_header(file), crop, part);
    ASSERT_EQ(pixels_in(part, within), pixels_in(whole, crop)) << trial;
    EXPECT_LE(part.height, crop.height + 25);
    EXPECT_LE(part.width, crop.width + 25);
  }
}

TEST(CropDecoding, RefusesTheSameDamagedFilesWhereverTheCropLies) {
  Random random({2});
  int refusals = 0;
  constexpr int kTrials = 4200;
  for (int trial = 0; trial < kTrials; ++trial) {
    Bytes file = bytes_of(noise_jpeg(trial, kStyles.at(trial % kStyles.size())));
    const int place = 2 + random.below(static_cast<int>(file.size()) - 2);
    if (trial % 3 == 0) {
      file.resize(place);
    } else {
      file[place] = trial % 3 == 1 ? 0xFF : static_cast<std::uint8_t>(random.bits());
    }
    Image image;
    const bool expected = refused([&] { decode_jpeg(file, image); });
    refusals += expected ? 1 : 0;
    bool left_to_gpu = false;
    const auto decode_corner = [&] {
      const JpegHeader header = read_jpeg_header(file);
      left_to_gpu = header.ordinary;
      decode_jpeg_crop(file, header, {0, 0, 1, 1}, image);
    };
    EXPECT_EQ(refused(decode_corner), expected) << trial;
    EXPECT_FALSE(expected && left_to_gpu) << trial;
  }
  EXPECT_GT(refusals, kTrials / 4);
  EXPECT_LT(refusals, 3 * kTrials / 4);
}

TEST(CropDecoding, GivesThePixelsOfDecodingEverythingForDamagedFilesToo) {
  Random random({5});
  int compared = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    Bytes file = bytes_of(noise_jpeg(trial, kStyles.at(trial % kStyles.size())));
    file[2 + random.below(static_cast<int>(file.size()) - 2)] ^= 1U << random.below(8);
    Image whole;
    Image part;
    if (refused([&] { decode_jpeg(file, whole); })) continue;
    const Crop crop = any_crop(whole.width, whole.height, random);
    const JpegHeader header = read_jpeg_header(file);
    ++compared;
    const Crop within = decode_jpeg_crop(file, header, crop, part);
    ASSERT_EQ(pixels_in(part, within), pixels_in(whole, crop)) << trial;
  }
  EXPECT_GT(compared, 500);
}

TEST(CropDecoding, GivesThePixelsOfDecodingEverythingWhenScansAreMissing) {
  Random random({6});
  const std::string whole_file = encode_jpeg(noise_image(90, 90, random), {.progressive = true});
  const std::string start_of_scan = "\xFF\xDA";
  const std::size_t second_scan =
      whole_file.find(start_of_scan, whole_file.find(start_of_scan) + 2);
  const Bytes file = bytes_of(whole_file.substr(0, second_scan) + "\xFF\xD9");
  Image whole;
  Image part;
  decode_jpeg(file, whole);
  const Crop crop{32, 32, 16, 16};
  const Crop within = decode_jpeg_crop(file, read_jpeg_header(file), crop, part);
  EXPECT_EQ(pixels_in(part, within), pixels_in(whole, crop));
}

TEST(CropDecoding, OffersTheGpuOnlyFilesWithOneScan) {
  for (const JpegStyle& style : kStyles) {
    EXPECT_EQ(read_jpeg_header(bytes_of(noise_jpeg(0, style) + "\r\n")).ordinary,
              !style.progressive);
  }
}

TEST(FastResize, AndTheKernelsArithmeticStayWithinOneLevelOfTheReference) {
  Random random({3});
  FastResizer resizer;
  for (int trial = 0; trial < 300; ++trial) {
    const int longest = trial % 10 == 0 ? 700 : 100;
    Image image = noise_image(1 + random.below(longest), 1 + random.below(longest), random);
    if (trial % 4 == 0) image.pixels.assign(image.pixels.size(), trial % 8 == 0 ? 255 : 0);
    const Crop crop = any_crop(image.width, image.height, random);
    const int size = 1 + random.below(48);
    Image scratch;
    Image expected;
    resize(image, crop, size, scratch, expected);
    Bytes fast(expected.pixels.size());
    resizer.resize(image, crop, size, fast.data());
    const SampleJob job =
        sample_job(image.row(crop.top) + Image::kChannels * crop.left,
                   static_cast<int>(image.row_bytes()), crop.width, crop.height, size, 0, false);
    const int tolerance = trial % 4 == 0 ? 0 : 1;
    for (std::size_t i = 0; i < fast.size(); ++i) {
      ASSERT_NEAR(fast[i], expected.pixels[i], tolerance) << trial;
    }
    for (int place = 0; place < size * size; ++place) {
      const float blue = sample_pixel(job, size, place % size, place / size).blue;
      ASSERT_NEAR(255 * (blue * 0.225 + 0.406), expected.pixels[3 * place + 2], tolerance + 0.001);
    }
  }
}

TEST(FastResize, KeepsAPlainImageAtEveryLevelAndReduction) {
  constexpr int kSize = 3;
  FastResizer resizer;
  Image image;
  for (int side = 1; side <= 34 * kSize; ++side) {
    image.reshape(side, side);
    for (int level = 0; level < 256; ++level) {
      std::ranges::fill(image.pixels, level);
      Bytes resized(Image::kChannels * kSize * kSize);
      resizer.resize(image, {0, 0, side, side}, kSize, resized.data());
      ASSERT_EQ(resized, Bytes(resized.size(), level)) << side;
    }
  }
}

TEST(DecodePlan, KeepsEveryGroupInsideTheAreaWithoutOverlap) {
  Random random({4});
  std::vector<StagedImage> batch(200);
  std::size_t encoded = 0;
  for (StagedImage& image : batch) {
    image.header = {1 + random.below(6000), 1 + random.below(6000), random.below(2) == 1};
    image.augmentation = draw_augmentation(image.header.width, image.header.height, random);
    image.encoded = within_gpu_limits({}, image.header);
    encoded += image.encoded ? 1 : 0;
  }
  EXPECT_GT(encoded, 100);
  EXPECT_LT(encoded, batch.size());
  for (const bool whole : {false, true}) {
    std::size_t placed = 0;
    for (const auto& group : plan_decoding(batch, decode_area_bytes(1), whole)) {
      std::size_t end = 0;
      for (const PlacedImage& image : group) {
        EXPECT_GE(image.offset, end);
        EXPECT_GE(image.pitch, Image::kChannels * image.window.width);
        end = image.offset + image.pitch * image.window.height;
      }
      EXPECT_LE(end, decode_area_bytes(1));
      placed += group.size();
    }
    EXPECT_EQ(placed, encoded);
  }
  EXPECT_EQ(decode_area_bytes(1 << 20), 192 * kMiB);
}

}  // namespace
}  // namespace ddpbench
