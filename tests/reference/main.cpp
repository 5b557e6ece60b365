// reference_tool DOCS: writes DOCS/result.schema.json, and the tables of DOCS/reference.md that
// stand between the comments "generated: NAME" and "end". The rest of that page is kept.

#include <fmt/core.h>

#include <stdexcept>

#include "support/files.hpp"
#include "tests/reference/json_schema.hpp"
#include "tests/reference/tables.hpp"
#include "workloads/list.hpp"

namespace ddpbench::reference {
namespace {

void replace_table(std::string& page, std::string_view name, const std::string& table) {
  const std::string opening = fmt::format("<!-- generated: {} -->\n", name);
  const std::size_t begin = page.find(opening);
  const std::size_t end = page.find("<!-- ", begin + 1);
  if (begin == std::string::npos || end != page.find("<!-- end -->", begin) ||
      end == std::string::npos) {
    throw std::runtime_error(
        fmt::format("reference.md needs <!-- generated: {} -->, followed by <!-- end -->", name));
  }
  page.replace(begin, end - begin, opening + "\n" + table + "\n");
}

void write_reference(const std::filesystem::path& docs) {
  const Json schema = result_schema();
  std::string page = read_file(docs / "reference.md", kMiB);
#if DDPBENCH_WITH_WORKLOADS
  register_all_workloads();
  replace_table(page, "options", option_table());
#endif
  replace_table(page, "caveats", caveat_table());
  replace_table(page, "fields", field_table(schema));
  write_file_atomically(docs / "reference.md", page);
  write_file_atomically(docs / "result.schema.json", schema_text(schema));
}

}  // namespace
}  // namespace ddpbench::reference

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw std::runtime_error("usage: reference_tool DOCS");
    ddpbench::reference::write_reference(argv[1]);
  } catch (const std::exception& error) {
    fmt::print(stderr, "reference_tool: {}\n", error.what());
    return 1;
  }
}
