// Pixel values are checked against Pillow in tests/peers/test_loader_parity.py.

#include "engine/data/codecs/decode.hpp"

#include <gtest/gtest.h>
#include <png.h>

#include "engine/data/sources/image_file.hpp"
#include "engine/data/transforms/augment.hpp"
#include "tests/unit/data/pictures.hpp"
#include "tests/unit/scratch.hpp"

namespace ddpbench {
namespace {

Image decode(const std::string& file) {
  Image image;
  decode_image(Bytes(file.begin(), file.end()), image);
  return image;
}

std::string reason(const std::string& file) {
  return message_of<BadImageError>([&] { decode(file); });
}

std::string png_of(const Image& image) {
  png_image header{};
  header.version = PNG_IMAGE_VERSION;
  header.width = image.width;
  header.height = image.height;
  header.format = PNG_FORMAT_RGB;
  std::string file(2 * image.pixels.size(), '\0');
  png_alloc_size_t size = file.size();
  EXPECT_TRUE(png_image_write_to_memory(&header, file.data(), &size, 0, image.row(0), 0, nullptr));
  return file.substr(0, size);
}

std::vector<std::string> one_of_each_kind() {
  return {noise_jpeg(1), noise_jpeg(2, {.chroma = Chroma::k420, .progressive = true}),
          noise_jpeg(3, {.chroma = Chroma::kGrey}), png_of(decode(noise_jpeg(4)))};
}

TEST(Decode, ReadsPngWithoutLoss) {
  const Image image = decode(noise_jpeg(0));
  EXPECT_EQ(decode(png_of(image)).pixels, image.pixels);
}

TEST(Decode, RefusesAFileCutAnywhereInItsPixels) {
  for (const auto& file : one_of_each_kind()) {
    EXPECT_EQ(decode(file).width, 40);
    for (std::size_t size = 0; size + 24 < file.size(); size += 7) {
      EXPECT_THROW(decode(file.substr(0, size)), BadImageError) << size;
    }
  }
}

TEST(Decode, AcceptsStrayBytesBetweenAndAfterSegments) {
  const auto clean = noise_jpeg(0);
  auto padded = clean + "\r\n";
  padded.insert(padded.find("\xFF\xDB"), "abc");
  EXPECT_EQ(decode(padded).pixels, decode(clean).pixels);
}

TEST(Decode, DamageGivesAnImageOrAReasonAndPrintsNothing) {
  Random random({0});
  int decoded = 0;
  int refused = 0;
  testing::internal::CaptureStderr();
  for (const auto& file : one_of_each_kind()) {
    for (int trial = 0; trial < 200; ++trial) {
      auto damaged = file;
      damaged[random.below(static_cast<int>(file.size()))] = static_cast<char>(random.bits());
      ++(reason(damaged) == "nothing was thrown" ? decoded : refused);
    }
  }
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_GT(decoded, 0);
  EXPECT_GT(refused, 0);
}

TEST(Decode, RefusesOversizedImagesFromTheirHeaderOrLength) {
  auto file = noise_jpeg(0);
  file.replace(file.find("\xFF\xC0") + 5, 4, "\x27\x11\x27\x10");
  EXPECT_EQ(reason(file), "10000 x 10001 pixels, above the limit of 100 million");

  const Scratch scratch;
  const auto path = scratch.write("big.jpg", noise_jpeg(0));
  std::filesystem::resize_file(path, kMaxImageBytes + 1);
  Bytes bytes;
  EXPECT_EQ(message_of<BadImageError>([&] { read_image_file(path, bytes); }),
            "larger than the limit of 128 MiB");
}

TEST(Augment, CropsStayInsideImagesOfAnyShape) {
  Random random({0});
  Augmenter augmenter;
  std::vector<float> sample(std::size_t{3} * 5 * 5);
  for (const int width : {1, 2, 3, 50, 3000}) {
    for (const int height : {1, 2, 7, 300}) {
      Image image;
      image.reshape(width, height);
      image.pixels.assign(image.pixels.size(), 255);
      for (int trial = 0; trial < 20; ++trial) {
        const auto [crop, flip] = draw_augmentation(width, height, random);
        ASSERT_TRUE(crop.left >= 0 && crop.width > 0 && crop.left + crop.width <= width);
        ASSERT_TRUE(crop.top >= 0 && crop.height > 0 && crop.top + crop.height <= height);
        augmenter.apply(image, {crop, flip}, 5, sample.data());
        EXPECT_FLOAT_EQ(sample.back(), (1 - 0.406F) / 0.225F);
      }
    }
  }
}

TEST(Resize, AveragesWhatAPlainBilinearFilterWouldSkip) {
  Image stripes;
  stripes.reshape(64, 64);
  for (int y = 0; y < 64; y += 4) std::fill_n(stripes.row(y), stripes.row_bytes(), 200);
  Image scratch;
  Image small;
  resize(stripes, {0, 0, 64, 64}, 8, scratch, small);
  EXPECT_EQ(small.row(4)[0], 50);
}

}  // namespace
}  // namespace ddpbench
