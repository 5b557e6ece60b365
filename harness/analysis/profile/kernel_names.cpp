#include "analysis/profile/kernel_names.hpp"

#include <algorithm>
#include <initializer_list>

#include "support/text.hpp"

namespace ddpbench {

bool is_collective_kernel(std::string_view name) {
  return name.find("nccl") != std::string_view::npos || name.find("rccl") != std::string_view::npos;
}

std::string_view kernel_kind(std::string_view name) {
  const std::string text = lower(name);
  const auto has = [&](std::initializer_list<std::string_view> words) {
    return std::any_of(words.begin(), words.end(),
                       [&](std::string_view word) { return text.find(word) != std::string::npos; });
  };
  if (is_collective_kernel(text)) return "communication";
  if (has({"nchwtonhwc", "nhwctonchw", "tensortransform", "converttensor", "addpadding"})) {
    return "layout";
  }
  // These families also have members for the ordinary cores, and helpers that multiply nothing.
  if (has({"ffma", "hfma", "dfma", "simt", "workspace", "split_k_kernel", "splitkreduce"})) {
    return "other";
  }
  // The tuned engine's kernels with matrix instructions. Its others normalise and pool.
  if (has({"fused_product", "fused_convolution", "stem_convolution", "centre_with_gram"}))
    return "tensor_core";
  const bool multiplies_tiles =
      has({"tensorop", "wmma", "hmma", "gmma", "xmma", "nvjet", "h884", "s884", "h1688", "s1688",
           "h16816", "s16816", "first_layer", "flash_fwd", "flash_bwd", "fmha"}) ||
      (has({"cudnn_generated"}) && has({"conv", "matmul", "sdpa"}));
  return multiplies_tiles ? "tensor_core" : "other";
}

std::string short_kernel_name(std::string name) {
  constexpr std::size_t kLongest = 200;
  for (const std::string_view word :
       {"void ", "at::native::", "(anonymous namespace)::", "cudnn::engines_precompiled::",
        "_execute_kernel__5x_cudnn"}) {
    for (auto at = name.find(word); at != std::string::npos; at = name.find(word, at)) {
      name.erase(at, word.size());
    }
  }
  return name.substr(0, kLongest);
}

}  // namespace ddpbench
