#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/schema/result.hpp"

// The rates that `machine --measure` and every sweep take, set against what the hardware should do.
namespace ddpbench {

enum class RateKind { matrix, memory, launch, copy, decode, allreduce };

/// One rate of one GPU or one host.
struct HardwareRate {
  RateKind kind = RateKind::matrix;
  std::string precision;    ///< Of a matrix rate.
  std::optional<int> rank;  ///< Null for the rate of a host.
  std::string host;
  double value = 0;
  Figure nominal;  ///< By the GPU's datasheet, or by the PCIe link that it is made for.
  Figure peers;    ///< The median of the other GPUs of the same model.

  bool far_below_nominal() const;
  bool far_below_peers() const;
};

/// Whether `machine --measure` made the result. Only a sweep's runs have a repeat.
inline bool is_hardware_test(const Result& result) { return result.rates && !result.repeat; }

/// Every rate in the result. Ranks that shared a GPU have nothing to be set against.
std::vector<HardwareRate> hardware_rates(const Result& result);

/// The rate of the slowest GPU or host, which sets the pace of a job. Null if none was measured.
std::optional<HardwareRate> slowest_rate(const std::vector<HardwareRate>& rates, RateKind kind,
                                         const std::string& precision = "");

}  // namespace ddpbench
