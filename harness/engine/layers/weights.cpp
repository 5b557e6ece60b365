#include "engine/layers/weights.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>

#include "support/errors.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

std::vector<std::pair<at::Tensor, StoredTensor>> match(const torch::nn::Module& model,
                                                       const std::filesystem::path& file) {
  const auto mismatch = [&](const std::string& what) {
    return InputError(
        fmt::format("weights {}: {}; are they for this workload?", file.string(), what));
  };
  TensorIndex index = read_safetensors_index(file);
  auto state = model.named_parameters();
  state.update(model.named_buffers());
  std::vector<std::pair<at::Tensor, StoredTensor>> pairs;
  for (const auto& item : state) {
    auto found = index.extract(item.key());
    if (!found) found = index.extract("module." + item.key());
    if (!found && item.key().ends_with("num_batches_tracked")) continue;
    if (!found) throw mismatch(in_quotes(item.key()) + " is missing");
    if (const auto shape = item.value().sizes().vec(); shape != found.mapped().shape) {
      throw mismatch(fmt::format("{} has shape {}, not {}", in_quotes(item.key()),
                                 found.mapped().shape, shape));
    }
    pairs.emplace_back(item.value(), found.mapped());
  }
  if (!index.empty()) throw mismatch("the model has no " + in_quotes(index.begin()->first));
  return pairs;
}

}  // namespace

void check_weights(const torch::nn::Module& model, const std::filesystem::path& file) {
  match(model, file);
}

void load_weights(torch::nn::Module& model, const std::filesystem::path& file) {
  const at::NoGradGuard no_grad;
  for (const auto& [tensor, stored] : match(model, file)) tensor.copy_(read_tensor(file, stored));
}

at::Tensor read_tensor(const std::filesystem::path& file, const StoredTensor& stored) {
  at::Tensor values = at::empty(stored.shape, stored.type);
  std::ifstream in(file, std::ios::binary);
  in.seekg(static_cast<std::streamoff>(stored.offset));
  in.read(static_cast<char*>(values.data_ptr()), static_cast<std::streamsize>(stored.bytes));
  if (!in) throw InputError(fmt::format("weights {}: cannot be read", file.string()));
  return values;
}

}  // namespace ddpbench
