#include "fuzz.hpp"
#include "importers/traces/traces.hpp"
#include "results/io/json.hpp"

// A zero byte starts another rank's file.
void ddpbench::read_bytes(std::string_view bytes, const Scratch& folder) {
  const std::size_t end = bytes.find('\0');
  std::vector<std::filesystem::path> files = {folder.write("rank0.json", bytes.substr(0, end))};
  if (end < bytes.size()) files.push_back(folder.write("rank1.json", bytes.substr(end + 1)));
  const StoredResult stored = read_traces(files, {.global_batch = 64}).results.at(0);
  must_work([&] { from_json_text<Result>(to_json_text(stored.result), "again"); });
}
