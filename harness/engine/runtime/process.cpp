#include "engine/runtime/process.hpp"

#include <cmath>
#include <csignal>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <optional>

namespace ddpbench {
namespace {

std::string link_target(const std::string& link) {
  std::error_code ignored;
  return std::filesystem::read_symlink(link, ignored).string();
}

/// Names the set of processes among which a process id is unique.
const std::string& process_space() {
  // Never destroyed: background threads use it while the process exits.
  static const auto* const space = [] {
    std::string boot;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
    return new std::string(boot + link_target("/proc/self/ns/pid") + " ");
  }();
  return *space;
}

std::optional<timer_t> make_kill_timer() {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGKILL;
  timer_t timer{};
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0) return std::nullopt;
  return timer;
}

}  // namespace

std::string this_process() { return process_space() + link_target("/proc/self"); }

bool is_running_here(const std::string& process) {
  if (!process.starts_with(process_space())) return false;
  // Unlike the process's folder, this link is gone while it waits to be reaped.
  return !link_target("/proc/" + process.substr(process_space().size()) + "/exe").empty();
}

void die_after(double seconds) {
  static const std::optional<timer_t> timer = make_kill_timer();
  if (!timer) return;  // Then only the launcher can remove a frozen rank.
  itimerspec deadline{};
  deadline.it_value.tv_sec = static_cast<time_t>(seconds);
  deadline.it_value.tv_nsec = static_cast<long>(1e9 * (seconds - std::floor(seconds)));
  timer_settime(*timer, 0, &deadline, nullptr);
}

}  // namespace ddpbench
