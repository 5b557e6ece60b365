#include "engine/layers/safetensors.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

using Json = nlohmann::json;

constexpr std::uint64_t kMaxHeaderBytes = 4 * kMiB;
constexpr int kMaxDepth = 8;

StoredTensor read_entry(const std::string& name, const Json& entry, std::uint64_t data_start,
                        std::uint64_t data_bytes) {
  static const std::map<std::string, c10::ScalarType> types = {
      {"F64", c10::kDouble},    {"F32", c10::kFloat}, {"F16", c10::kHalf},
      {"BF16", c10::kBFloat16}, {"I64", c10::kLong},  {"I32", c10::kInt}};
  const auto type_name = entry.at("dtype").get<std::string>();
  const auto type = types.find(type_name);
  if (type == types.end()) {
    throw InputError(
        fmt::format("{} has the unsupported type {}", in_quotes(name), in_quotes(type_name)));
  }
  // The JSON library would cast a number such as 1e308 unchecked.
  for (const char* field : {"data_offsets", "shape"}) {
    for (const Json& number : entry.at(field)) {
      if (number.is_number_integer()) continue;
      throw InputError(fmt::format("the {} of {} must be whole numbers", field, in_quotes(name)));
    }
  }
  const auto [begin, end] = entry.at("data_offsets").get<std::array<std::uint64_t, 2>>();
  if (begin > end || end > data_bytes) {
    throw InputError(
        fmt::format("{} lies outside the file, which may be cut short", in_quotes(name)));
  }
  StoredTensor tensor{type->second, entry.at("shape").get<std::vector<std::int64_t>>(),
                      data_start + begin, end - begin};
  std::uint64_t bytes = c10::elementSize(tensor.type);
  bool valid = true;
  for (const std::int64_t side : tensor.shape) {
    valid = valid && side >= 0 && !__builtin_mul_overflow(bytes, side, &bytes);
  }
  if (!valid || bytes != tensor.bytes) {
    throw InputError(fmt::format("the shape of {} does not match its size", in_quotes(name)));
  }
  return tensor;
}

TensorIndex read_index(const std::filesystem::path& file) {
  std::error_code error;
  const std::uint64_t size = std::filesystem::file_size(file, error);
  if (error) throw InputError(error.message());
  std::ifstream in(file, std::ios::binary);
  if (!in) throw InputError(std::strerror(errno));
  std::uint64_t length = 0;
  in.read(reinterpret_cast<char*>(&length), sizeof length);
  if (!in || in.peek() != '{' || length > size - sizeof length) {
    throw InputError(
        "not a safetensors file; convert a PyTorch checkpoint with safetensors.torch.save_file");
  }
  if (length > kMaxHeaderBytes) throw InputError("its header is larger than the limit of 4 MiB");
  std::string text(length, '\0');
  in.read(text.data(), static_cast<std::streamsize>(length));
  const Json header =
      Json::parse(text, [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
        if (depth > kMaxDepth) throw InputError("its header is nested too deeply");
        return true;
      });
  const std::uint64_t data_start = sizeof length + length;
  TensorIndex index;
  for (const auto& entry : header.items()) {
    if (entry.key() == "__metadata__") continue;
    index[entry.key()] = read_entry(entry.key(), entry.value(), data_start, size - data_start);
  }
  return index;
}

}  // namespace

TensorIndex read_safetensors_index(const std::filesystem::path& file) {
  try {
    return read_index(file);
  } catch (const Json::exception& error) {
    throw InputError(
        fmt::format("weights {}: damaged header: {:.200}", file.string(), error.what()));
  } catch (const InputError& error) {
    throw InputError(fmt::format("weights {}: {}", file.string(), error.what()));
  }
}

}  // namespace ddpbench
