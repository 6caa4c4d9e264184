//===- Kinds.cpp - How the values of each type are read -------------------===//

#include "Kinds.h"

#include <utility>

using namespace graft::launch;

namespace {
struct KnownType {
  PyObject *type;
  Kind kind;
};
} // namespace

/// Each type may be in either place of one pair.
static KnownType knownTypes[251][2];

void graft::launch::forgetKinds() {
  for (auto &pair : knownTypes)
    for (KnownType &known : pair)
      Owned old(std::exchange(known.type, nullptr));
}

Kind graft::launch::getKind(PyObject *value) {
  PyObject *type = getType(value);
  auto &pair =
      knownTypes[reinterpret_cast<size_t>(type) % std::size(knownTypes)];
  for (const KnownType &known : pair)
    if (known.type == type)
      return known.kind;
  Owned answer = call(glue.classify, type);
  if (!answer)
    return Kind::Other;
  auto kind = Kind(PyLong_AsLong(answer.get()));
  Owned old(pair[1].type);
  pair[1] = std::exchange(pair[0], {share(type).release(), kind});
  return kind;
}
