//===- Guards.h - Tests that what a launch relies on is still so ----------===//

#ifndef GRAFT_LAUNCH_GUARDS_H
#define GRAFT_LAUNCH_GUARDS_H

#include "Objects.h"

namespace graft::launch {

/// It owns nothing: whoever holds it keeps the description alive.
class Guards {
public:
  /// Reads a tuple of core's `Guard`s.
  bool read(PyObject *description);
  /// If not, an exception may be set.
  bool hold() const;

private:
  /// In the order of `Test` in core.
  enum Test { Item, EqualItem, Attribute, Size, Result, Variable };
  struct Guard {
    int test;
    PyObject *holder, *key, *expected;
    const char *name = nullptr, *text = nullptr;
    /// Where an item was in its dictionary, if known. Or the expected size.
    Py_ssize_t place = -1;
    bool holds() const;
  };
  std::vector<Guard> guards;
};

} // namespace graft::launch

#endif // GRAFT_LAUNCH_GUARDS_H
