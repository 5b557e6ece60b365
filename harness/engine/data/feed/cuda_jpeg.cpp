#include "engine/data/feed/cuda_jpeg.hpp"

#include "support/errors.hpp"

#ifdef DDPBENCH_NVJPEG_FOLDER

#include <c10/cuda/CUDAFunctions.h>
#include <dlfcn.h>
#include <nvjpeg.h>

#include <mutex>
#include <string>

#include "engine/data/feed/cuda_jpeg_memory.hpp"
#include "engine/runtime/cuda_handles.hpp"
#include "support/log.hpp"
#include "support/system.hpp"

namespace ddpbench {
namespace {

/// Loaded on demand, so that the program starts on machines without it.
void* library() {
  static void* const loaded = [] {
    const std::string name = "libnvjpeg.so." + std::to_string(NVJPEG_VER_MAJOR);
    for (const char* folder : {DDPBENCH_NVJPEG_FOLDER "/", "", "/usr/local/cuda/lib64/"}) {
      if (void* found = dlopen((folder + name).c_str(), RTLD_LAZY | RTLD_LOCAL)) return found;
    }
    throw UnsupportedError("decoder gpu needs " + name +
                           ", which does not load: run launch/setup.sh, or use --decoder fast");
  }();
  return loaded;
}

void* symbol(const char* name) {
  void* address = dlsym(library(), name);
  if (address == nullptr) throw UnsupportedError(std::string("nvJPEG is too old: no ") + name);
  return address;
}

#define NVJPEG(name)                                                                 \
  ([] {                                                                              \
    static const auto function = reinterpret_cast<decltype(&(name))>(symbol(#name)); \
    return function;                                                                 \
  }())

struct DestroyNvjpeg {
  void operator()(nvjpegHandle_t handle) const { NVJPEG(nvjpegDestroy)(handle); }
  void operator()(nvjpegJpegState_t state) const { NVJPEG(nvjpegJpegStateDestroy)(state); }
  void operator()(nvjpegJpegStream_t parsed) const { NVJPEG(nvjpegJpegStreamDestroy)(parsed); }
  void operator()(nvjpegDecodeParams_t params) const { NVJPEG(nvjpegDecodeParamsDestroy)(params); }
};
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, DestroyNvjpeg>;

#ifdef NVJPEG_FLAGS_UPSAMPLING_WITH_INTERPOLATION
constexpr unsigned kInterpolateColour = NVJPEG_FLAGS_UPSAMPLING_WITH_INTERPOLATION;  // As libjpeg.
#else
constexpr unsigned kInterpolateColour = NVJPEG_FLAGS_DEFAULT;
#endif

bool hardware_allowed() {
  const auto backend = environment("DDPBENCH_NVJPEG_BACKEND");
  if (backend && *backend != "cuda") {
    throw InputError("DDPBENCH_NVJPEG_BACKEND must be cuda or unset, not '" + *backend + "'");
  }
  return !backend;
}

class NvjpegDecoder final : public GpuJpegDecoder {
 public:
  explicit NvjpegDecoder(cudaStream_t stream) : stream_(stream), memory_(stream) {
    if (hardware_allowed()) {
      nvjpegStatus_t status = open_unit(usual_, NVJPEG_FLAGS_DEFAULT, NVJPEG_CSS_444);
      if (status == NVJPEG_STATUS_SUCCESS) {
        status = open_unit(subsampled_, kInterpolateColour, NVJPEG_CSS_420);
      }
      in_hardware_ = status == NVJPEG_STATUS_SUCCESS;
      if (!in_hardware_ && status != NVJPEG_STATUS_ARCH_MISMATCH) {
        log::warn("the GPU's JPEG unit does not start (nvJPEG status " + std::to_string(status) +
                  "), so the CUDA back end decodes; a container needs the `video` capability");
      }
    }
    if (!in_hardware_) check(open(usual_, NVJPEG_BACKEND_GPU_HYBRID, kInterpolateColour));
    parsed_ = create(usual_, NVJPEG(nvjpegJpegStreamCreate));
  }

  bool in_hardware() const override { return in_hardware_; }

  bool takes(ByteView file) override {
    c10::cuda::set_device(gpu_);
    const std::lock_guard lock(parsed_mutex_);
    nvjpegHandle_t handle = usual_.handle.get();
    int refused = 1;
    return NVJPEG(nvjpegJpegStreamParseHeader)(handle, file.data(), file.size(), parsed_.get()) ==
               NVJPEG_STATUS_SUCCESS &&
           NVJPEG(nvjpegDecodeBatchedSupported)(handle, parsed_.get(), &refused) ==
               NVJPEG_STATUS_SUCCESS &&
           refused == 0;
  }

  bool decode(std::span<const PlacedImage> images, std::uint8_t* area) override {
    std::vector<PlacedImage> usual;
    std::vector<PlacedImage> subsampled;
    for (const PlacedImage& image : images) {
      (in_hardware_ && image.subsampled ? subsampled : usual).push_back(image);
    }
    const bool taken = queue(usual_, usual, area) && queue(subsampled_, subsampled, area);
    C10_CUDA_CHECK(cudaEventRecord(done_.get(), stream_));
    C10_CUDA_CHECK(cudaEventSynchronize(done_.get()));
    return taken;
  }

 private:
  struct Codec {
    Owned<nvjpegHandle_t> handle;
    Owned<nvjpegJpegState_t> state;
    std::vector<Owned<nvjpegDecodeParams_t>> params;
  };

  void check(nvjpegStatus_t status) const {
    memory_.rethrow_failure();
    if (status == NVJPEG_STATUS_SUCCESS) return;
    throw std::runtime_error("nvJPEG failed with status " + std::to_string(status) +
                             "; --decoder fast does without it");
  }

  template <class Handle>
  Owned<Handle> create(const Codec& codec,
                       nvjpegStatus_t (*function)(nvjpegHandle_t, Handle*)) const {
    Handle made = nullptr;
    check(function(codec.handle.get(), &made));
    return Owned<Handle>(made);
  }

  nvjpegStatus_t open(Codec& codec, nvjpegBackend_t backend, unsigned flags) {
    codec.state.reset();
    nvjpegHandle_t handle = nullptr;
    const nvjpegStatus_t status =
        NVJPEG(nvjpegCreateExV2)(backend, &memory_.device, &memory_.pinned, flags, &handle);
    if (status != NVJPEG_STATUS_SUCCESS) return status;
    codec.handle.reset(handle);
    codec.state = create(codec, NVJPEG(nvjpegJpegStateCreate));
    return status;
  }

  /// The JPEG unit's buffers come from the driver, and growing one waits for all queued training.
  nvjpegStatus_t open_unit(Codec& codec, unsigned flags, nvjpegChromaSubsampling_t sampling) {
    constexpr int kImages = 256;
    constexpr int kSide = 1536;
    const nvjpegStatus_t status = open(codec, NVJPEG_BACKEND_HARDWARE, flags);
    if (status != NVJPEG_STATUS_SUCCESS) return status;
    return NVJPEG(nvjpegDecodeBatchedPreAllocate)(codec.handle.get(), codec.state.get(), kImages,
                                                  kSide, kSide, sampling, NVJPEG_OUTPUT_RGBI);
  }

  bool queue(Codec& codec, std::span<const PlacedImage> images, std::uint8_t* area) {
    if (images.empty()) return true;
    std::vector<const unsigned char*> files;
    std::vector<std::size_t> lengths;
    std::vector<nvjpegImage_t> targets;
    for (const PlacedImage& image : images) {
      files.push_back(image.file.data());
      lengths.push_back(image.file.size());
      targets.push_back({{area + image.offset}, {image.pitch}});
    }
    nvjpegHandle_t handle = codec.handle.get();
    nvjpegJpegState_t state = codec.state.get();
    check(NVJPEG(nvjpegDecodeBatchedInitialize)(handle, state, static_cast<int>(images.size()), 1,
                                                NVJPEG_OUTPUT_RGBI));
    const nvjpegStatus_t status =
        in_hardware_ ? NVJPEG(nvjpegDecodeBatchedEx)(handle, state, files.data(), lengths.data(),
                                                     targets.data(),
                                                     windows_of(codec, images).data(), stream_)
                     : NVJPEG(nvjpegDecodeBatched)(handle, state, files.data(), lengths.data(),
                                                   targets.data(), stream_);
    memory_.rethrow_failure();
    return status == NVJPEG_STATUS_SUCCESS;
  }

  std::vector<nvjpegDecodeParams_t> windows_of(Codec& codec, std::span<const PlacedImage> images) {
    while (codec.params.size() < images.size()) {
      codec.params.push_back(create(codec, NVJPEG(nvjpegDecodeParamsCreate)));
      check(
          NVJPEG(nvjpegDecodeParamsSetOutputFormat)(codec.params.back().get(), NVJPEG_OUTPUT_RGBI));
    }
    std::vector<nvjpegDecodeParams_t> windows;
    for (const PlacedImage& image : images) {
      const auto [left, top, width, height] = image.window;
      windows.push_back(codec.params[windows.size()].get());
      check(NVJPEG(nvjpegDecodeParamsSetROI)(windows.back(), left, top, width, height));
    }
    return windows;
  }

  const c10::DeviceIndex gpu_ = c10::cuda::current_device();
  cudaStream_t stream_;
  CudaEvent done_ = make_event(cudaEventDisableTiming | cudaEventBlockingSync);
  NvjpegMemory memory_;
  bool in_hardware_ = false;
  Codec usual_;
  // Two codecs: the JPEG unit takes twice as long when one codec gets a mix of images with and
  // without colour interpolation.
  Codec subsampled_;
  std::mutex parsed_mutex_;
  Owned<nvjpegJpegStream_t> parsed_;
};

}  // namespace

void require_nvjpeg() { symbol("nvjpegCreateExV2"); }

std::unique_ptr<GpuJpegDecoder> make_gpu_jpeg_decoder(cudaStream_t stream) {
  return std::make_unique<NvjpegDecoder>(stream);
}

}  // namespace ddpbench

#else

namespace ddpbench {

void require_nvjpeg() {
  throw UnsupportedError(
      "decoder gpu needs nvJPEG, and this build has none: run launch/setup.sh, which installs it, "
      "or use --decoder fast");
}

std::unique_ptr<GpuJpegDecoder> make_gpu_jpeg_decoder(cudaStream_t /*stream*/) {
  require_nvjpeg();
  return nullptr;
}

}  // namespace ddpbench

#endif
