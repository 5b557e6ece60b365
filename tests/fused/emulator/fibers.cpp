// swapcontext makes a system call, which would be most of the time. So it only starts a fiber, and
// _longjmp switches between them, which the fortified version would refuse.
#undef _FORTIFY_SOURCE

#include "fibers.hpp"

#include <ucontext.h>

#include <algorithm>
#include <csetjmp>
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

enum class Wait { none, warp, block, done };

struct Copy {
  void* to;
  const void* from;
};

struct Fiber {
  std::vector<char> stack = std::vector<char>(kStackBytes);
  std::jmp_buf place = {};
  bool started = false;
  Wait wait = Wait::done;
  unsigned meetings = 0;
  std::vector<Copy> open_copies;
  std::deque<std::vector<Copy>> copy_groups;
};

struct alignas(kCopyBytes) SharedUnit {
  std::array<char, kCopyBytes> bytes;
};

struct Grid {
  std::mutex mutex;
  std::vector<Fiber> fibers = std::vector<Fiber>(256);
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
  for (bool waiting = true; waiting;) {
    for (unsigned first = 0; first < block.size(); first += 32) run_warp(block, first);
    waiting = false;
    for (Fiber& fiber : block) {
      if (fiber.wait != Wait::block) continue;
      fiber.wait = Wait::none;
      waiting = true;
    }
  }
}

}  // namespace

void run_grid(dim3 grid, int threads, int shared_bytes, const std::function<void()>& kernel) {
  Grid& state = grid_state();
  const std::lock_guard lock(state.mutex);
  state.kernel = &kernel;
  gridDim = grid;
  SharedUnit nans = {};
  nans.bytes.fill(static_cast<char>(kNanByte));
  for (blockIdx.x = 0; blockIdx.x < grid.x; ++blockIdx.x) {
    state.shared.assign(shared_bytes / kCopyBytes, nans);
    run_block(std::span(state.fibers).first(threads));
  }
}

void* block_memory() { return grid_state().shared.data(); }
void await_block() { yield(Wait::block); }
unsigned warp_meetings() { return current().meetings; }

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
