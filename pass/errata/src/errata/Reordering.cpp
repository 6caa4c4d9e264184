//===- Reordering.cpp - Ops that may shuffle a block's elements -----------===//

#include "Erratum.h"

namespace errata {

// Combine lets a reshape reorder if only reductions and histograms use it. But
// these pair its elements with those of their other operands.
static Detector reshapePairs("reshape-reordered-pairs", [](Search &search) {
  for (auto reshape : search.all<tt::ReshapeOp>()) {
    bool isPaired = llvm::any_of(reshape->getUsers(), [](Operation *user) {
      return isa<tt::ReduceOp, tt::HistogramOp>(user) &&
             user->getNumOperands() > 1;
    });
    if (reshape.getAllowReorder() && isPaired && search.hit(reshape))
      reshape.setAllowReorder(false);
  }
});

// The lowering strings registers together, whichever layouts the operands and
// the result have come to have.
static Detector catLayout("cat-layout", [](Search &search) {
  for (auto cat : search.all<tt::CatOp>()) {
    if (getShape(cat).size() != 1 || !search.hit(cat))
      continue;
    ImplicitLocOpBuilder b(cat.getLoc(), cat);
    Value pairs = tt::JoinOp::create(b, cat.getLhs(), cat.getRhs());
    Value halves = tt::TransOp::create(b, pairs, ArrayRef<int32_t>{1, 0});
    replaceOp(cat, tt::ReshapeOp::create(b, getShape(cat), halves));
  }
});

} // namespace errata
