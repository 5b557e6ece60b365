#pragma once

#include <array>
#include <string>
#include <string_view>

#include "report/compare/study.hpp"
#include "report/document/document.hpp"

namespace ddpbench {

enum class Format { text, markdown, csv, json, html };
inline constexpr std::array<std::string_view, 5> kFormatNames = {"text", "markdown", "csv", "json",
                                                                 "html"};

/// Only HTML reads the steps.csv files, and so can throw InputError for a damaged one.
std::string render(const Study& study, Format format);

Document study_document(const Study& study, bool with_charts);
std::string to_csv(const Study& study);
std::string to_json(const Study& study);

}  // namespace ddpbench
