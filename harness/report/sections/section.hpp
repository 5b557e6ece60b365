#pragma once

#include <string_view>

#include "report/compare/report.hpp"
#include "report/document/document.hpp"
#include "report/sections/section_list.hpp"

// The sections of a report. Each is defined in this folder, and listed in section_list.hpp.
namespace ddpbench {

/// Where a section on one result appears, besides the report on that result alone.
enum class Topic {
  details,    ///< In the terminal after `run` or `import`, and for each case of a larger report.
  probe,      ///< The same, and in the terminal after `allreduce`, `loader` or `predict`.
  diagnosis,  ///< In the terminal after `diagnose`, and for each case of a larger report.
  findings    ///< In the terminal after `run`, `import` or `diagnose`.
};

/// A section on one result. It is left out if its blocks hold nothing but paragraphs. Its charts
/// appear only in HTML.
struct ResultSection {
  std::string_view title;  ///< Empty if the blocks bring their own headings, of level 2.
  bool (*applies)(const Result&) = nullptr;  ///< Null means always.
  Blocks (*blocks)(const Result&) = nullptr;
  Topic topic = Topic::details;
};

/// A section on all the results of a report, under the same rules. `with_charts` lets it skip work
/// whose charts would be dropped.
struct ReportSection {
  std::string_view title;
  bool (*applies)(const Report&) = nullptr;
  Blocks (*blocks)(const Report&, bool with_charts) = nullptr;
  int level = 2;      ///< 3 makes it a part of the section before it.
  bool open = false;  ///< It stays in view where a decision folds the other sections away.
};

#define DDPBENCH_DECLARE_SECTION(Type, name) extern const Type name;
DDPBENCH_SECTIONS(DDPBENCH_DECLARE_SECTION)
#undef DDPBENCH_DECLARE_SECTION

/// Whether it compares training rates, and so opens with a decision.
bool opens_with_decision(const Report& report);
inline bool has_one_result(const Report& report) { return report.stored.size() == 1; }
inline bool has_several_results(const Report& report) { return !has_one_result(report); }
inline const Result& only_result(const Report& report) { return *report.stored.begin()->first; }

/// For a section whose title varies: `body` under a heading, or nothing if it has nothing to show.
inline Blocks titled(std::string title, Blocks body) {
  Document section;
  section.add_section({std::move(title)}, std::move(body));
  return std::move(section.blocks);
}

}  // namespace ddpbench
