#include "engine/data/loader/loader_trial.hpp"

#include <algorithm>
#include <chrono>
#include <future>

#include "engine/data/codecs/image.hpp"
#include "support/system.hpp"

namespace ddpbench {
namespace {

constexpr std::int64_t kLeastImagesPerWorker = 4;
constexpr std::size_t kSlotsPerWorker = 4;
constexpr std::chrono::milliseconds kPoll{10};

/// Takes a loader's batches on another thread.
class Drain {
 public:
  Drain(Loader& loader, const TrialSink& sink)
      : loader_(loader), done_(std::async(std::launch::async, [&loader, &sink] {
          while (const auto slot = loader.next()) {
            if (sink.finish) sink.finish(loader, *slot);
            loader.release(*slot);
          }
        })) {}
  ~Drain() { loader_.stop(); }
  Drain(const Drain&) = delete;
  Drain& operator=(const Drain&) = delete;

  /// Waits until the loader has finished this many images. Rethrows its error.
  void await_images(std::int64_t count) {
    do {
      if (done_.wait_for(kPoll) == std::future_status::ready) done_.get();
    } while (loader_.times().images < count);
  }

 private:
  Loader& loader_;
  std::future<void> done_;
};

}  // namespace

SlotMemory::SlotMemory(const LoaderOptions& options, std::size_t count) {
  const auto batch = static_cast<std::size_t>(options.batch_size);
  const std::size_t floats = batch * Image::kChannels * options.image_size * options.image_size;
  images_.resize(count * floats);
  labels_.resize(count * batch);
  for (std::size_t i = 0; i < count; ++i) {
    slots_.push_back({&images_[i * floats], &labels_[i * batch]});
  }
}

LoaderTrial steady_trial(std::shared_ptr<const DataSet> images, const LoaderOptions& options,
                         const TrialSink& sink, double seconds,
                         const std::function<void()>& before_stopping) {
  Loader loader(std::move(images), options, sink.slots);
  Drain drain(loader, sink);
  // With a GPU sink, the workers slow to the GPU's rate only when all slots are full, and from then
  // on they finish a batch at a time. So wait for, and measure, several whole batches.
  const std::size_t batches = sink.finish ? 2 * sink.slots.size() : 0;
  const std::int64_t least = std::max(kLeastImagesPerWorker * options.workers,
                                      static_cast<std::int64_t>(batches) * options.batch_size);
  drain.await_images(least);
  const LoaderTimes before = loader.times();
  const double began_ms = host_ms();
  sleep_ms(1000 * seconds);
  drain.await_images(before.images + least);
  LoaderTrial trial{loader.times() - before, (host_ms() - began_ms) / 1000, loader.corrupt()};
  before_stopping();
  return trial;
}

LoaderTrial first_read_trial(std::shared_ptr<const DataSet> images, LoaderOptions options,
                             double seconds) {
  // With one image to a slot, each release starts exactly one more image.
  options.batch_size = 1;
  const SlotMemory memory(options, std::min(images->size(), kSlotsPerWorker * options.workers));
  return first_read_trial(std::move(images), options, {memory.slots()}, seconds);
}

LoaderTrial first_read_trial(std::shared_ptr<const DataSet> images, LoaderOptions options,
                             const TrialSink& sink, double seconds) {
  std::size_t started = sink.slots.size();
  options.batch_size =
      static_cast<int>(std::min<std::size_t>(options.batch_size, images->size() / started));
  const std::size_t batches = images->size() / std::max(1, options.batch_size);
  const double began_ms = host_ms();
  Loader loader(std::move(images), options, sink.slots);
  for (std::size_t taken = 0; taken < started; ++taken) {
    const std::size_t slot = loader.next().value();
    if (sink.finish) sink.finish(loader, slot);
    if (started == batches || host_ms() - began_ms > 1000 * seconds) continue;
    loader.release(slot);
    ++started;
  }
  return {loader.times(), (host_ms() - began_ms) / 1000, loader.corrupt()};
}

}  // namespace ddpbench
