#include "support/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <mutex>

#include "support/system.hpp"

namespace ddpbench::log {
namespace {

std::atomic<int> this_rank = 0;
std::mutex output_mutex;
bool progress_shown = false;

void erase_progress() {
  if (progress_shown) std::fputs("\r\033[K", stderr);
  progress_shown = false;
}

void write(spdlog::level::level_enum level, std::string_view message) {
  // Never destroyed: background threads may log while the process exits.
  static auto* const logger = [] {
    auto* made = new spdlog::logger("ddpbench", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made->set_pattern("%n: %v");
    return made;
  }();
  const std::lock_guard lock(output_mutex);
  erase_progress();
  if (level == spdlog::level::info) {
    logger->info("{}", message);
  } else {
    logger->log(level, "{}: {}", level == spdlog::level::warn ? "warning" : "error", message);
  }
}

}  // namespace

void set_rank(int rank) { this_rank = rank; }

void info(std::string_view message) {
  if (this_rank == 0) write(spdlog::level::info, message);
}

void warn(std::string_view message) {
  if (this_rank == 0) write(spdlog::level::warn, message);
}

void error(std::string_view message) { write(spdlog::level::err, message); }

bool is_terminal() { return isatty(STDERR_FILENO) == 1 || environment(kTerminalVariable); }

void progress(std::string_view line) {
  if (this_rank != 0) return;
  if (!is_terminal()) return info(line);
  const std::lock_guard lock(output_mutex);
  erase_progress();
  std::fwrite(line.data(), 1, line.size(), stderr);
  progress_shown = true;
}

void clear_progress() {
  const std::lock_guard lock(output_mutex);
  erase_progress();
}

}  // namespace ddpbench::log
