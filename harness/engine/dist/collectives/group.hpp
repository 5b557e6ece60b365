#pragma once

#include <ATen/core/ivalue.h>

#include <functional>
#include <memory>
#include <string>
#include <torch/csrc/distributed/c10d/ProcessGroup.hpp>

#include "engine/dist/collectives/transport.hpp"
#include "engine/dist/job/store.hpp"

namespace ddpbench {

/// A c10d process group. Its collectives run one after another, in the order of the calls.
class Group {
 public:
  using Future = c10::intrusive_ptr<c10::ivalue::Future>;

  virtual ~Group() = default;

  int rank() const { return process_group_->getRank(); }
  int size() const { return process_group_->getSize(); }
  std::string transport() const { return transport_; }
  const c10::intrusive_ptr<c10d::ProcessGroup>& process_group() const { return process_group_; }

  /// Blocking collectives: they hold up the GPU's current stream, or the calling CPU thread.
  void all_reduce(const at::Tensor& values) const;
  void all_gather(at::Tensor all, at::Tensor own) const;

  /// Runs `task` so that it overlaps later compute, but starts after the compute queued so far. On
  /// a GPU it is called at once, on another stream. On a CPU another thread calls it later.
  virtual Future in_background(std::function<at::Tensor()> task) = 0;

 protected:
  void attach(const c10::intrusive_ptr<c10d::Store>& store,
              const c10::intrusive_ptr<c10d::Backend>& backend, c10::DeviceType device,
              std::string transport);

 private:
  c10::intrusive_ptr<c10d::ProcessGroup> process_group_;
  std::string transport_;
};

struct GroupPlace {
  Store store;
  std::string name;
  int rank = 0;
  int size = 1;
};

std::unique_ptr<Group> make_host_group(const GroupPlace& place,
                                       std::unique_ptr<Transport> transport);
std::unique_ptr<Group> make_nccl_group(const GroupPlace& place, c10::Device device,
                                       double timeout_s);

}  // namespace ddpbench
