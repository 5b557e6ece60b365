#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <span>

#include "engine/data/loader/decode_plan.hpp"

namespace ddpbench {

/// Decodes JPEG files on the GPU that was current when it was made.
class GpuJpegDecoder {
 public:
  virtual ~GpuJpegDecoder() = default;

  /// The JPEG unit decodes windows; the CUDA back end decodes only whole images.
  virtual bool in_hardware() const = 0;
  /// Any thread may call this.
  virtual bool takes(ByteView file) = 0;
  /// Writes interleaved RGB into the area, and waits for that. Returns false if nvJPEG refuses any
  /// of the files, in which case none counts as decoded.
  virtual bool decode(std::span<const PlacedImage> images, std::uint8_t* area) = 0;
};

/// Throws UnsupportedError, with the remedy, if this build or this machine lacks nvJPEG.
void require_nvjpeg();

/// Uses the JPEG unit if there is one, unless DDPBENCH_NVJPEG_BACKEND is `cuda`.
std::unique_ptr<GpuJpegDecoder> make_gpu_jpeg_decoder(cudaStream_t stream);

}  // namespace ddpbench
