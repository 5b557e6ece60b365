#include "engine/data/loader/loader.hpp"

#include <pthread.h>

#include <algorithm>
#include <stdexcept>

#include "engine/data/loader/sample_source.hpp"

namespace ddpbench {

LoaderTimes& LoaderTimes::operator+=(const LoaderTimes& more) {
  images += more.images;
  bytes += more.bytes;
  read_s += more.read_s;
  decode_s += more.decode_s;
  augment_s += more.augment_s;
  cpu_s += more.cpu_s;
  read_cpu_s += more.read_cpu_s;
  gpu_calls_s += more.gpu_calls_s;
  by_hardware += more.by_hardware;
  by_cuda += more.by_cuda;
  by_cpu += more.by_cpu;
  return *this;
}

LoaderTimes LoaderTimes::operator-(const LoaderTimes& earlier) const {
  return {.images = images - earlier.images,
          .bytes = bytes - earlier.bytes,
          .read_s = read_s - earlier.read_s,
          .decode_s = decode_s - earlier.decode_s,
          .augment_s = augment_s - earlier.augment_s,
          .cpu_s = cpu_s - earlier.cpu_s,
          .read_cpu_s = read_cpu_s - earlier.read_cpu_s,
          .gpu_calls_s = gpu_calls_s - earlier.gpu_calls_s,
          .by_hardware = by_hardware - earlier.by_hardware,
          .by_cuda = by_cuda - earlier.by_cuda,
          .by_cpu = by_cpu - earlier.by_cpu};
}

Loader::Loader(std::shared_ptr<const DataSet> images, LoaderOptions options,
               std::vector<BatchBuffer> slots)
    : batch_size_(options.batch_size),
      slots_(std::move(slots)),
      source_(std::make_unique<SampleSource>(std::move(images), options)),
      images_done_(slots_.size()),
      lent_(slots_.size()) {
  if (slots_.empty() || std::min({options.batch_size, options.image_size, options.workers}) < 1) {
    throw std::invalid_argument("a loader needs slots, workers, a batch size and an image size");
  }
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) free_slots_.push_back(slot);
  try {
    for (int i = 0; i < options.workers; ++i) workers_.emplace_back(&Loader::work, this);
  } catch (const std::system_error& error) {
    stop_and_join();
    throw std::system_error(error.code(), "cannot start the loader's threads; lower `workers`");
  }
}

Loader::~Loader() { stop_and_join(); }

std::optional<std::size_t> Loader::next() {
  std::unique_lock lock(mutex_);
  batch_ready_.wait(lock, [&] {
    return stopped_ || error_ ||
           (!queued_slots_.empty() && images_done_[queued_slots_.front()] == batch_size_);
  });
  if (stopped_) return std::nullopt;
  if (error_) std::rethrow_exception(error_);
  const std::size_t slot = queued_slots_.front();
  queued_slots_.pop_front();
  lent_[slot] = true;
  return slot;
}

void Loader::release(std::size_t slot) {
  const std::lock_guard lock(mutex_);
  if (!lent_.at(slot)) throw std::logic_error("released a slot that the loader had not given out");
  lent_[slot] = false;
  images_done_[slot] = 0;
  free_slots_.push_back(slot);
  // Wake only one worker, which wakes the next. Waking all of them here would slow the caller's
  // step.
  task_available_.notify_one();
}

void Loader::stop() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  task_available_.notify_all();
  batch_ready_.notify_all();
}

std::vector<CorruptImage> Loader::corrupt() const { return source_->corrupt(); }

LoaderTimes Loader::times() const {
  const std::lock_guard lock(mutex_);
  return times_;
}

void Loader::reload(std::size_t slot, std::size_t row) {
  SampleSource::Workspace workspace{.may_use_gpu = false};
  const BatchBuffer& buffer = slots_.at(slot);
  source_->load(buffer.staged[row].position, workspace, buffer, row);
}

void Loader::add_times(const LoaderTimes& spent) {
  const std::lock_guard lock(mutex_);
  times_ += spent;
}

void Loader::work() {
  pthread_setname_np(pthread_self(), "loader");
  try {
    SampleSource::Workspace workspace;
    while (const auto task = take_task()) {
      source_->load(task->position, workspace, slots_[task->slot], task->position % batch_size_);
      finish_task(*task, workspace.spent);
    }
  } catch (...) {
    const std::lock_guard lock(mutex_);
    if (!error_) error_ = std::current_exception();
    batch_ready_.notify_all();
  }
}

std::optional<Loader::Task> Loader::take_task() {
  std::unique_lock lock(mutex_);
  const auto starts_batch = [&] { return next_position_ % batch_size_ == 0; };
  const auto has_task = [&] { return !starts_batch() || !free_slots_.empty(); };
  task_available_.wait(lock, [&] { return stopped_ || error_ || has_task(); });
  if (stopped_ || error_) return std::nullopt;
  if (starts_batch()) {
    queued_slots_.push_back(free_slots_.front());
    free_slots_.pop_front();
  }
  const Task task{queued_slots_.back(), next_position_++};
  if (has_task()) task_available_.notify_one();
  return task;
}

void Loader::finish_task(const Task& task, const LoaderTimes& spent) {
  const std::lock_guard lock(mutex_);
  times_ += spent;
  if (++images_done_[task.slot] == batch_size_) batch_ready_.notify_all();
}

void Loader::stop_and_join() {
  stop();
  for (auto& worker : workers_) worker.join();
}

}  // namespace ddpbench
