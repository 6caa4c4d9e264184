//===- Bound.h - What `kernel[grid]` gives --------------------------------===//

#ifndef GRAFT_LAUNCH_BOUND_H
#define GRAFT_LAUNCH_BOUND_H

#include "Objects.h"

namespace graft::launch {

/// Makes its Python type. `traced` is the `__call__` that torch.compile sees;
/// it finds the attributes `kernel` and `grid`.
bool prepareBound(PyObject *traced);

/// Notes the base class whose `__getitem__` `bindGrid` stands in front of.
bool overrideSubscript(PyObject *base);

PyObject *bindGrid(PyObject *kernel, PyObject *grid);

/// A program may hold `kernel[grid]` while the extension is off.
inline bool isOn = false;

/// Whether it is on, and Python runs its own frames. In a compiled function,
/// torch.compile would trace the package's Python, and must see Triton's.
bool mayDispatch();

} // namespace graft::launch

#endif // GRAFT_LAUNCH_BOUND_H
