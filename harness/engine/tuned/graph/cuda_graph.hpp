#pragma once

#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAGuard.h>

#include <functional>

#include "engine/runtime/cuda_streams.hpp"
#include "engine/timing/timeline.hpp"

namespace ddpbench {

using GraphPool = decltype(at::cuda::graph_pool_handle());

/// Runs `work` in order with the current stream, but on the one that graphs are captured on. A
/// first run there lets the libraries tune and allocate, which they cannot do during a capture.
inline void rehearse(const std::function<void()>& work) {
  const auto current = c10::cuda::getCurrentCUDAStream();
  const auto stream = lasting_stream(StreamUse::capture);
  follow(stream, current);
  const c10::cuda::CUDAStreamGuard guard(stream);
  work();
  follow(current, stream);
}

/// A CUDA graph whose intervals go on the timeline at every replay.
class TimedGraph {
 public:
  /// Graphs that share a memory pool must not run at the same time.
  TimedGraph(Timeline& timeline, GraphPool pool, const std::function<void()>& work)
      : timeline_(timeline) {
    const c10::cuda::CUDAStreamGuard guard(lasting_stream(StreamUse::capture));
    // The loader's and the recorder's threads go on using CUDA meanwhile.
    graph_.capture_begin(pool, cudaStreamCaptureModeThreadLocal);
    try {
      script_ = timeline.capture(work);
    } catch (const std::exception&) {
      abandon();
      throw;
    }
    graph_.capture_end();
  }

  void replay() {
    timeline_.replay(script_, [&] { graph_.replay(); });
  }

 private:
  /// Takes the stream out of capture mode. That may fail too, but the first error is the cause.
  void abandon() noexcept {
    try {
      graph_.capture_end();
    } catch (const std::exception&) {
      cudaGetLastError();
    }
  }

  Timeline& timeline_;
  at::cuda::CUDAGraph graph_;
  Timeline::Script script_;
};

}  // namespace ddpbench
