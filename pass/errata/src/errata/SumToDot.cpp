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

/// Visits the sums that Combine turns into dots, and says which truly are.
static void forEachSumMadeDot(Search &search,
                              function_ref<void(tt::ReduceOp, bool)> visit) {
  if (llvm::none_of(search.all<arith::MulFOp>(),
                    [](Value product) { return getShape(product).size() > 2; }))
    return;
  search.inlinedCopy()->walk([&](tt::ReduceOp sum) {
    Block &combiner = sum.getCombineOp().front();
    auto product = sum.getOperand(0).getDefiningOp<arith::MulFOp>();
    if (!product || combiner.getOperations().size() != 2 ||
        !isa<arith::AddFOp>(combiner.front()) || elementOf(product).isF64())
      return;
    Value left = matchBroadcastMatrix(product.getLhs(), 2);
    Value right = matchBroadcastMatrix(product.getRhs(), 0);
    ArrayRef<int64_t> shape = getShape(product);
    if (left && right && shape[0] >= 16 && shape[2] >= 16)
      visit(sum, sum.getAxis() == 1 && shape.size() == 3 &&
                     getShape(left) == shape.drop_back() &&
                     getShape(right) == shape.drop_front());
  });
}

static Detector sumToDot("sum-to-dot", [](Search &search) {
  forEachSumMadeDot(search, [&](tt::ReduceOp sum, bool isMatrixProduct) {
    if (!isMatrixProduct)
      search.hit(sum);
  });
});

// The dot's accumulator is always built from an f32.
static Detector sumToDotNarrow("sum-to-dot-narrow", [](Search &search) {
  forEachSumMadeDot(search, [&](tt::ReduceOp sum, bool isMatrixProduct) {
    if (isMatrixProduct && !elementOf(sum.getOperand(0)).isF32())
      search.hit(sum);
  });
});

static Detector sumToDotTf32("sum-to-dot-tf32", [](Search &search) {
  forEachSumMadeDot(search, [&](tt::ReduceOp sum, bool isMatrixProduct) {
    if (isMatrixProduct && elementOf(sum.getOperand(0)).isF32())
      search.hit(sum);
  });
});

} // namespace errata
