#include <ATen/ATen.h>
#include <c10/cuda/CUDAGuard.h>

#include <deque>
#include <map>

#include "engine/runtime/cuda_streams.hpp"
#include "engine/timing/occupy.hpp"
#include "engine/tuned/layers/context.hpp"

namespace ddpbench {
namespace {

using at::Tensor;

/// A small result leaves most of a GPU idle, unless parts of the rows are multiplied side by side.
void multiply_in_parts(const Tensor& left, const Tensor& right, Tensor& out, std::int64_t parts) {
  if (parts == 1) {
    at::mm_out(out, left.t(), right, at::kFloat);
    return;
  }
  const Tensor partial = at::bmm(left.view({parts, -1, left.size(1)}).transpose(1, 2),
                                 right.view({parts, -1, right.size(1)}), at::kFloat);
  add_parts(partial, out);
}

/// Ascending, from 1. Each divides the rows, and keeps the partial results well under the inputs.
std::vector<std::int64_t> possible_parts(const Tensor& left, const Tensor& right) {
  const std::int64_t rows = left.size(0);
  const std::int64_t most = std::min<std::int64_t>(
      256, rows * (left.size(1) + right.size(1)) / (4 * left.size(1) * right.size(1)));
  std::vector<std::int64_t> choices = {1};
  for (std::int64_t parts = 2; parts <= most; ++parts) {
    if (rows % parts == 0 && (parts > 1.1 * static_cast<double>(choices.back()))) {
      choices.push_back(parts);
    }
  }
  return choices;
}

double device_ms(const Work& work) {
  constexpr int kRepeats = 3;
  work();
  const CudaEvent begin = make_event(cudaEventDefault);
  const CudaEvent end = make_event(cudaEventDefault);
  occupy({at::kCUDA, c10::cuda::current_device()},
         0.2);  // The host gets ahead, so that launching is not timed.
  C10_CUDA_CHECK(cudaEventRecord(begin.get(), c10::cuda::getCurrentCUDAStream()));
  for (int i = 0; i < kRepeats; ++i) work();
  C10_CUDA_CHECK(cudaEventRecord(end.get(), c10::cuda::getCurrentCUDAStream()));
  C10_CUDA_CHECK(cudaEventSynchronize(end.get()));
  float ms = 0;
  C10_CUDA_CHECK(cudaEventElapsedTime(&ms, begin.get(), end.get()));
  return ms / kRepeats;
}

std::size_t fastest_of(const std::vector<Work>& ways) {
  C10_CUDA_CHECK(cudaDeviceSynchronize());
  std::map<double, std::size_t> by_time;
  for (std::size_t i = 0; i < ways.size(); ++i) by_time.emplace(device_ms(ways[i]), i);
  return by_time.begin()->second;
}

class CudaBackend final : public FusedBackend {
 public:
  explicit CudaBackend(bool autotune) : autotune_(autotune) {}

  void aside(Work work) override {
    const auto current = c10::cuda::getCurrentCUDAStream();
    if (current != second_) follow(second_, current);
    const c10::cuda::CUDAStreamGuard guard(second_);
    // Kept first: if the work throws, the stream must still be joined.
    pending_.push_back(std::move(work));
    pending_.back()();
  }

  void join() override {
    if (pending_.empty()) return;
    follow(c10::cuda::getCurrentCUDAStream(), second_);
    pending_.clear();
  }

  void run_fastest(const std::string& task, const std::vector<Work>& ways,
                   const Work& undo) override {
    if (!autotune_ || ways.size() == 1) return ways.at(0)();
    if (!fastest_.contains(task)) {
      fastest_[task] = fastest_of(ways);
      undo();
    }
    ways.at(fastest_[task])();
  }

  void sum_outer_products(const Tensor& left, const Tensor& right, Tensor out) override {
    std::vector<Work> ways;
    for (const std::int64_t parts : possible_parts(left, right)) {
      ways.emplace_back([&, parts] { multiply_in_parts(left, right, out, parts); });
    }
    run_fastest(c10::str("outer products ", left.sizes(), right.sizes()), ways, [] {});
  }

 private:
  bool autotune_;
  c10::cuda::CUDAStream second_ = lasting_stream(StreamUse::aside);
  std::deque<Work> pending_;
  std::map<std::string, std::size_t> fastest_;
};

}  // namespace

std::unique_ptr<FusedBackend> make_cuda_backend(bool autotune) {
  return std::make_unique<CudaBackend>(autotune);
}

}  // namespace ddpbench
