#pragma once

namespace ddpbench {

/// Whether the user gave --verbose. It is set once, before the command starts.
bool is_verbose();
void set_verbose(bool verbose);

}  // namespace ddpbench
