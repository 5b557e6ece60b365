#include "report/probe_sections.hpp"

#include "report/imported_text.hpp"

namespace ddpbench {

std::vector<std::string> probe_conclusions(const Result& result) {
  if (!result.collectives) return {};
  return {describe_collectives(*result.collectives)};
}

void add_probe_sections(Document& document, const Result& result, bool /*with_charts*/, int level) {
  document.add_section({"Collectives by message size", level}, collective_blocks(result));
}

}  // namespace ddpbench
