#include "engine/data/sources/kinds/image_folder.hpp"

#include "engine/data/sources/image_file.hpp"
#include "engine/data/sources/kinds/file_list.hpp"

namespace ddpbench {
namespace {

class ImageFolder : public DataSet {
 public:
  explicit ImageFolder(const DataSetIndex& index) : DataSet(index.info), files_(index.samples) {}

  std::size_t size() const override { return files_.size(); }
  int label(std::size_t index) const override { return files_.label(index); }
  void read(std::size_t index, Bytes& bytes) const override { read_image_file(file(index), bytes); }
  std::string name(std::size_t index) const override { return files_.path(index); }

 private:
  FileList files_;
};

}  // namespace

std::shared_ptr<const DataSet> open_image_folder(const DataSetIndex& index) {
  return std::make_shared<ImageFolder>(index);
}

DataSetKind image_folder_kind() {
  return {.accepts = [](const std::string&) { return true; },
          .list = list_image_folder,
          .open = open_image_folder};
}

}  // namespace ddpbench
