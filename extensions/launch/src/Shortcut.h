//===- Shortcut.h - Repeats a launch that Triton has made -----------------===//

#ifndef GRAFT_LAUNCH_SHORTCUT_H
#define GRAFT_LAUNCH_SHORTCUT_H

#include "Cuda.h"
#include "Guards.h"

namespace graft::launch {

/// One launch of a function, with its arguments bound.
struct BoundLaunch {
  /// A value for each parameter, and a dictionary of their places by name.
  std::span<PyObject *const> values;
  PyObject *names;
  std::span<const Leaf> leaves;
  PyObject *grid, *device, *stream;
};

class Shortcut {
public:
  /// Takes the tuple that `_describing.py` makes, and what the key refers to.
  bool read(Owned given, Owned keyParts);

  /// Returns Triton's compiled kernel, or null with an exception set.
  PyObject *launch(const BoundLaunch &bound, Arena *arena);

  /// Whether it stands only for the fact that Triton's path must be taken.
  bool isClosed() const { return kernel == Py_None; }

  Guards guards;
  /// Whether the kernel has other versions, for arguments that share memory.
  int dependsOnOverlap;
  Owned description, identities;

private:
  /// A function with the arguments of Triton's launchers, and two of those.
  struct Launcher {
    PyObject *call, *function, *metadata;
  };
  PyObject *callLauncher(const Launcher &launcher,
                         std::span<PyObject *const, 3> grid, PyObject *stream,
                         std::span<PyObject *const> values, Arena *arena);

  PyObject *kernel;
  /// The first is for arguments like those that it was learnt from.
  Launcher direct, general;
  std::optional<CudaKernel> native;
};

} // namespace graft::launch

#endif // GRAFT_LAUNCH_SHORTCUT_H
