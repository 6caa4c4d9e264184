//===- Wrappers.h - `@triton.autotune` and `@triton.heuristics` -----------===//

#ifndef GRAFT_LAUNCH_WRAPPERS_H
#define GRAFT_LAUNCH_WRAPPERS_H

#include "Call.h"
#include "Setting.h"

namespace graft::launch {

/// Does what `kernel.run` would.
PyObject *dispatch(PyObject *kernel, Call &call);

/// Gives up if the autotuner has no choice for the call yet.
Outcome runAutotuner(PyObject *tuner, Call &call, const Setting &setting);
Outcome runHeuristics(PyObject *heuristics, Call &call);

/// Clears an autotuner's `nargs`, and keeps any exception. Triton leaves it set
/// after a failure, which holds the launch's tensors.
void dropArguments(PyObject *tuner);

void forgetTypeNames();

} // namespace graft::launch

#endif // GRAFT_LAUNCH_WRAPPERS_H
