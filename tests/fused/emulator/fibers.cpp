// swapcontext makes a system call, which would be most of the time. So it only starts a fiber, and
// _longjmp switches between them, which the fortified version would refuse.
#undef _FORTIFY_SOURCE

#include "fibers.hpp"

#include <ucontext.h>

#include <algorithm>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

namespace ddpbench {
namespace {

constexpr std::size_t kStackBytes = 1 << 17;
constexpr std::size_t kCopyBytes = 16;
constexpr int kNanByte = 0xff;

enum class Wait { none, warp, condition, done };

struct Copy {
  void* to;
  const void* from;
};

struct Fiber {
  std::vector<char> stack;
  std::jmp_buf place = {};
  bool started = false;
  Wait wait = Wait::done;
  const std::function<bool()>* condition = nullptr;
  unsigned meetings = 0;
  std::vector<Copy> open_copies;
  std::deque<std::vector<Copy>> copy_groups;
};

struct alignas(32) SharedUnit {
  std::array<char, 32> bytes;
};

struct Grid {
  std::mutex mutex;
  std::vector<Fiber> fibers = std::vector<Fiber>(1024);
  int threads = 0;
  std::array<int, 16> arrivals = {};  ///< At each barrier.
  std::array<int, 16> rounds = {};
  std::jmp_buf scheduler = {};
  const std::function<void()>* kernel = nullptr;
  std::vector<SharedUnit> shared;
};

Grid& grid_state() {
  static Grid grid;
  return grid;
}

Fiber& current() { return grid_state().fibers[threadIdx.x]; }

[[gnu::noinline]] void yield(Wait wait) {
  current().wait = wait;
  if (_setjmp(current().place) == 0) _longjmp(grid_state().scheduler, 1);
}

void fiber_main() {
  while (true) {
    (*grid_state().kernel)();
    yield(Wait::done);
  }
}

[[gnu::noinline]] void resume() {
  if (_setjmp(grid_state().scheduler) != 0) return;
  Fiber& fiber = current();
  if (fiber.started) _longjmp(fiber.place, 1);
  fiber.started = true;
  fiber.stack.resize(kStackBytes);
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = fiber.stack.data(), .ss_size = fiber.stack.size()};
  makecontext(&context, fiber_main, 0);
  setcontext(&context);
}

void run_warp(std::span<Fiber> block, unsigned first) {
  for (bool met = true; met;) {
    met = false;
    for (threadIdx.x = first; threadIdx.x < first + 32; ++threadIdx.x) {
      const Fiber& fiber = block[threadIdx.x];
      if (fiber.wait == Wait::none || fiber.wait == Wait::warp) resume();
      met = met || fiber.wait == Wait::warp;
    }
  }
}

void run_block(std::span<Fiber> block) {
  for (Fiber& fiber : block) {
    fiber.wait = Wait::none;
    fiber.meetings = 0;
    fiber.copy_groups.clear();
  }
  for (bool moved = true; moved;) {
    moved = false;
    for (unsigned first = 0; first < block.size(); first += 32) {
      const std::span<Fiber> warp = block.subspan(first, 32);
      if (warp[0].wait == Wait::done) continue;
      const auto waits = [](const Fiber& fiber) {
        return fiber.wait == Wait::condition && !(*fiber.condition)();
      };
      if (std::ranges::any_of(warp, waits)) continue;
      for (Fiber& fiber : warp) {
        if (fiber.wait == Wait::condition) fiber.wait = Wait::none;
      }
      run_warp(block, first);
      moved = true;
    }
  }
  if (std::ranges::all_of(block, [](const Fiber& fiber) { return fiber.wait == Wait::done; }))
    return;
  std::fputs("the emulated block is stuck\n", stderr);
  std::abort();
}

}  // namespace

void run_grid(dim3 grid, int threads, int shared_bytes, const std::function<void()>& kernel) {
  Grid& state = grid_state();
  const std::lock_guard lock(state.mutex);
  state.kernel = &kernel;
  state.threads = threads;
  gridDim = grid;
  SharedUnit nans = {};
  nans.bytes.fill(static_cast<char>(kNanByte));
  for (blockIdx.x = 0; blockIdx.x < grid.x; ++blockIdx.x) {
    state.shared.assign((shared_bytes + sizeof(SharedUnit) - 1) / sizeof(SharedUnit), nans);
    run_block(std::span(state.fibers).first(threads));
  }
}

void* block_memory() { return grid_state().shared.data(); }
void await_block() { await_threads(0, grid_state().threads); }
unsigned warp_meetings() { return current().meetings; }

void await_threads(int barrier, int threads) {
  Grid& state = grid_state();
  const int round = state.rounds.at(barrier);
  if (++state.arrivals.at(barrier) == threads) {
    state.arrivals.at(barrier) = 0;
    ++state.rounds.at(barrier);
  }
  await_condition([&] { return state.rounds.at(barrier) != round; });
}

void await_condition(const std::function<bool()>& condition) {
  current().condition = &condition;
  yield(Wait::condition);
}

void await_warp() {
  ++current().meetings;
  yield(Wait::warp);
}

void defer_copy(void* to, const void* from) {
  std::memset(to, kNanByte, kCopyBytes);
  current().open_copies.push_back({to, from});
}

void close_copies() {
  current().copy_groups.push_back(std::move(current().open_copies));
  current().open_copies.clear();
}

void complete_copies(std::size_t pending_groups) {
  for (auto& groups = current().copy_groups; groups.size() > pending_groups; groups.pop_front()) {
    for (const Copy& copy : groups.front()) {
      std::memset(copy.to, 0, kCopyBytes);
      if (copy.from != nullptr) std::memcpy(copy.to, copy.from, kCopyBytes);
    }
  }
}

}  // namespace ddpbench
