//===- TransposedCarry.cpp - RemoveLayoutConversions never ends -----------===//
//
// It computes values again in the layouts that their users want, until nothing
// changes. For a block that a loop carries through a transposition, each layout
// asks for another.
//
//===----------------------------------------------------------------------===//

#include "Derived.h"

namespace errata {

static Detector transposedCarry("transposed-carry", [](Search &search) {
  for (auto transpose : search.all<tt::TransOp>())
    if (transpose->getParentOfType<LoopLikeOpInterface>() &&
        getDerived(transpose).contains(transpose.getSrc()))
      search.hit(transpose);
});

} // namespace errata
