#include "data/sample_source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "data/decode.hpp"
#include "support/errors.hpp"

namespace ddpbench {
namespace {

double seconds_on(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
}

/// Adds the time that `work` takes on a clock to `seconds`.
void timed(double& seconds, const auto& work, clockid_t clock = CLOCK_MONOTONIC) {
  const double began = seconds_on(clock);
  work();
  seconds += seconds_on(clock) - began;
}

}  // namespace

SampleSource::SampleSource(std::shared_ptr<const ImageFolder> images, const LoaderOptions& options)
    : images_(std::move(images)),
      sampler_{images_->size(), static_cast<std::size_t>(options.rank),
               static_cast<std::size_t>(options.world_size), options.seed},
      image_size_(options.image_size) {
  if (images_->size() == 0 || options.rank < 0 || options.rank >= options.world_size) {
    throw std::invalid_argument("a loader needs images, and a rank below the world size");
  }
}

int SampleSource::load(std::uint64_t position, Workspace& workspace, float* out) {
  LoaderTimes& spent = workspace.spent = {.images = 1};
  const double cpu_began = seconds_on(CLOCK_THREAD_CPUTIME_ID);
  Random random({sampler_.seed, sampler_.world_size, sampler_.rank, position});
  std::size_t index = sampler_.at(position);
  if (!try_decode(index, workspace)) index = decode_replacement(random.bits(), workspace);
  const Image& image = workspace.image;
  const auto augmentation = draw_augmentation(image.width, image.height, random);
  timed(spent.augment_s, [&] { workspace.augmenter.apply(image, augmentation, image_size_, out); });
  spent.cpu_s = seconds_on(CLOCK_THREAD_CPUTIME_ID) - cpu_began;
  return images_->label(index);
}

std::vector<CorruptImage> SampleSource::corrupt() const {
  const std::lock_guard lock(mutex_);
  std::vector<CorruptImage> all;
  all.reserve(corrupt_.size());
  for (const auto& entry : corrupt_) all.push_back(entry.second);
  return all;
}

std::size_t SampleSource::decode_replacement(std::uint64_t key, Workspace& workspace) {
  const std::size_t tries = std::min(images_->size(), kMaxReplacementTries);
  for (std::size_t attempt = 0; attempt < tries; ++attempt) {
    const std::size_t index = shuffled(attempt, images_->size(), key);
    if (try_decode(index, workspace)) return index;
  }
  const auto example = corrupt().front();
  throw InputError(fmt::format("{}: no image can be decoded (tried {} of {}); {}: {}",
                               images_->root.string(), tries, images_->size(), example.path,
                               example.reason));
}

bool SampleSource::try_decode(std::size_t index, Workspace& workspace) {
  if (known_corrupt(index)) return false;
  const auto path = images_->path(index);
  try {
    LoaderTimes& spent = workspace.spent;
    const auto read = [&] { timed(spent.read_s, [&] { read_image_file(path, workspace.file); }); };
    timed(spent.read_cpu_s, read, CLOCK_THREAD_CPUTIME_ID);
    spent.bytes += static_cast<std::int64_t>(workspace.file.size());
    timed(spent.decode_s, [&] { decode_image(workspace.file, workspace.image); });
    return true;
  } catch (const BadImageError& error) {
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
