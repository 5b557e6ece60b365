#pragma once

#include <string>

namespace ddpbench {

/// A name for this process that no process on another host or in another container has.
std::string this_process();

/// Whether a process of that name is visible from here and has not begun to exit. This turns false
/// before its sockets close, so whoever gets an error from them can learn why.
bool is_running_here(const std::string& process);

/// Has the kernel kill this process after `seconds`, even if it is stopped by then. Each call
/// replaces the previous deadline, and 0 lifts it.
void die_after(double seconds);

}  // namespace ddpbench
