// Lets the Python tests and benchmarks reach each stage of the loader.

#include <algorithm>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "engine/data/codecs/decode.hpp"
#include "engine/data/codecs/formats.hpp"
#include "engine/data/loader/decode_plan.hpp"
#include "engine/data/loader/loader_trial.hpp"
#include "engine/data/sources/data_set_kinds.hpp"
#include "engine/data/sources/image_file.hpp"
#include "engine/data/sources/kinds/generated.hpp"
#include "engine/data/sources/sampler.hpp"
#include "engine/data/transforms/augment.hpp"
#include "support/errors.hpp"
#include "support/system.hpp"

namespace ddpbench {
namespace {

constexpr const char* kUsage = R"(usage: data_tool COMMAND
  index FOLDER                                 prints a label and a path for each image
  sample FILE LEFT TOP WIDTH HEIGHT FLIP SIZE  writes 3 x SIZE x SIZE raw floats
  crops WIDTH HEIGHT COUNT                     prints left, top, width, height and flip
  plan FOLDER COUNT                            prints each sample's crop, flip, label and path
  batch FOLDER DECODER COUNT SIZE              writes those samples' raw floats, then their labels;
                                               the decoder gpu runs its arithmetic on the host
  rate FOLDER DECODER WORKERS BATCH_SIZE SECONDS   prints images/s
  rate-and-memory (the same)                   also prints the peak of resident memory, in MiB
  labels DATA RANK RANKS WORKERS COUNT         prints the labels of a rank's first samples
  formats                                      prints the image formats that this build reads
  generated                                    prints the folder of the generated images)";

void print_index(const std::string& folder) {
  const auto images = open_data_set(folder);
  for (std::size_t i = 0; i < images->size(); ++i) {
    std::cout << images->label(i) << ' ' << images->file(i).string() << '\n';
  }
}

template <class Value>
void write_raw(const Value* values, std::size_t count) {
  std::cout.write(reinterpret_cast<const char*>(values),
                  static_cast<std::streamsize>(count * sizeof(Value)));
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
  write_raw(sample.data(), sample.size());
}

void print_crops(int width, int height, std::uint64_t count) {
  for (std::uint64_t i = 0; i < count; ++i) {
    Random random({i});
    const auto [crop, flip] = draw_augmentation(width, height, random);
    std::cout << crop.left << ' ' << crop.top << ' ' << crop.width << ' ' << crop.height << ' '
              << flip << '\n';
  }
}

/// The samples of rank 0 of 1 with seed 0, if no file is corrupt.
void print_plan(const std::string& folder, std::uint64_t count) {
  const auto images = open_data_set(folder);
  Bytes bytes;
  Image image;
  for (std::uint64_t position = 0; position < count; ++position) {
    const std::size_t index = Sampler{images->size(), 0, 1, 0}.at(position);
    images->read(index, bytes);
    decode_image(bytes, image);
    Random random({0, 1, 0, position});
    const auto [crop, flip] = draw_augmentation(image.width, image.height, random);
    std::cout << crop.left << ' ' << crop.top << ' ' << crop.width << ' ' << crop.height << ' '
              << flip << ' ' << images->label(index) << ' ' << images->file(index).string() << '\n';
  }
}

void run_job(const SampleJob& job, int size, float* batch) {
  const std::ptrdiff_t plane = std::ptrdiff_t{size} * size;
  float* out = batch + 3 * plane * job.row;
  for (int y = 0; y < size; ++y) {
    for (int x = 0; x < size; ++x, ++out) {
      const SamplePixel pixel = sample_pixel(job, size, x, y);
      out[0] = pixel.red;
      out[plane] = pixel.green;
      out[2 * plane] = pixel.blue;
    }
  }
}

/// libjpeg stands in for nvJPEG.
void decode_window(const PlacedImage& placed, Bytes& area) {
  Image image;
  decode_jpeg(placed.file, image);
  const Crop& window = placed.window;
  for (int y = 0; y < window.height; ++y) {
    std::copy_n(image.row(window.top + y) + Image::kChannels * window.left,
                Image::kChannels * window.width, &area.at(placed.offset + y * placed.pitch));
  }
}

void load_as_gpu(const std::string& folder, LoaderOptions options, const BatchBuffer& out) {
  const int size = options.image_size;
  const std::size_t image_bytes = Image::kChannels * size * size;
  Bytes pixels(options.batch_size * image_bytes);
  std::vector<StagedImage> staged(options.batch_size);
  options.gpu_takes = within_gpu_limits;
  Loader(open_data_set(folder), options, {{nullptr, out.labels, pixels.data(), staged.data()}})
      .next();
  Bytes area(decode_area_bytes(1));
  for (const auto& group : plan_decoding(staged, area.size(), /*whole_images=*/false)) {
    for (const PlacedImage& placed : group) decode_window(placed, area);
    for (const PlacedImage& placed : group) {
      run_job(job_for(placed, staged[placed.row].augmentation, area.data(), size), size,
              out.images);
    }
  }
  for (int row = 0; row < options.batch_size; ++row) {
    if (staged[row].encoded) continue;
    const bool flip = staged[row].augmentation.flip;
    run_job(job_for_resized(&pixels[row * image_bytes], size, row, flip), size, out.images);
  }
}

void write_batch(const std::string& folder, const std::string& decoder, int count, int size) {
  const LoaderOptions options{count, size, 2, 0, 1, 0, decoder != "reference"};
  const SlotMemory memory(options, 1);
  const BatchBuffer& batch = memory.slots().front();
  if (decoder == "gpu") {
    load_as_gpu(folder, options, batch);
  } else {
    Loader(open_data_set(folder), options, memory.slots()).next();
  }
  write_raw(batch.images, Image::kChannels * count * size * size);
  write_raw(batch.labels, count);
}

void print_labels(const std::string& data, int rank, int ranks, int workers, int count) {
  const LoaderOptions options{1, 4, workers, rank, ranks, 0};
  const SlotMemory memory(options, workers);
  Loader loader(open_data_set(data), options, memory.slots());
  for (int i = 0; i < count; ++i) {
    const std::size_t slot = loader.next().value();
    std::cout << *memory.slots()[slot].labels << '\n';
    loader.release(slot);
  }
}

void print_rate(const std::string& folder, const std::string& decoder, int workers, int batch_size,
                double seconds) {
  constexpr std::size_t kSlots = 3;
  const LoaderOptions options{batch_size, 224, workers, 0, 1, 0, decoder == "fast"};
  const SlotMemory memory(options, kSlots);
  Loader loader(open_data_set(folder), options, memory.slots());
  for (std::size_t i = 0; i < kSlots; ++i) loader.release(loader.next().value());
  const double start = host_ms();
  double images = 0;
  do {
    loader.release(loader.next().value());
    images += batch_size;
  } while (host_ms() - start < 1000 * seconds);
  std::cout << 1000 * images / (host_ms() - start) << '\n';
}

void print_peak_mib() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  double kib = 0;
  status >> kib;
  std::cout << kib / 1024 << '\n';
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
  } else if (is("plan", 2)) {
    print_plan(words[1], number(2));
  } else if (is("batch", 4)) {
    write_batch(words[1], words[2], number(3), number(4));
  } else if (is("rate", 5) || is("rate-and-memory", 5)) {
    print_rate(words[1], words[2], number(3), number(4), std::stod(words[5]));
    if (words[0] != "rate") print_peak_mib();
  } else if (is("labels", 5)) {
    print_labels(words[1], number(2), number(3), number(4), number(5));
  } else if (is("formats", 0)) {
    for (const ImageFormat& format : image_formats()) {
      if (format.decode != nullptr) std::cout << format.name << '\n';
    }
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
