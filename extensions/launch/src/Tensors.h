//===- Tensors.h - Reads tensors and arrays -------------------------------===//
//
// Each of a tensor's Python methods takes about a tenth of a launch. Where they
// can only be PyTorch's own, its stable C functions are called in their place.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_LAUNCH_TENSORS_H
#define GRAFT_LAUNCH_TENSORS_H

#include "Kinds.h"

namespace graft::launch {

/// A run-time argument, or an item of one that is a tuple.
struct Leaf {
  PyObject *value;
  Kind kind;
  uint64_t address;
  /// PyTorch's handle, if its C functions may read the tensor.
  void *handle = nullptr;
};

/// Addresses, from the first to just past the last.
struct Span {
  uint64_t start, end;
};

/// Takes core's `TensorAccess`.
bool setTensorAccess(PyObject *description);

/// It must not be kept across a call of the program's own Python.
class TensorReader {
public:
  /// A leaf without its address.
  Leaf open(PyObject *value, Kind kind);

private:
  /// A class whose methods have been found to be PyTorch's own.
  PyObject *plainType = nullptr;
};

// These take a leaf of the kind `Tensor`, `Pointer` or `Array`.

std::optional<uint64_t> readAddress(const Leaf &leaf);
Owned readElementType(const Leaf &leaf);
/// Whether it is known to be in the memory of this CUDA device.
bool isOnDevice(const Leaf &leaf, int64_t device);
/// The allocation behind it, if that can be told without running Python.
std::optional<Span> findSpan(const Leaf &leaf);

} // namespace graft::launch

#endif // GRAFT_LAUNCH_TENSORS_H
