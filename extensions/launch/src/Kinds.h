//===- Kinds.h - How the values of each type are read ---------------------===//

#ifndef GRAFT_LAUNCH_KINDS_H
#define GRAFT_LAUNCH_KINDS_H

#include "Objects.h"

namespace graft::launch {

/// In the order of `Kind` in core.
enum class Kind {
  Other,
  /// Exactly `torch.Tensor` or a `Parameter`.
  Tensor,
  /// Anything else that has `data_ptr` and `dtype`.
  Pointer,
  Array,
  Descriptor,
  Tuple,
  Integer,
  Real,
  /// Immutable, with few instances.
  Singleton,
  /// A `tl.constexpr`.
  Wrapped,
  Function
};

/// Core is asked once for each type. If that fails, an exception is set.
Kind getKind(PyObject *value);
void forgetKinds();

} // namespace graft::launch

#endif // GRAFT_LAUNCH_KINDS_H
