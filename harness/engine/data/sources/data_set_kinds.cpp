#include "engine/data/sources/data_set_kinds.hpp"

#include <stdexcept>

#include "support/errors.hpp"

// The first kind that accepts the value of `data` reads it. The last one accepts everything.
#define DDPBENCH_DATA_SET_KINDS(KIND) \
  KIND(generated_images_kind)         \
  KIND(shards_kind)                   \
  KIND(image_folder_kind)

namespace ddpbench {

#define DDPBENCH_DECLARE_KIND(function) DataSetKind function();
DDPBENCH_DATA_SET_KINDS(DDPBENCH_DECLARE_KIND)

namespace {

DataSetKind kind_of(const std::string& data) {
#define DDPBENCH_CALL_KIND(function) function(),
  for (const DataSetKind& kind : {DDPBENCH_DATA_SET_KINDS(DDPBENCH_CALL_KIND)}) {
    if (kind.accepts(data)) return kind;
  }
  throw std::logic_error("no kind of data set accepts " + data);
}

}  // namespace

DataSetIndex list_data_set(const std::string& data, const std::function<void()>& progress) {
  DataSetIndex index = kind_of(data).list(data, progress);
  if (index.samples.empty()) throw InputError(data + ": holds no samples");
  index.info.digest = std::hash<nlohmann::json>{}(index.samples);
  return index;
}

std::shared_ptr<const DataSet> open_data_set(const std::string& data, const DataSetIndex& index) {
  return kind_of(data).open(index);
}

std::shared_ptr<const DataSet> open_data_set(const std::string& data) {
  return open_data_set(data, list_data_set(data, [] {}));
}

}  // namespace ddpbench
