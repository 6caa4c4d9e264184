//===- Lookups.cpp - Gives a function only the arguments that it looks up -===//

#include "Lookups.h"

#include <unordered_map>

using namespace graft::launch;

static constexpr size_t kMostCodes = 4096;

Owned graft::launch::findLookups(PyObject *function) {
  // By code, since a grid function is made anew for each launch.
  using Known = std::unordered_map<PyObject *, std::pair<Owned, Owned>>;
  static auto *known = new Known();
  Owned code = getType(function) == glue.functionType
                   ? getAttribute(function, GRAFT_NAME("__code__"))
                   : nullptr;
  if (!code)
    return nullptr;
  Owned names;
  if (auto found = known->find(code.get()); found != known->end()) {
    names = share(found->second.second.get());
  } else {
    names = call(glue.findLookups, code.get());
    if (known->size() >= kMostCodes)
      Known().swap(*known);
    if (names)
      known->try_emplace(code.get(), share(code.get()), share(names.get()));
  }
  return names.get() == Py_None ? nullptr : std::move(names);
}
