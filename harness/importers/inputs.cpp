#include "importers/inputs.hpp"

namespace ddpbench {

ResultSet read_input(const std::filesystem::path& path, const ImportOptions& /*options*/) {
  return read_results(path);
}

}  // namespace ddpbench
