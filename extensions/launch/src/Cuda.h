//===- Cuda.h - Launches a kernel through NVIDIA's driver -----------------===//

#ifndef GRAFT_LAUNCH_CUDA_H
#define GRAFT_LAUNCH_CUDA_H

#include "Tensors.h"

#include <array>
#include <map>
#include <span>
#include <string>

namespace graft::launch {

class CudaKernel {
public:
  /// Reads the tuple that `_describing.py` makes, which must outlive this.
  bool read(PyObject *description);

  /// Returns None. It gives up on anything unusual, which Triton's launcher
  /// then handles or refuses.
  Outcome launch(std::span<PyObject *const, 3> grid, PyObject *device,
                 PyObject *stream, std::span<const Leaf> leaves, Arena *arena);

private:
  static constexpr int kMaxRank = 5;
  /// The leaf's place, its padding and rounding, its address, shape and
  /// strides.
  using DescriptorKey = std::array<int64_t, 4 + 2 * kMaxRank>;
  /// What Triton makes of a descriptor.
  struct Encoding {
    std::array<char, 128> map;
    std::array<int64_t, 2 * kMaxRank> numbers;
    int count;
  };

  bool encode(PyObject *descriptor, size_t place, TensorReader &reader,
              Encoding &encoding);

  void *function;
  unsigned threads, sharedBytes;
  int isCooperative, isDependent;
  /// A letter for each leaf.
  std::string layout;
  PyObject *encoder;
  std::map<DescriptorKey, Encoding> encodings;
};

} // namespace graft::launch

#endif // GRAFT_LAUNCH_CUDA_H
