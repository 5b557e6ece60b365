#include "report/export/formats.hpp"

#include "report/sections/assemble.hpp"
#include "report/single/result_page.hpp"
#include "support/verbosity.hpp"

namespace ddpbench {

std::string render(const Report& report, Format format) {
  if (format == Format::csv) return to_csv(report);
  if (format == Format::json) return to_json(report);
  if (has_one_result(report)) {
    return render(result_page(report, page_length(format == Format::html, is_verbose())), format);
  }
  return render(report_document(report, format == Format::html), format);
}

std::string render(const Document& document, Format format) {
  if (format == Format::html) return to_html(document);
  return format == Format::markdown ? to_markdown(document) : to_plain_text(document);
}

}  // namespace ddpbench
