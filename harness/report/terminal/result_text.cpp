#include "report/terminal/result_text.hpp"

#include "report/single/result_page.hpp"

namespace ddpbench {

std::string render_run_text(const Result& result, bool verbose) {
  return to_plain_text(result_page(result, page_length(/*html=*/false, verbose)));
}

Document probe_document(const Result& result, bool with_charts) {
  return result_page(result, page_length(with_charts, is_verbose()));
}

}  // namespace ddpbench
