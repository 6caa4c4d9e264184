//===- Gpu.h - A back end for PyTorch's CUDA key, over host memory --------===//
//
// PyTorch has no stable ABI for back ends, so `_native.py` compiles these
// files against the installed release, as one unit.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_PRETEND_GPU_H
#define GRAFT_PRETEND_GPU_H

#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include <string>
#include <utility>
#include <vector>

namespace graft::pretend {

inline const c10::Device kGpu(c10::kCUDA, 0);

/// Throws unless the index means the one GPU.
void checkIndex(c10::DeviceIndex index);

c10::Allocator *gpuAllocator();
c10::Allocator *pinnedAllocator();
bool isPinned(const void *address);
/// While one exists, what its thread allocates on the host is meant for the
/// GPU, and is refused if the GPU has no room for it.
struct AllocatingForGpu {
  AllocatingForGpu();
  ~AllocatingForGpu();
};
/// Gives the memory of a host storage to the GPU, without a copy.
c10::DataPtr adoptMemory(c10::Storage host);

const at::Generator &defaultGenerator();
at::Generator makeGenerator();
/// Advances a generator of the GPU, and returns the seed for one operator.
uint64_t nextSeed(const at::Generator &generator);

/// Host tensors over the memory of the GPU tensors that one call is given.
class Aliases {
public:
  at::Tensor toHost(const at::Tensor &gpu);
  c10::Storage toHost(const c10::Storage &gpu);
  /// An alias gives its original back, and a new tensor moves to the GPU.
  at::Tensor toGpu(const at::Tensor &host);
  /// Gives each original the shape and the memory that its alias now has.
  void writeBack();

private:
  c10::Storage toGpu(const c10::Storage &host);

  template <typename T>
  struct Pair {
    T gpu, host;
  };
  std::vector<Pair<at::Tensor>> tensors;
  std::vector<Pair<c10::Storage>> storages;
};

/// The value with `convert` applied to it, or to each item if it is a list.
template <typename Convert>
c10::IValue mapItems(const c10::IValue &value, const Convert &convert) {
  if (!value.isList() || value.isIntList() || value.isDoubleList())
    return convert(value);
  c10::impl::GenericList result(value.toList().elementType());
  for (const c10::IValue &item : value.toListRef())
    result.push_back(mapItems(item, convert));
  return result;
}

inline bool isWritten(const c10::Argument &argument) {
  return argument.alias_info() && argument.alias_info()->isWrite();
}

/// Whether the operator is a matrix product or a convolution.
bool sumsProducts(const std::string &name);

/// Runs an operator's kernel for `key` on host tensors, and returns its
/// results. Where a GPU computes halves in fp32, so does this.
c10::Stack runWithGpuPrecision(const c10::OperatorHandle &op,
                               c10::DispatchKey key, c10::Stack arguments);

} // namespace graft::pretend

#endif
