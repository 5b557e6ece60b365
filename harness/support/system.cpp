#include "support/system.hpp"

#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <thread>

#include "support/text.hpp"

namespace ddpbench {

using Milliseconds = std::chrono::duration<double, std::milli>;

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::string host_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "unknown";
}

std::string ddpbench_version() { return DDPBENCH_VERSION; }

std::string utc_now(const char* pattern) {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  gmtime_r(&now, &parts);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), pattern, &parts)};
}

double host_ms() {
  return Milliseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void sleep_ms(double ms) { std::this_thread::sleep_for(Milliseconds(ms)); }

std::optional<double> process_age_s() {
  // The start time is the 20th field after the program's name, which may hold spaces.
  constexpr std::size_t kStartField = 19;
  std::string stat;
  std::getline(std::ifstream("/proc/self/stat"), stat);
  const auto fields = split(trim(std::string_view(stat).substr(stat.rfind(')') + 1)), ' ');
  const auto ticks = fields.size() > kStartField ? parse_number(fields[kStartField]) : std::nullopt;
  double uptime_s = 0;
  if (!ticks || !(std::ifstream("/proc/uptime") >> uptime_s)) return std::nullopt;
  return std::max(0.0, uptime_s - *ticks / static_cast<double>(sysconf(_SC_CLK_TCK)));
}

}  // namespace ddpbench
