#pragma once

#include <array>
#include <functional>

// A GPU's threads as fibers. Blocks run one after another, and a warp runs alone until it must
// wait, so that a missing barrier gives a wrong result every time.
namespace ddpbench {

struct dim3 {  // NOLINT(readability-identifier-naming): CUDA's name
  explicit dim3(int count = 0) : x(static_cast<unsigned>(count)) {}
  unsigned x;
};
// NOLINTBEGIN(readability-identifier-naming): CUDA's names
inline dim3 threadIdx;
inline dim3 blockIdx;
inline dim3 gridDim;
// NOLINTEND(readability-identifier-naming)

void run_grid(dim3 grid, int threads, int shared_bytes, const std::function<void()>& kernel);
void* block_memory();
void await_block();
/// A barrier for that many threads of the block.
void await_threads(int barrier, int threads);
/// A whole warp waits until each lane's condition holds. The run is aborted if that cannot happen.
void await_condition(const std::function<bool()>& condition);
/// Returns once the warp's other lanes have called it too. Counts this thread's calls.
void await_warp();
unsigned warp_meetings();

/// Every lane's value, until the warp's next call but one.
template <class Value>
const std::array<Value, 32>& share_in_warp(const Value& own) {
  static std::array<std::array<Value, 32>, 2> tables;
  auto& table = tables.at(warp_meetings() % 2);
  table.at(threadIdx.x % 32) = own;
  await_warp();
  return table;
}

/// A 16-byte copy, or zeros without `from`. Its target holds NaNs until it is completed.
void defer_copy(void* to, const void* from);
void close_copies();
void complete_copies(std::size_t pending_groups);

}  // namespace ddpbench
