#include "workloads/cifar10/files.hpp"

#include <fmt/core.h>

#include <cstring>

#include "engine/data/transforms/random.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

constexpr int kLabels = 10;
constexpr int kTrainingFiles = 5;
constexpr std::size_t kRecordBytes = 1 + CifarImages::kImageBytes;
constexpr std::size_t kLargestFile = 256 * kMiB;

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

void append(const fs::path& file, CifarImages& images) {
  const std::string bytes = read_file(file, kLargestFile);
  if (bytes.empty() || bytes.size() % kRecordBytes != 0) {
    throw InputError(
        fmt::format("{}: {} bytes are no whole number of CIFAR-10 records of {}; is "
                    "the file cut short, or from CIFAR-100?",
                    file.string(), bytes.size(), kRecordBytes));
  }
  for (std::size_t at = 0; at < bytes.size(); at += kRecordBytes) {
    const auto* record = reinterpret_cast<const std::uint8_t*>(&bytes[at]);
    if (record[0] >= kLabels) {
      throw InputError(fmt::format("{}: record {} has the label {}, and CIFAR-10's are 0 to 9",
                                   file.string(), at / kRecordBytes + 1, record[0]));
    }
    images.labels.push_back(record[0]);
    images.pixels.insert(images.pixels.end(), record + 1, record + kRecordBytes);
  }
}

CifarImages noise(std::int64_t count, Random& random) {
  const auto size = static_cast<std::size_t>(count);
  CifarImages images{Bytes(size * CifarImages::kImageBytes), Bytes(size)};
  for (std::size_t at = 0; at < images.pixels.size(); at += sizeof(std::uint64_t)) {
    const std::uint64_t bits = random.bits();
    std::memcpy(&images.pixels[at], &bits, sizeof bits);
  }
  for (auto& label : images.labels) label = static_cast<std::uint8_t>(random.below(kLabels));
  return images;
}

}  // namespace

CifarSet read_cifar(const fs::path& folder) {
  const fs::path unpacked = folder / "cifar-10-batches-bin";
  const fs::path root = is_there(unpacked) ? unpacked : folder;
  if (!is_there(root / "data_batch_1.bin")) {
    const bool pickled = is_there(root / "data_batch_1") || is_there(root / "cifar-10-batches-py");
    throw InputError(fmt::format("{}: {}; cifar10 reads what cifar-10-binary.tar.gz unpacks to",
                                 root.string(),
                                 pickled ? "holds the Python version" : "has no data_batch_1.bin"));
  }
  CifarSet set;
  for (int number = 1; number <= kTrainingFiles; ++number) {
    const fs::path file = root / fmt::format("data_batch_{}.bin", number);
    if (is_there(file)) append(file, set.train);
  }
  append(root / "test_batch.bin", set.test);
  return set;
}

CifarSet cifar_noise(std::int64_t train_images, std::int64_t test_images) {
  Random random({0});
  return {noise(train_images, random), noise(test_images, random), true};
}

}  // namespace ddpbench
