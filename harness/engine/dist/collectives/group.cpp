#include "engine/dist/collectives/group.hpp"

#include "engine/runtime/torch_versions.hpp"

namespace ddpbench {

void Group::attach(const c10::intrusive_ptr<c10d::Store>& store,
                   const c10::intrusive_ptr<c10d::Backend>& backend, c10::DeviceType device,
                   std::string transport) {
  using Type = c10d::ProcessGroup::BackendType;
  const Type type = device == c10::kCUDA ? Type::NCCL : Type::CUSTOM;
  process_group_ =
      c10::make_intrusive<c10d::ProcessGroup>(store, backend->getRank(), backend->getSize());
  process_group_->setDefaultBackend(type);
  process_group_->setBackend(device, type, backend);
  transport_ = std::move(transport);
}

// With asyncOp off NCCL uses the current stream and returns no Work, as for Python's default.

void Group::all_reduce(const at::Tensor& values) const {
  std::vector<at::Tensor> tensors = {values};
  c10d::AllreduceOptions options;
  options.asyncOp = false;
  if (const auto work = process_group_->allreduce(tensors, options)) work->wait();
}

void Group::all_gather(at::Tensor all, at::Tensor own) const {
  c10d::AllgatherOptions options;
  options.asyncOp = false;
  if (const auto work = all_gather_single(*process_group_, all, own, options)) work->wait();
}

}  // namespace ddpbench
