#include "fuzz.hpp"
#include "importers/inputs.hpp"
#include "results/io/json.hpp"

void ddpbench::read_bytes(std::string_view bytes, const Scratch& folder) {
  const ImportOptions sized{.global_batch = 1024, .world_size = 8};
  const auto file = folder.write("train.log", bytes);
  for (const StoredResult& stored :
       read_log(file, bytes.size() % 2 == 0 ? sized : ImportOptions{}).results) {
    must_work([&] { from_json_text<Result>(to_json_text(stored.result), "again"); });
  }
}
