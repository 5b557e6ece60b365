#include "engine/tuned/kernels/product/units.cuh"

namespace ddpbench {

GpuKind this_gpu() {
  const int capability = compute_capability();
  // Later GPUs lack Hopper's instructions.
  const MatrixUnit newer = capability == 9 ? MatrixUnit::hopper : MatrixUnit::ampere;
  return {capability < 8 ? MatrixUnit::volta : newer, shared_kib()};
}

std::vector<ProductPlan> plans_for(const ProductArguments& arguments, GpuKind gpu) {
  check_shape(arguments.shape, kProductMultiple);
  for (const int depth : {arguments.first.depth, arguments.second.depth,
                          partners_depth(arguments.extras), arguments.extras.next.channels}) {
    check_shape({arguments.shape.type, arguments.shape.rows, depth}, kProductMultiple);
  }
  std::vector<ProductPlan> plans;
  if (gpu.unit == MatrixUnit::hopper) add_hopper_plans(plans, arguments, gpu);
  if (arguments.extras.any()) return plans;
  for (const int width : {128, 64}) {
    if (arguments.shape.channels % width != 0) continue;
    (gpu.unit == MatrixUnit::volta ? add_volta_plans : add_ampere_plans)(plans, width, gpu);
  }
  return plans;
}

void launch_product(const ProductArguments& arguments, const ProductPlan& plan) {
  if (plan.unit == MatrixUnit::hopper) return launch_hopper_product(arguments, plan);
  if (plan.unit == MatrixUnit::ampere) return launch_ampere_product(arguments, plan);
  launch_volta_product(arguments, plan);
}

}  // namespace ddpbench
