//===- SumToDot.cpp - Combine takes other sums for products ---------------===//

#include "Erratum.h"

namespace errata {

/// If `value` is broadcast from a matrix with a new `axis`, that matrix.
static Value matchBroadcastMatrix(Value value, unsigned axis) {
  if (!value.getDefiningOp<tt::BroadcastOp>())
    return nullptr;
  while (auto broadcast = value.getDefiningOp<tt::BroadcastOp>())
    value = broadcast.getSrc();
  auto expand = value.getDefiningOp<tt::ExpandDimsOp>();
  if (!expand || expand.getAxis() != axis)
    return nullptr;
  // Triton moves a broadcast past the new axis before Combine runs.
  value = expand.getSrc();
  while (auto broadcast = value.getDefiningOp<tt::BroadcastOp>())
    value = broadcast.getSrc();
  return value;
}

static bool isMistakenForDot(tt::ReduceOp reduce) {
  Block &combiner = reduce.getCombineOp().front();
  auto product = reduce.getOperand(0).getDefiningOp<arith::MulFOp>();
  if (!product || combiner.getOperations().size() != 2 ||
      !isa<arith::AddFOp>(combiner.front()) || elementOf(product).isF64())
    return false;
  Value left = matchBroadcastMatrix(product.getLhs(), 2);
  Value right = matchBroadcastMatrix(product.getRhs(), 0);
  ArrayRef<int64_t> shape = shapeOf(product);
  if (!left || !right || shape[0] < 16 || shape[2] < 16)
    return false;
  bool isMatrixProduct = reduce.getAxis() == 1 && shape.size() == 3 &&
                         shapeOf(left) == shape.drop_back() &&
                         shapeOf(right) == shape.drop_front();
  // The dot's accumulator is always built from an f32.
  return !isMatrixProduct || !elementOf(product).isF32();
}

static Detector sumToDot("sum-to-dot", [](Search &search) {
  if (llvm::none_of(search.all<arith::MulFOp>(),
                    [](Value product) { return shapeOf(product).size() > 2; }))
    return;
  search.inlinedCopy()->walk([&](tt::ReduceOp reduce) {
    if (isMistakenForDot(reduce))
      search.hit(reduce);
  });
});

} // namespace errata
