#include <fmt/core.h>

#include <array>

#include "report/document/document.hpp"
#include "report/document/svg.hpp"
#include "support/system.hpp"

namespace ddpbench {
namespace {

/// Longer tables start folded; the second limit is for one under a chart of its figures.
constexpr std::size_t kLongestOpenTable = 50;
constexpr std::size_t kLongestUnderChart = 20;

constexpr std::string_view kStyle = R"(
:root { color-scheme: light dark; --ink: #1c2430; --paper: #fff; --soft: #556070; --rule: #d5dae1;
  --grid: #e6e9ee; --answer: #eef5fb; --warning: #fff8e8; --failure: #fdeeec; --band: #f2f4f7; }
@media screen and (prefers-color-scheme: dark) {
  :root { --ink: #e6eaf0; --paper: #14181f; --soft: #a3aebd; --rule: #3a4350; --grid: #2a313c;
    --answer: #172838; --warning: #302712; --failure: #3a1c1a; --band: #1f252e; }
  svg [stroke="#1c2430"] { stroke: var(--ink); }
  svg [stroke="#e1e5ea"] { stroke: var(--grid); }
  svg [fill="#332288"] { fill: #8f7fe8; }
  svg [stroke="#332288"] { stroke: #8f7fe8; }
}
* { box-sizing: border-box; print-color-adjust: exact; -webkit-print-color-adjust: exact; }
body { margin: 0 auto; max-width: 1040px; padding: 40px; color: var(--ink); background: var(--paper);
  font: 15px/1.5 system-ui, -apple-system, "Segoe UI", Roboto, Helvetica, Arial, sans-serif; }
h1, h2, h3, li, p, dd, figcaption { overflow-wrap: anywhere; }
h1 { font-size: 28px; line-height: 1.2; margin: 0 0 8px; }
h2 { font-size: 19px; margin: 36px 0 10px; padding-bottom: 5px; border-bottom: 1px solid var(--rule); }
h3 { font-size: 15px; margin: 22px 0 6px; }
p, figcaption, summary, footer { color: var(--soft); font-size: 13.5px; margin: 6px 0; }
ul { margin: 10px 0; padding-left: 20px; font-size: 13.5px; }
li + li { margin-top: 5px; }
ul.conclusion, ul.warning { padding: 12px 18px 12px 34px; border-left: 4px solid; }
ul.conclusion { background: var(--answer); border-color: #0072b2; font-size: 15.5px; }
ul.decision { list-style: none; padding-left: 18px; }
ul.decision li:first-child { font-size: 20px; font-weight: 600; line-height: 1.3; }
li.stressed { font-weight: 600; }
ul.failure { background: var(--failure); border-color: #d5301e; }
ul.warning { background: var(--warning); border-color: #e69f00; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 3px 20px; font-size: 13.5px; }
dt { color: var(--soft); }
dd { margin: 0; }
.scroll { overflow-x: auto; margin: 10px 0; }
table { border-collapse: collapse; width: 100%; font-size: 13px; font-variant-numeric: tabular-nums; }
th, td { padding: 4px 8px; text-align: left; vertical-align: top; border-bottom: 1px solid var(--grid); }
thead th { vertical-align: bottom; color: var(--soft); font-weight: 600; border-bottom-color: #9aa4b2; }
tbody th { background: var(--band); }
.n { text-align: right; }
td.n { white-space: nowrap; }
tr.marked td { background: var(--warning); }
figure { margin: 6px 0 16px; }
figcaption { margin-bottom: 10px; }
summary { cursor: pointer; }
details.section > summary { margin: 0; padding: 9px 0; border-bottom: 1px solid var(--rule); }
details.section > summary h2 { display: inline; border: 0; font-size: 16px; color: var(--ink); }
:not(details.section) + details.section { margin-top: 28px; }
.bars { display: grid; grid-template-columns: fit-content(30%) 1fr max-content; gap: 6px 12px;
  align-items: center; font-size: 13.5px; font-variant-numeric: tabular-nums; }
.bars b { grid-column: 1 / -1; }
.bars span, .bars b { overflow-wrap: anywhere; }
.bars i { display: block; height: 20px; border-radius: 2px; }
footer { margin-top: 40px; }
svg { display: block; width: 100%; height: auto; font-size: 12px; fill: var(--ink); }
svg text { paint-order: stroke; stroke: var(--paper); stroke-width: 3px; stroke-linejoin: round; }
svg .soft { fill: var(--soft); }
svg .strong { font-weight: 600; }
svg .middle { text-anchor: middle; }
svg .end { text-anchor: end; }
@media (max-width: 700px) {
  body { padding: 14px; }
  h1 { font-size: 20px; }
  h2 { margin-top: 20px; }
  ul.conclusion { font-size: 14.5px; }
  ul.decision { padding: 10px 12px; }
  dl { grid-template-columns: fit-content(40%) 1fr; }
  .bars { grid-template-columns: fit-content(30%) 1fr fit-content(30%); }
  svg { min-width: 860px; }
}
@page { margin: 14mm; }
@media print {
  body { max-width: none; padding: 0; zoom: 0.75; }
  h2, h3, figcaption, p { break-after: avoid; }
  svg, tr, li { break-inside: avoid; }
  .scroll { overflow: visible; }
  details.section::details-content { content-visibility: visible; }
  figure + details:not([open]) { display: none; }
}
)";

std::string render_html(const Heading& heading) {
  return fmt::format("<h{0}>{1}</h{0}>\n", heading.level, escape_markup(heading.text));
}

std::string render_html(const Paragraph& paragraph) {
  return "<p>" + escape_markup(paragraph.text) + "</p>\n";
}

std::string render_html(const Sentences& sentences) {
  constexpr std::array kClasses = {"plain", "conclusion", "warning", "conclusion decision",
                                   "conclusion decision failure"};
  std::string html =
      fmt::format("<ul class=\"{}\">\n", kClasses[static_cast<std::size_t>(sentences.tone)]);
  for (std::size_t i = 0; i < sentences.items.size(); ++i) {
    html += fmt::format("<li{}>{}</li>\n", sentences.stressed == i ? " class=\"stressed\"" : "",
                        escape_markup(sentences.items[i]));
  }
  return html + "</ul>\n";
}

std::string render_html(const Facts& facts) {
  std::string html = "<dl>\n";
  for (const auto& [name, value] : facts.items) {
    html += fmt::format("<dt>{}</dt><dd>{}</dd>\n", escape_markup(name), escape_markup(value));
  }
  return html + "</dl>\n";
}

std::string cell(std::string_view tag, const Column& column, const std::string& text) {
  return fmt::format("<{0}{1}>{2}</{0}>", tag, column.numeric ? " class=\"n\"" : "",
                     escape_markup(text));
}

std::string render_html(const Table& given) {
  const Table table = with_group_rows(given);
  std::string html = "<div class=\"scroll\"><table>\n<thead><tr>";
  for (const Column& column : table.columns) html += cell("th", column, column.title);
  html += "</tr></thead>\n<tbody>\n";
  for (const Row& row : table.rows) {
    html += row.marked ? "<tr class=\"marked\">" : "<tr>";
    if (is_group(table, row)) {
      html += fmt::format("<th colspan=\"{}\">{}</th>", table.columns.size(),
                          escape_markup(row.cells[0]));
    } else {
      for (std::size_t i = 0; i < row.cells.size(); ++i)
        html += cell("td", table.columns[i], row.cells[i]);
    }
    html += "</tr>\n";
  }
  return html + "</tbody></table></div>\n";
}

std::string render_html(const Bars& bars) {
  std::string html;
  std::string group;
  for (const Bar& bar : bars.items) {
    if (bar.group != group) html += "<b>" + escape_markup(group = bar.group) + "</b>";
    html += fmt::format(
        "<span>{}</span><i style=\"width: {:.1f}%; background: {}\"></i><span>{}</span>\n",
        escape_markup(bar.label), 100 * bars.share(bar), series_colour(bar.series),
        escape_markup(bar.note));
  }
  return fmt::format("<figure><figcaption>{}</figcaption>\n<div class=\"bars\">{}</div></figure>\n",
                     escape_markup(bars.caption), html);
}

std::string render_html(const Chart& chart) {
  return fmt::format(
      "<figure><figcaption>{}</figcaption>\n<div class=\"scroll\">{}</div></figure>\n",
      escape_markup(chart.caption), chart.svg);
}

}  // namespace

std::string to_html(const Document& document) {
  // The policy keeps the page offline and free of scripts whatever a label holds.
  std::string html = fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}</title>
<style>{1}</style>
</head>
<body>
<h1>{0}</h1>
)",
                                 escape_markup(document.title), kStyle);
  bool after_chart = false;
  std::string_view end_of_section;
  for (std::size_t i = 0; i < document.blocks.size(); ++i) {
    const Block& block = document.blocks[i];
    const std::string piece = std::visit([](const auto& held) { return render_html(held); }, block);
    const auto* table = std::get_if<Table>(&block);
    const auto* heading = std::get_if<Heading>(&block);
    if (heading != nullptr && heading->level == 2 && document.folded_from &&
        i >= *document.folded_from) {
      html += fmt::format("{}<details class=\"section\"><summary>{}</summary>\n", end_of_section,
                          piece);
      end_of_section = "</details>\n";
    } else if (table != nullptr &&
               table->rows.size() > (after_chart ? kLongestUnderChart : kLongestOpenTable)) {
      html += fmt::format(
          "<details><summary>The figures as a table ({} rows)</summary>\n{}</details>\n",
          table->rows.size(), piece);
    } else {
      html += piece;
    }
    after_chart = std::holds_alternative<Chart>(block);
  }
  html += end_of_section;
  return html + fmt::format(
                    "<footer>Made by ddpbench {}. A dash stands for a figure that is unknown or "
                    "does not apply.</footer>\n</body>\n</html>\n",
                    escape_markup(ddpbench_version()));
}

}  // namespace ddpbench
