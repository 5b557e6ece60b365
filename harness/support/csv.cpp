#include "support/csv.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/spirit/home/x3.hpp>
#include <iomanip>
#include <sstream>

#include "support/errors.hpp"
#include "support/text.hpp"
#include "support/utf8.hpp"

namespace ddpbench {
namespace {

/// RFC 4180's grammar. A cell with a stray quote is taken as it stands, so every line matches.
std::vector<std::string> unquote_cells(std::string_view line, char separator) {
  namespace x3 = boost::spirit::x3;
  std::vector<std::string> cells(1);
  const auto keep = [&](auto& context) { cells.back() += x3::_attr(context); };
  const auto restart = [&](auto& /*context*/) { cells.back().clear(); };
  const auto start_next = [&](auto& /*context*/) { cells.emplace_back(); };
  const auto spaces = *x3::lit(' ');
  const auto quoted = spaces >> '"' >> *((~x3::char_('"'))[keep] | ('"' >> x3::char_('"')[keep])) >>
                      '"' >> spaces >> !~x3::char_(separator);
  const auto plain = x3::eps[restart] >> *(~x3::char_(separator))[keep];
  const char* first = line.data();
  x3::parse(first, first + line.size(), (quoted | plain) % x3::lit(separator)[start_next]);
  return cells;
}

std::string_view trimmed_cell(std::string_view cell) {
  return !cell.empty() && cell.front() > ' ' && cell.back() > ' ' ? cell : trim(cell);
}

}  // namespace

CsvSplitter CsvSplitter::for_header(std::string_view header) {
  // The wrong separator cuts quoted cells apart, and leaves their quotes in.
  const auto cells = [&](char separator) {
    CsvSplitter splitter(separator);
    return std::ranges::count_if(splitter.split(header), [](std::string_view cell) {
      return cell.find('"') == std::string_view::npos;
    });
  };
  return CsvSplitter(
      std::max({',', ';', '\t'}, [&](char a, char b) { return cells(a) < cells(b); }));
}

const std::vector<std::string_view>& CsvSplitter::split(std::string_view line) {
  cells_.clear();
  if (line.find('"') != std::string_view::npos) {
    unquoted_ = unquote_cells(line, separator_);
    for (const std::string& cell : unquoted_) cells_.push_back(trimmed_cell(cell));
    return cells_;
  }
  for (std::size_t start = 0, end = 0; start <= line.size(); start = end + 1) {
    end = std::min(line.find(separator_, start), line.size());
    cells_.push_back(trimmed_cell(line.substr(start, end - start)));
  }
  return cells_;
}

std::optional<double> CsvSplitter::number(std::string_view cell) const {
  if (const auto value = parse_number(cell)) return value;
  const std::size_t comma = cell.find(',');
  if (comma == std::string_view::npos) return std::nullopt;
  const bool may_group_thousands = cell.size() - comma == 4 && !cell.starts_with('0');
  if (may_group_thousands && separator_ != ';') return std::nullopt;
  return parse_number(std::string(cell).replace(comma, 1, 1, '.'));
}

CsvReader::CsvReader(const std::filesystem::path& path, std::optional<char> separator)
    : lines_(path), splitter_(separator.value_or(',')), separator_known_(separator.has_value()) {}

bool CsvReader::next() {
  while (const auto line = lines_.next()) {
    line_ = *line;
    if (line_.text.size() > kLongestLine) fail(fmt::format("longer than {} bytes", kLongestLine));
    if (line_.text.find_first_not_of(",;\" \t") == std::string_view::npos) continue;
    // Excel takes a first line such as "sep=;" as the name of the separator.
    if (line_.number == 1 && line_.text.size() == 5 && line_.text.starts_with("sep=")) continue;
    if (!separator_known_) splitter_ = CsvSplitter::for_header(line_.text);
    separator_known_ = true;
    cells_ = &splitter_.split(line_.text);
    return true;
  }
  return false;
}

void CsvReader::fail(std::string_view why) const {
  throw InputError(fmt::format("{}: line {}: {}", lines_.path().string(), line_.number, why));
}

std::string csv_text(std::string_view raw) {
  std::string clean(trim(printable(raw)));
  return clean.find_first_of("=+-@") == 0 ? "'" + clean : clean;
}

std::string csv_row(const std::vector<std::string>& cells) {
  std::string row;
  for (const std::string& cell : cells) {
    if (&cell != cells.data()) row += ',';
    if (cell.find_first_of(",;\"\t\r\n") == std::string::npos) {
      row += cell;
    } else {
      std::ostringstream quoted;
      quoted << std::quoted(cell, '"', '"');
      row += quoted.str();
    }
  }
  return row + '\n';
}

}  // namespace ddpbench
