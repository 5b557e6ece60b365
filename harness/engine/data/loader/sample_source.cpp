#include "engine/data/loader/sample_source.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/data/codecs/decode.hpp"
#include "engine/data/loader/timed.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace ddpbench {
namespace {

// Workers and slots swap their file buffers. Without this limit, every buffer would in time grow to
// the size of the largest file.
constexpr std::size_t kMostKeptFileBytes = kMiB;

}  // namespace

SampleSource::SampleSource(std::shared_ptr<const DataSet> images, const LoaderOptions& options)
    : images_(std::move(images)),
      sampler_{images_->size(), static_cast<std::size_t>(options.rank),
               static_cast<std::size_t>(options.world_size), options.seed},
      options_(options) {
  if (images_->size() == 0 || options.rank < 0 || options.rank >= options.world_size) {
    throw std::invalid_argument("a loader needs images, and a rank below the world size");
  }
  if (const ShardLayout* layout = images_->shard_layout())
    shard_sampler_.emplace(*layout, sampler_);
}

void SampleSource::load(std::uint64_t position, Workspace& workspace, const BatchBuffer& batch,
                        std::size_t row) {
  LoaderTimes& spent = workspace.spent = {.images = 1};
  const double cpu_began = seconds_on(CLOCK_THREAD_CPUTIME_ID);
  const Random random({sampler_.seed, sampler_.world_size, sampler_.rank, position});
  std::size_t index = shard_sampler_ ? shard_sampler_->at(position) : sampler_.at(position);
  if (!try_decode(index, random, workspace)) index = decode_replacement(random, workspace);
  batch.labels[row] = images_->label(index);
  const std::size_t offset = row * Image::kChannels * options_.image_size * options_.image_size;
  timed(spent.augment_s, [&] {
    if (batch.images != nullptr) return write_floats(workspace, batch.images + offset);
    batch.staged[row].position = position;
    stage(workspace, batch.staged[row], batch.pixels + offset);
  });
  spent.cpu_s = seconds_on(CLOCK_THREAD_CPUTIME_ID) - cpu_began;
}

void SampleSource::decode(Random random, Workspace& workspace) const {
  Augmentation& augmentation = workspace.augmentation;
  workspace.left_to_gpu.reset();
  if (!options_.fast || !is_jpeg(workspace.file)) {
    decode_image(workspace.file, workspace.image);
    augmentation = draw_augmentation(workspace.image.width, workspace.image.height, random);
    workspace.decoded_crop = augmentation.crop;
    return;
  }
  const JpegHeader header = read_jpeg_header(workspace.file);
  augmentation = draw_augmentation(header.width, header.height, random);
  if (header.ordinary && workspace.may_use_gpu && options_.gpu_takes &&
      options_.gpu_takes(workspace.file, header)) {
    workspace.left_to_gpu = header;
    return;
  }
  workspace.decoded_crop =
      decode_jpeg_crop(workspace.file, header, augmentation.crop, workspace.image);
}

void SampleSource::write_floats(Workspace& workspace, float* out) const {
  const int size = options_.image_size;
  if (!options_.fast) {
    return workspace.augmenter.apply(workspace.image, workspace.augmentation, size, out);
  }
  Image& resized = workspace.resized;
  resized.reshape(size, size);
  workspace.resizer.resize(workspace.image, workspace.decoded_crop, size, resized.pixels.data());
  normalise(resized, workspace.augmentation.flip, options_.channels_last, out);
}

void SampleSource::stage(Workspace& workspace, StagedImage& staged, std::uint8_t* pixels) const {
  staged.augmentation = workspace.augmentation;
  staged.encoded = workspace.left_to_gpu.has_value();
  if (staged.file.capacity() > kMostKeptFileBytes) staged.file = Bytes();
  if (staged.encoded) {
    staged.header = *workspace.left_to_gpu;
    staged.file.swap(workspace.file);
  } else {
    workspace.resizer.resize(workspace.image, workspace.decoded_crop, options_.image_size, pixels);
  }
}

std::vector<CorruptImage> SampleSource::corrupt() const {
  const std::lock_guard lock(mutex_);
  std::vector<CorruptImage> all;
  all.reserve(corrupt_.size());
  for (const auto& entry : corrupt_) all.push_back(entry.second);
  return all;
}

std::size_t SampleSource::decode_replacement(Random random, Workspace& workspace) {
  const std::uint64_t key = random.bits();
  const std::size_t tries = std::min(images_->size(), kMaxReplacementTries);
  for (std::size_t attempt = 0; attempt < tries; ++attempt) {
    const std::size_t index = shuffled(attempt, images_->size(), key);
    if (try_decode(index, random, workspace)) return index;
  }
  const auto example = corrupt().front();
  throw InputError(fmt::format("{}: no image can be decoded (tried {} of {}); {}: {}",
                               images_->info().root.string(), tries, images_->size(), example.path,
                               example.reason));
}

bool SampleSource::try_decode(std::size_t index, const Random& random, Workspace& workspace) {
  if (known_corrupt(index)) return false;
  try {
    LoaderTimes& spent = workspace.spent;
    const auto read = [&] { timed(spent.read_s, [&] { images_->read(index, workspace.file); }); };
    timed(spent.read_cpu_s, read, CLOCK_THREAD_CPUTIME_ID);
    spent.bytes += static_cast<std::int64_t>(workspace.file.size());
    timed(spent.decode_s, [&] { decode(random, workspace); });
    return true;
  } catch (const BadImageError& error) {
    const auto path = images_->info().root / images_->name(index);
    const std::lock_guard lock(mutex_);
    corrupt_.insert({index, {path.string(), error.what()}});
    return false;
  }
}

bool SampleSource::known_corrupt(std::size_t index) const {
  const std::lock_guard lock(mutex_);
  return corrupt_.contains(index);
}

}  // namespace ddpbench
