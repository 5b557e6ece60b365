#pragma once

#include <array>
#include <string>
#include <string_view>

#include "report/compare/report.hpp"
#include "report/document/document.hpp"

namespace ddpbench {

enum class Format { text, markdown, csv, json, html };
inline constexpr std::array<std::string_view, 5> kFormatNames = {"text", "markdown", "csv", "json",
                                                                 "html"};

/// Only HTML reads the steps.csv files, and so can throw InputError for a damaged one.
std::string render(const Report& report, Format format);
/// As HTML or Markdown, and otherwise as text.
std::string render(const Document& document, Format format);

std::string to_csv(const Report& report);
std::string to_json(const Report& report);

}  // namespace ddpbench
