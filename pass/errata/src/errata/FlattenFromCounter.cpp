//===- FlattenFromCounter.cpp - The outer counter is used too early -------===//

#include "Erratum.h"

namespace errata {

static Detector flattenFromCounter("flatten-from-counter", [](Search &search) {
  for (auto inner : search.all<scf::ForOp>()) {
    auto outer = inner->getParentOfType<scf::ForOp>();
    if (outer && outer->hasAttr("tt.flatten") &&
        llvm::is_contained(inner.getInitArgs(), outer.getInductionVar()) &&
        search.hit(inner))
      outer->removeAttr("tt.flatten");
  }
});

} // namespace errata
