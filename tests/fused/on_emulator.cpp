#include "bench.hpp"

namespace ddpbench {
namespace {

class HostBackend final : public FusedBackend {
 public:
  void aside(std::function<void()> work) override { work(); }
  void join() override {}
  void sum_outer_products(const at::Tensor& left, const at::Tensor& right,
                          at::Tensor out) override {
    at::mm_out(out, left.to(at::kFloat).t(), right.to(at::kFloat));
  }
};

}  // namespace

c10::Device test_device() { return at::kCPU; }
std::unique_ptr<FusedBackend> make_test_backend() { return std::make_unique<HostBackend>(); }

}  // namespace ddpbench
