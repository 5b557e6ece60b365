#include "engine/layers/weights.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>

#include "support/errors.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

using namespace std::string_literals;

std::vector<std::pair<at::Tensor, StoredTensor>> match(const Model& model,
                                                       const std::filesystem::path& file) {
  const auto mismatch = [&](const std::string& what) {
    return InputError(
        fmt::format("weights {}: {}; are they for this workload?", file.string(), what));
  };
  TensorIndex index = read_safetensors_index(file);
  const WeightNames names = model.weight_names();
  const auto take = [&](const std::string& name) {
    for (const std::string& prefix : {""s, "module."s, names.prefix, "module." + names.prefix}) {
      if (auto found = index.extract(prefix + name)) return found;
    }
    return TensorIndex::node_type();
  };
  std::vector<std::pair<at::Tensor, StoredTensor>> pairs;
  for (const auto& [name, tensor] : names.tensors) {
    const auto found = take(name);
    if (!found && name.ends_with("num_batches_tracked")) continue;
    if (!found) throw mismatch(in_quotes(name) + " is missing");
    if (const auto shape = tensor.sizes().vec(); shape != found.mapped().shape) {
      throw mismatch(
          fmt::format("{} has shape {}, not {}", in_quotes(name), found.mapped().shape, shape));
    }
    pairs.emplace_back(tensor, found.mapped());
  }
  for (const std::string& name : names.ignored) take(name);
  if (!index.empty()) throw mismatch("the model has no " + in_quotes(index.begin()->first));
  return pairs;
}

}  // namespace

void check_weights(const Model& model, const std::filesystem::path& file) { match(model, file); }

void load_weights(Model& model, const std::filesystem::path& file) {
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
