#pragma once

#include <string_view>

/// Messages on stderr. Only rank 0 speaks, except for errors.
namespace ddpbench::log {

void set_rank(int rank);
void info(std::string_view message);
void warn(std::string_view message);
void error(std::string_view message);

/// mpirun gives its ranks a pipe, so whatever starts it sets this where stderr is a terminal.
inline constexpr const char* kTerminalVariable = "DDPBENCH_TERMINAL";

bool is_terminal();
/// On a terminal, replaces the previous progress line; elsewhere prints a plain line.
void progress(std::string_view line);
void clear_progress();

}  // namespace ddpbench::log
