//===- Arguments.h - Packs Python arguments into a kernel's slots ---------===//
//
// A layout has one code for each argument:
//
//   -  a constant, which takes no slot     i  an integer     b  a boolean
//   e  fp16     g  bf16     f  fp32     d  fp64     p  a pointer
//   1 to 5  a tensor descriptor of that rank, then its shape and strides
//   (...)   a tuple
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_RUNTIME_ARGUMENTS_H
#define GRAFT_CPU_RUNTIME_ARGUMENTS_H

#include <Python.h>

#include "Checker.h"

#include <forward_list>

namespace graft::cpu {

struct DropReference {
  void operator()(PyObject *object) const { Py_DECREF(object); }
};
using Owned = std::unique_ptr<PyObject, DropReference>;

/// The number of slots that `layout` fills.
size_t countSlots(std::string_view layout);

/// Packs the arguments of one launch. Methods return false with a Python
/// exception set. `host` is the kernel's `_launch.Host`, which words errors and
/// knows the less common kinds of tensor.
class Arguments {
public:
  Arguments(PyObject *host, uint64_t *slots, Checker *checker)
      : host(host), slots(slots), checker(checker) {}

  bool pack(const char *layout, PyObject *const *values, Py_ssize_t count);

  /// A hash of the integers packed.
  uint64_t shape = 0;
  /// Checked mode: the tensor behind each pointer slot.
  Owned tensors;

private:
  bool packValue(const char *&layout, PyObject *value);
  bool packScalar(char code, PyObject *value);
  bool packTuple(const char *&layout, PyObject *value);
  bool packDescriptor(int rank, PyObject *value);
  bool readAddress(PyObject *value, void *&address);
  bool recordExtent(PyObject *value, const void *address);

  PyObject *host;
  uint64_t *slots;
  Checker *checker;
  size_t used = 0;
  std::forward_list<HostDescriptor> descriptors;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_ARGUMENTS_H
