#include "engine/data/sources/data_set_view.hpp"

#include <optional>

namespace ddpbench {
namespace {

/// Cuts the list of samples wherever it passes from one run of the whole data set to another.
std::vector<std::size_t> run_ends_in(const std::vector<std::size_t>& samples,
                                     const std::vector<std::size_t>& whole_ends) {
  const auto run_at = [&](std::size_t i) { return run_holding(whole_ends, samples[i]).number; };
  std::vector<std::size_t> ends;
  for (std::size_t i = 1; i <= samples.size(); ++i) {
    if (i == samples.size() || run_at(i) != run_at(i - 1)) ends.push_back(i);
  }
  return ends;
}

class DataSetView : public DataSet {
 public:
  DataSetView(std::shared_ptr<const DataSet> whole, std::optional<std::vector<std::size_t>> samples,
              std::optional<std::vector<int>> labels)
      : DataSet(whole->info()),
        whole_(std::move(whole)),
        samples_(std::move(samples)),
        labels_(std::move(labels)) {
    if (const ShardLayout* layout = whole_->shard_layout(); layout != nullptr && samples_) {
      own_layout_ = ShardLayout{run_ends_in(*samples_, layout->shard_ends),
                                run_ends_in(*samples_, layout->block_ends)};
    }
  }

  std::size_t size() const override { return samples_ ? samples_->size() : whole_->size(); }
  int label(std::size_t index) const override {
    const int own = whole_->label(in_whole(index));
    return labels_ ? labels_->at(own) : own;
  }
  void read(std::size_t index, Bytes& bytes) const override {
    whole_->read(in_whole(index), bytes);
  }
  std::string name(std::size_t index) const override { return whole_->name(in_whole(index)); }
  std::filesystem::path file(std::size_t index) const override {
    return whole_->file(in_whole(index));
  }
  const ShardLayout* shard_layout() const override {
    return own_layout_ ? &*own_layout_ : whole_->shard_layout();
  }
  void drop_buffers() const override { whole_->drop_buffers(); }

 private:
  std::size_t in_whole(std::size_t index) const { return samples_ ? samples_->at(index) : index; }

  std::shared_ptr<const DataSet> whole_;
  std::optional<std::vector<std::size_t>> samples_;
  std::optional<std::vector<int>> labels_;
  std::optional<ShardLayout> own_layout_;
};

}  // namespace

std::shared_ptr<const DataSet> with_labels(std::shared_ptr<const DataSet> images,
                                           std::vector<int> labels) {
  return std::make_shared<DataSetView>(std::move(images), std::nullopt, std::move(labels));
}

std::shared_ptr<const DataSet> subset_of(std::shared_ptr<const DataSet> images,
                                         std::vector<std::size_t> samples) {
  return std::make_shared<DataSetView>(std::move(images), std::move(samples), std::nullopt);
}

}  // namespace ddpbench
