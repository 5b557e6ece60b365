#pragma once

namespace ddpbench {

/// Gives the option table the list of workloads. A program that trains has done so before main().
void register_all_workloads();

}  // namespace ddpbench
