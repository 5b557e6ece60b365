#pragma once

#include <optional>
#include <string>

namespace ddpbench {

/// A variable of the environment; an empty one counts as unset.
std::optional<std::string> environment(const char* name);
std::string host_name();
std::string ddpbench_version();

/// The time of day in UTC, by a strftime pattern.
std::string utc_now(const char* pattern = "%Y-%m-%dT%H:%M:%SZ");
/// A monotonic host clock with an arbitrary origin.
double host_ms();
void sleep_ms(double ms);
/// Seconds since this process was started.
std::optional<double> process_age_s();

}  // namespace ddpbench
