//===- Function.h - The launch of a `@triton.jit` function ----------------===//

#ifndef GRAFT_LAUNCH_FUNCTION_H
#define GRAFT_LAUNCH_FUNCTION_H

#include "Call.h"

namespace graft::launch {

/// Makes the Python type that holds a function's shortcuts.
bool prepareFunctions();

/// Takes a shortcut if there is one. Otherwise, given Triton's own `run`, it
/// calls that and learns one. With `serial`, it gives up in any other setting.
Outcome runFunction(PyObject *function, Call &call, PyObject *stock,
                    uint64_t serial = 0);

/// How many launches have taken a shortcut.
inline uint64_t shortcutsTaken = 0;

} // namespace graft::launch

#endif // GRAFT_LAUNCH_FUNCTION_H
