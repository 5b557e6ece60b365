#include <ATen/detail/CUDAHooksInterface.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nccl.h>

#include <algorithm>
#include <array>

#include "engine/runtime/device.hpp"
#include "engine/runtime/libraries.hpp"
#include "engine/runtime/torch_versions.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace ddpbench {
namespace {

namespace allocator = c10::cuda::CUDACachingAllocator;

double to_mib(auto bytes) { return static_cast<double>(bytes) / kMiB; }

/// cuDNN and NCCL both encode 9.19.0 as 91900.
std::string dotted(long version) {
  return fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100);
}

int runtime_version() {
  int version = CUDART_VERSION;
  cudaRuntimeGetVersion(&version);
  return version;
}

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(Gpu gpu) : gpu_(std::move(gpu)) {
    const auto& hooks = at::detail::getCUDAHooks();
    c10::cuda::set_device(index());
    require_code_for(gpu_, hooks.showConfig());
    hooks.init();
    c10::cuda::device_synchronize();
  }

  std::optional<Gpu> gpu() const override { return gpu_; }
  c10::Device torch_device() const override { return {c10::kCUDA, index()}; }
  void make_current() const override { c10::cuda::set_device(index(), /*force=*/true); }
  void synchronize() const override { c10::cuda::device_synchronize(); }

  MemoryPeak peak_memory() const override {
    const auto stats = allocator::getDeviceStats(index());
    const auto all = static_cast<std::size_t>(c10::CachingAllocator::StatType::AGGREGATE);
    return {to_mib(stats.allocated_bytes[all].peak), to_mib(stats.reserved_bytes[all].peak)};
  }
  void reset_peak_memory() const override {
    allocator::resetPeakStats(index());
    Device::reset_peak_memory();
  }
  void release_memory() const override {
    cudaGetLastError();  // A failed allocation leaves its error behind.
    synchronize();
    allocator::emptyCache();
    Device::release_memory();
  }
  void limit_memory(std::optional<int> mib) const override {
    allocator::setMemoryFraction(mib ? std::min(1.0, *mib / gpu_.memory_mib) : 1.0, index());
  }

  Software software() const override { return torch_libraries(); }

 private:
  c10::DeviceIndex index() const { return static_cast<c10::DeviceIndex>(gpu_.index); }

  Gpu gpu_;
};

}  // namespace

Software torch_libraries() {
  Software versions = Device().software();
  const int cuda = runtime_version();
  versions["cuda"] = fmt::format("{}.{}", cuda / 1000, cuda % 1000 / 10);
  versions["cudnn"] = dotted(cudnn_version(at::detail::getCUDAHooks()));
  if (int nccl = 0; ncclGetVersion(&nccl) == ncclSuccess) versions["nccl"] = dotted(nccl);
  return versions;
}

GpuSearch find_gpus() {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) return {0, "no NVIDIA driver was found"};
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  cudaGetLastError();
  if (status == cudaSuccess) return {count, ""};
  if (status == cudaErrorNoDevice || status == cudaErrorStubLibrary)
    return {0, "no GPU is visible"};
  require_driver(driver, runtime_version());
  throw UnsupportedError(fmt::format("CUDA does not start: {}; --device cpu runs without it",
                                     cudaGetErrorString(status)));
}

Gpu describe_gpu(int index) {
  cudaDeviceProp properties{};
  C10_CUDA_CHECK(cudaGetDeviceProperties(&properties, index));
  std::array<char, 32> bus{};
  C10_CUDA_CHECK(cudaDeviceGetPCIBusId(bus.data(), bus.size(), index));
  std::string uuid;
  for (const char byte : properties.uuid.bytes) {
    uuid += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  }
  return {.index = index,
          .name = properties.name,
          .uuid = uuid,
          .pci_bus_id = bus.data(),
          .major = properties.major,
          .minor = properties.minor,
          .memory_mib = to_mib(properties.totalGlobalMem)};
}

std::unique_ptr<Device> open_device(const std::optional<Gpu>& gpu) {
  if (gpu) return std::make_unique<CudaDevice>(*gpu);
  return std::make_unique<Device>();
}

}  // namespace ddpbench
