//===- Bound.h - What `kernel[grid]` gives --------------------------------===//

#ifndef GRAFT_LAUNCH_BOUND_H
#define GRAFT_LAUNCH_BOUND_H

#include "Objects.h"

namespace graft::launch {

/// Makes its Python type. `traced` is the `__call__` that torch.compile sees;
/// it finds the attributes `kernel` and `grid`.
bool prepareBound(PyObject *traced);

PyObject *bindGrid(PyObject *kernel, PyObject *grid);

/// A program may hold `kernel[grid]` while the extension is off.
inline bool isOn = false;

} // namespace graft::launch

#endif // GRAFT_LAUNCH_BOUND_H
