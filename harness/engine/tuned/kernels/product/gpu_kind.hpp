#pragma once

namespace ddpbench {

/// The generation of tensor-core instructions. A GPU also runs those before its own.
enum class MatrixUnit { volta, ampere, hopper };

/// What decides a GPU's product kernels.
struct GpuKind {
  MatrixUnit unit = MatrixUnit::volta;
  int shared_kib = 0;  ///< Of one multiprocessor.

  /// What each block may have if that many share a multiprocessor. From Ampere on, the driver keeps
  /// 1 KiB per block.
  constexpr int shared_bytes_each(int blocks) const {
    return (shared_kib / blocks - (unit == MatrixUnit::volta ? 0 : 1)) * 1024;
  }
  constexpr bool can_act_as(GpuKind other) const {
    return unit >= other.unit && shared_kib >= other.shared_kib;
  }
};

// From the CUDA C++ Programming Guide, "Compute Capabilities".
inline constexpr GpuKind kV100 = {MatrixUnit::volta, 96};
inline constexpr GpuKind kA40 = {MatrixUnit::ampere, 100};
inline constexpr GpuKind kA100 = {MatrixUnit::ampere, 164};
inline constexpr GpuKind kH100 = {MatrixUnit::hopper, 228};

GpuKind this_gpu();

}  // namespace ddpbench
