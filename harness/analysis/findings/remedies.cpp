#include "analysis/findings/remedies.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/findings/run_facts.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr double kUsableMemoryShare = 0.85;

}  // namespace

Settings larger_batch(const Result& result, int factor) {
  const std::int64_t batch = result.summary.value_or(Summary{}).batch_size.value_or(0);
  const Figure limit_mib = parse_number(setting_of(result, "memory_limit_mib"));
  double room = factor;
  for (const RankResult& rank : result.ranks) {
    const Figure memory_mib = limit_mib ? limit_mib : model_of(result, rank).memory_mib;
    if (!memory_mib || !rank.peak_allocated_mib) continue;
    room = std::min(room, kUsableMemoryShare * *memory_mib / *rank.peak_allocated_mib);
  }
  if (batch == 0 || room < 2) return {};
  return {{"batch_size", batch * (room < factor ? 2 : factor)}};
}

std::string as_flags(const Settings& changes) {
  std::vector<std::string> flags;
  for (const auto& [key, value] : changes) {
    std::string name = key;
    std::replace(name.begin(), name.end(), '_', '-');
    if (const bool* on = std::get_if<bool>(&value)) {
      flags.push_back((*on ? "--" : "--no-") + name);
    } else {
      const bool amp = key == "precision" && to_text(value) == "fp16";
      flags.push_back(fmt::format("--{} {}", name, amp ? "amp" : to_text(value)));
    }
  }
  return join(flags, " ");
}

std::string as_job_settings(const Settings& changes) {
  static const std::map<std::string, const char*> patterns = {
      {"data", "one batch replayed"},
      {"workers", "num_workers={0}"},
      {"pin_memory", "pin_memory=True"},
      {"persistent_workers", "persistent_workers=True"},
      {"normalize_on_gpu", "normalizing on the GPU"},
      {"cudnn_benchmark", "cudnn.benchmark=True"},
      {"bucket_mib", "bucket_cap_mb={0}"},
      {"sync_bn", "no SyncBatchNorm"}};
  std::vector<std::string> settings;
  for (const auto& [key, value] : changes) {
    const auto pattern = patterns.find(key);
    settings.push_back(pattern == patterns.end()
                           ? key + "=" + to_text(value)
                           : fmt::format(fmt::runtime(pattern->second), to_text(value)));
  }
  return join(settings, ", ");
}

std::string as_pytorch(const Settings& changes) {
  static const std::map<std::string, const char*> patterns = {
      {"workers", "DataLoader(num_workers={0}) or more (timm: --workers {0})"},
      {"precision", "torch.autocast(\"cuda\") with a GradScaler (timm: --amp)"},
      {"channels_last",
       "model and inputs .to(memory_format=torch.channels_last) (timm: --channels-last)"},
      {"batch_size", "DataLoader(batch_size={0}) (timm: --batch-size {0})"},
      {"pin_memory", "DataLoader(pin_memory=True) (timm: --pin-mem)"},
      {"persistent_workers", "DataLoader(persistent_workers=True)"},
      {"normalize_on_gpu",
       "PILToTensor() in place of ToTensor() and Normalize() (v2.ToImage() for NumPy arrays), and "
       "in the loop images = normalize(images.cuda(non_blocking=True) / 255)"},
      {"cudnn_benchmark", "torch.backends.cudnn.benchmark = True"},
      {"bucket_mib", "DistributedDataParallel(bucket_cap_mb={0})"},
      {"grad_compression", "model.register_comm_hook(None, default_hooks.{0}_compress_hook)"},
      {"sync_bn", "no SyncBatchNorm.convert_sync_batchnorm (timm: no --sync-bn)"}};
  static const std::map<std::string, const char*> decoders = {
      {"fast", "DALI's fn.decoders.image_random_crop on the CPU"},
      {"gpu", "DALI's mixed decoder, or torchvision.io.decode_jpeg(device=\"cuda\")"}};
  std::vector<std::string> settings;
  for (const auto& [key, value] : changes) {
    const std::string text = to_text(value);
    settings.push_back(key == "decoder"
                           ? fmt::format("{} (other code than ddpbench's, so the gain will differ)",
                                         decoders.at(text))
                           : fmt::format(fmt::runtime(patterns.at(key)), text));
  }
  return join(settings, "; ");
}

bool changes_arithmetic(const Settings& changes) {
  return changes.contains("precision") || changes.contains("batch_size") ||
         changes.contains("grad_compression") || changes.contains("sync_bn") ||
         changes.contains("decoder");
}

void recommend(Finding& finding, const Settings& changes) {
  if (changes.empty()) return;
  finding.flags = as_flags(changes);
  finding.pytorch = as_pytorch(changes);
}

}  // namespace ddpbench
