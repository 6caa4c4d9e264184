//===- Lookups.h - Gives a function only the arguments that it looks up ---===//

#ifndef GRAFT_LAUNCH_LOOKUPS_H
#define GRAFT_LAUNCH_LOOKUPS_H

#include "Objects.h"

namespace graft::launch {

/// A tuple of interned names, if looking them up is all that a function does
/// with its dictionary. Otherwise null, perhaps with an exception set.
Owned findLookups(PyObject *function);

/// A dictionary that the function cannot tell from one of all the arguments.
/// `find(name)` gives a value or null. The result is null if all are needed, or
/// if an exception is set.
Owned nameWhatIsLookedUp(PyObject *function, auto find) {
  Owned names = findLookups(function);
  Owned named(names ? PyDict_New() : nullptr);
  for (Py_ssize_t index = 0; named && index < Py_SIZE(names.get()); ++index) {
    PyObject *name = PyTuple_GetItem(names.get(), index), *value = find(name);
    if (!value || PyDict_SetItem(named.get(), name, value))
      return nullptr;
  }
  return named;
}

} // namespace graft::launch

#endif // GRAFT_LAUNCH_LOOKUPS_H
