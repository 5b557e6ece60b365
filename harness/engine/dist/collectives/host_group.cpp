#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "engine/dist/collectives/group.hpp"

namespace ddpbench {
namespace {

/// One thread that runs tasks in order, as a GPU's stream does.
class WorkQueue {
 public:
  Group::Future submit(std::function<at::Tensor()> task) {
    Entry entry{std::move(task), c10::make_intrusive<c10::ivalue::Future>(c10::TensorType::get())};
    Group::Future future = entry.future;
    if (std::this_thread::get_id() == thread_.get_id()) {
      run(entry);  // A collective inside a background task.
    } else {
      const std::lock_guard lock(mutex_);
      queue_.push_back(std::move(entry));
      wake_.notify_one();
    }
    return future;
  }

 private:
  struct Entry {
    std::function<at::Tensor()> task;
    Group::Future future;
  };

  static void run(const Entry& entry) {
    try {
      entry.future->markCompleted(entry.task());
    } catch (const std::exception&) {
      entry.future->setError(std::current_exception());
    }
  }

  void serve(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (wake_.wait(lock, stop, [&] { return !queue_.empty(); })) {
      const Entry entry = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      run(entry);
      lock.lock();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<Entry> queue_;
  std::jthread thread_{[this](const std::stop_token& stop) { serve(stop); }};
};

class QueuedWork final : public c10d::Work {
 public:
  explicit QueuedWork(Group::Future future) : future_(std::move(future)) {}

  bool isCompleted() override { return future_->completed(); }
  bool wait(std::chrono::milliseconds /*timeout*/) override {
    future_->waitAndThrow();
    return true;
  }
  Group::Future getFuture() override { return future_; }

 private:
  Group::Future future_;
};

Transport::Bytes bytes_of(const at::Tensor& tensor) {
  TORCH_CHECK(tensor.is_non_overlapping_and_dense(), "collectives need dense tensors");
  return {static_cast<std::byte*>(tensor.data_ptr()), tensor.nbytes()};
}

/// The collectives that DDP and SyncBatchNorm need, asynchronous so that they overlap backward.
class HostBackend final : public c10d::Backend {
 public:
  using Work = c10::intrusive_ptr<c10d::Work>;

  HostBackend(int rank, int size, std::unique_ptr<Transport> transport)
      : Backend(rank, size), transport_(std::move(transport)) {}

  // NOLINTNEXTLINE(readability-const-return-type): c10d's signature.
  const std::string getBackendName() const override { return transport_->name(); }
  WorkQueue& queue() { return queue_; }

  Work allreduce(std::vector<at::Tensor>& tensors, const c10d::AllreduceOptions& options) override {
    TORCH_CHECK(tensors.size() == 1 && options.reduceOp == c10d::ReduceOp::SUM);
    return queue([this, values = tensors[0]] {
      transport_->all_reduce(bytes_of(values), values.scalar_type());
      return values;
    });
  }

  Work broadcast(std::vector<at::Tensor>& tensors, const c10d::BroadcastOptions& options) override {
    TORCH_CHECK(tensors.size() == 1);
    return queue([this, values = tensors[0], root = static_cast<int>(options.rootRank)] {
      transport_->broadcast(bytes_of(values), root);
      return values;
    });
  }

  Work _allgather_base(at::Tensor& all, at::Tensor& own,
                       const c10d::AllgatherOptions& /*options*/) override {
    TORCH_CHECK(all.nbytes() == own.nbytes() * getSize());
    return queue([this, all, own] {
      transport_->all_gather(bytes_of(all), bytes_of(own));
      return all;
    });
  }

 private:
  Work queue(std::function<at::Tensor()> task) {
    return c10::make_intrusive<QueuedWork>(queue_.submit(std::move(task)));
  }

  std::unique_ptr<Transport> transport_;
  WorkQueue queue_;
};

class HostGroup final : public Group {
 public:
  HostGroup(const GroupPlace& place, std::unique_ptr<Transport> transport)
      : backend_(c10::make_intrusive<HostBackend>(place.rank, place.size, std::move(transport))) {
    attach(place.store.for_c10d(place.name), backend_, c10::kCPU, backend_->getBackendName());
  }

  Future in_background(std::function<at::Tensor()> task) override {
    return backend_->queue().submit(std::move(task));
  }

 private:
  c10::intrusive_ptr<HostBackend> backend_;
};

}  // namespace

std::unique_ptr<Group> make_host_group(const GroupPlace& place,
                                       std::unique_ptr<Transport> transport) {
  return std::make_unique<HostGroup>(place, std::move(transport));
}

}  // namespace ddpbench
