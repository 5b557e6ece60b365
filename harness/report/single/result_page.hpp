#pragma once

#include "report/compare/report.hpp"
#include "report/document/document.hpp"

namespace ddpbench {

enum class PageLength {
  brief,    ///< The answer, its caveats, the findings and the main figures.
  verbose,  ///< Then everything else.
  html      ///< The same with charts.
};

inline PageLength page_length(bool html, bool verbose) {
  if (html) return PageLength::html;
  return verbose ? PageLength::verbose : PageLength::brief;
}

/// The page of a report that holds one result.
Document result_page(const Report& report, PageLength length);
Document result_page(const Result& result, PageLength length);

}  // namespace ddpbench
