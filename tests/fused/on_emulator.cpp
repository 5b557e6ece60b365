#include "bench.hpp"

namespace ddpbench {
namespace {

class HostBackend final : public FusedBackend {
 public:
  void aside(Work work) override { work(); }
  void join() override {}
  /// Each task in another way, so that a model meets most of them.
  void run_fastest(const std::string& /*task*/, const std::vector<Work>& ways,
                   const Work& /*undo*/) override {
    ways.at(tasks_++ % ways.size())();
  }
  void sum_outer_products(const at::Tensor& left, const at::Tensor& right,
                          at::Tensor out) override {
    at::mm_out(out, left.to(at::kFloat).t(), right.to(at::kFloat));
  }

 private:
  std::size_t tasks_ = 0;
};

}  // namespace

c10::Device test_device() { return at::kCPU; }
std::unique_ptr<FusedBackend> make_test_backend() { return std::make_unique<HostBackend>(); }

}  // namespace ddpbench
