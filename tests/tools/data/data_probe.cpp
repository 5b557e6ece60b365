// Lets the Python tests and benchmarks reach each stage of the loader.

#include <iostream>
#include <string>
#include <vector>

#include "data/augment.hpp"
#include "data/decode.hpp"
#include "data/generated.hpp"
#include "data/loader.hpp"
#include "support/errors.hpp"
#include "support/system.hpp"

namespace ddpbench {
namespace {

constexpr const char* kUsage = R"(usage: data_probe COMMAND
  index FOLDER                                 prints a label and a path for each image
  sample FILE LEFT TOP WIDTH HEIGHT FLIP SIZE  writes 3 x SIZE x SIZE raw floats
  crops WIDTH HEIGHT COUNT                     prints left, top, width, height and flip
  rate FOLDER WORKERS BATCH_SIZE SECONDS       prints images/s
  generated                                    prints the folder of the generated images)";

void print_index(const std::string& folder) {
  const auto images = index_image_folder(folder);
  for (std::size_t i = 0; i < images.size(); ++i) {
    std::cout << images.label(i) << ' ' << images.path(i).string() << '\n';
  }
}

void write_sample(const std::string& file, const Augmentation& augmentation, int size) {
  Bytes bytes;
  Image image;
  read_image_file(file, bytes);
  decode_image(bytes, image);
  const Crop& crop = augmentation.crop;
  if (crop.left + crop.width > image.width || crop.top + crop.height > image.height) {
    throw InputError("the crop lies outside the image");
  }
  std::vector<float> sample(Image::kChannels * size * size);
  Augmenter().apply(image, augmentation, size, sample.data());
  std::cout.write(reinterpret_cast<const char*>(sample.data()),
                  static_cast<std::streamsize>(sample.size() * sizeof(float)));
}

void print_crops(int width, int height, std::uint64_t count) {
  for (std::uint64_t i = 0; i < count; ++i) {
    Random random({i});
    const auto [crop, flip] = draw_augmentation(width, height, random);
    std::cout << crop.left << ' ' << crop.top << ' ' << crop.width << ' ' << crop.height << ' '
              << flip << '\n';
  }
}

void print_rate(const std::string& folder, int workers, int batch_size, double seconds) {
  constexpr std::size_t kSlots = 3;
  constexpr int kSize = 224;
  const std::size_t batch_floats = Image::kChannels * kSize * kSize * batch_size;
  std::vector<float> pixels(kSlots * batch_floats);
  std::vector<std::int64_t> labels(kSlots * batch_size);
  std::vector<BatchBuffer> slots;
  for (std::size_t i = 0; i < kSlots; ++i) {
    slots.push_back({&pixels[i * batch_floats], &labels[i * batch_size]});
  }
  Loader loader(std::make_shared<ImageFolder>(index_image_folder(folder)),
                {batch_size, kSize, workers, 0, 1, 0}, slots);
  for (std::size_t i = 0; i < kSlots; ++i) loader.release(loader.next().value());
  const double start = host_ms();
  double images = 0;
  do {
    loader.release(loader.next().value());
    images += batch_size;
  } while (host_ms() - start < 1000 * seconds);
  std::cout << 1000 * images / (host_ms() - start) << '\n';
}

void run(const std::vector<std::string>& words) {
  const auto is = [&](const char* command, std::size_t arguments) {
    return words.size() == arguments + 1 && words[0] == command;
  };
  const auto number = [&](std::size_t i) { return std::stoi(words[i]); };
  if (is("index", 1)) {
    print_index(words[1]);
  } else if (is("sample", 7)) {
    const Crop crop{number(2), number(3), number(4), number(5)};
    write_sample(words[1], {crop, number(6) != 0}, number(7));
  } else if (is("crops", 3)) {
    print_crops(number(1), number(2), number(3));
  } else if (is("rate", 4)) {
    print_rate(words[1], number(2), number(3), std::stod(words[4]));
  } else if (is("generated", 0)) {
    std::cout << generated_image_folder().string() << '\n';
  } else {
    throw InputError(kUsage);
  }
}

}  // namespace
}  // namespace ddpbench

int main(int argc, char** argv) {
  try {
    ddpbench::run({argv + 1, argv + argc});
    return ddpbench::kExitDone;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return ddpbench::kExitFailed;
  }
}
