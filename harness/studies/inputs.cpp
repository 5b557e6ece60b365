#include "studies/inputs.hpp"

#include "data/generated.hpp"
#include "layers/weights.hpp"
#include "workloads/workload.hpp"

namespace ddpbench {

void Inputs::prepare(const Config& config, const std::function<void()>& progress) {
  if (!config.synthetic() && !folders_.contains(config.data)) {
    const std::filesystem::path folder =
        config.data_is_folder() ? std::filesystem::path(config.data) : generated_image_folder();
    folders_[config.data] = std::make_shared<ImageFolder>(index_image_folder(folder, progress));
  }
  if (config.weights) check_weights(*make_workload(config, classes(config)), *config.weights);
}

std::shared_ptr<const ImageFolder> Inputs::images(const Config& config) const {
  return config.synthetic() ? nullptr : folders_.at(config.data);
}

std::int64_t Inputs::classes(const Config& config) const {
  constexpr std::size_t kImageNetClasses = 1000;
  const auto folder = images(config);
  return static_cast<std::int64_t>(std::max(kImageNetClasses, folder ? folder->classes.size() : 0));
}

}  // namespace ddpbench
