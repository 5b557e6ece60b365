#include "analysis/predict/traffic.hpp"

#include <map>

#include "analysis/compare/configuration.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

// PyTorch's defaults.
constexpr double kFirstBucketMib = 1;
constexpr double kBucketMib = 25;
constexpr double kLargestBucketMib = 1e6;

struct OpenBucket {
  std::int64_t values = 0;
  bool first = true;
};

}  // namespace

Traffic ddp_traffic(const ModelShape& shape, const Settings& config) {
  const bool compressed = to_text(setting_of(config, "grad_compression")).ends_with("16");
  const double given_mib = parse_number(to_text(setting_of(config, "bucket_mib"))).value_or(0);
  const bool given = given_mib > 0 && given_mib <= kLargestBucketMib;
  double total = 0;
  for (const TensorShape& tensor : shape.tensors) total += tensor.work;

  Traffic traffic{.buffer_bytes = shape.buffer_bytes};
  double done = 0;
  std::map<int, OpenBucket> by_width;  // DDP never mixes two types in a bucket.
  const auto send = [&](int width) {
    traffic.buckets.push_back({by_width[width].values * (compressed ? 2 : width), done / total});
    by_width[width] = {.first = false};
  };
  for (auto tensor = shape.tensors.rbegin(); tensor != shape.tensors.rend(); ++tensor) {
    const int width = tensor->value_bytes;
    done += tensor->work;
    if (tensor->norm) traffic.norms.push_back({2 * tensor->values * width, done / total});
    OpenBucket& bucket = by_width[width];
    bucket.values += tensor->values;
    const double cap_mib = given ? given_mib : bucket.first ? kFirstBucketMib : kBucketMib;
    if (bucket.values * width >= static_cast<std::int64_t>(cap_mib * kMiB)) send(width);
  }
  for (const auto& [width, bucket] : by_width) {
    if (bucket.values > 0) send(width);
  }
  return traffic;
}

}  // namespace ddpbench
