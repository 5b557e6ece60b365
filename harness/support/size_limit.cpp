#include "support/size_limit.hpp"

#include <fmt/core.h>

#include "support/errors.hpp"
#include "support/files.hpp"

namespace ddpbench {

void refuse_too_large(const std::filesystem::path& path, std::size_t limit) {
  throw InputError(fmt::format("{}: larger than the limit of {:g} MiB", path.string(),
                               static_cast<double>(limit) / kMiB));
}

std::size_t size_within_limit(const std::filesystem::path& path, std::size_t limit) {
  std::error_code error;
  const auto size = std::filesystem::file_size(path, error);
  if (error) return 0;
  if (size > limit) refuse_too_large(path, limit);
  return size;
}

}  // namespace ddpbench
