// Usage: feed_tool CONFIG...
//
// Takes `steps` batches from the feed that training would get. CONFIG.raw receives their images as
// floats in NCHW order, then their labels, and CONFIG.txt the type and layout in which they came,
// how many were decoded by hardware, CUDA and the CPU, and the number of corrupt files.

#include <ATen/ATen.h>

#include <fstream>
#include <iostream>

#include "config/study.hpp"
#include "engine/data/feed/feed.hpp"
#include "engine/data/sources/data_set_kinds.hpp"
#include "workloads/list.hpp"

namespace ddpbench {
namespace {

void write_raw(std::ofstream& file, const std::vector<at::Tensor>& parts) {
  const at::Tensor all = at::cat(parts).cpu().contiguous();
  file.write(static_cast<const char*>(all.const_data_ptr()),
             static_cast<std::streamsize>(all.nbytes()));
}

void probe(const std::string& file) {
  const Settings settings = expand(read_study(file)).front().settings;
  const bool on_gpu = make_job_config(settings).device == "cuda";
  const auto device = open_device(on_gpu ? std::optional(describe_gpu(0)) : std::nullopt);
  const Config config = make_config(settings, 1, on_gpu);
  const auto feed =
      make_loader_feed(config, open_data_set(config.data), config.workers.value(), 0, *device);
  std::vector<at::Tensor> images;
  std::vector<at::Tensor> labels;
  Batch batch;
  for (int step = 0; step < config.steps.value(); ++step) {
    batch = feed->next();
    feed->await_copy();
    images.push_back(batch.images.to(at::kFloat, false, /*copy=*/true));
    labels.push_back(batch.labels.clone());
  }
  std::ofstream raw(file + ".raw", std::ios::binary);
  write_raw(raw, images);
  write_raw(raw, labels);
  const LoaderTimes times = feed->loader_times();
  std::ofstream(file + ".txt") << batch.images.scalar_type() << ' '
                               << batch.images.suggest_memory_format() << ' ' << times.by_hardware
                               << ' ' << times.by_cuda << ' ' << times.by_cpu << ' '
                               << feed->corrupt().size() << '\n';
}

}  // namespace
}  // namespace ddpbench

int main(int argc, char** argv) {
  ddpbench::register_all_workloads();
  try {
    for (int i = 1; i < argc; ++i) ddpbench::probe(argv[i]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
