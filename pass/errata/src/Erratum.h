//===- Erratum.h - What a detector is given -------------------------------===//

#ifndef GRAFT_ERRATA_ERRATUM_H
#define GRAFT_ERRATA_ERRATUM_H

#include "graft/Analysis/Ranges.h"
#include "graft/Dialect/TT/Utils.h"
#include "graft/Dialect/TTG/Ops.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/JSON.h"

namespace errata {
using namespace mlir;
namespace tt = mlir::triton;
namespace ttg = graft::ttg;
using graft::createInteger;
using graft::getShape;
using graft::getUniformConstant;
using graft::withElement;

/// One run of one detector over a kernel.
struct Search {
  ModuleOp module;
  /// `mostWarps` also covers the functions that have warps of their own.
  int numWarps, mostWarps, numStages, warpSize;
  bool shouldCure, argumentsMayOverlap;
  llvm::json::Array findings;
  /// Pairs whose overlap decides a cure, by their places among the pointers.
  llvm::json::Array pairs;
  /// Each is made when `isNonNegative` first needs it.
  std::unique_ptr<graft::RangeAnalysis> ranges = nullptr, tileRanges = nullptr;
  /// The oldest release whose faults this Triton may have: 306 for 3.6.
  int release = 0;
  /// For a detector that runs on both TTIR and TTGIR.
  bool isOnTTGIR = false;
  /// Whether the pipeliner copies a loop's last trips whole, as AMD's does.
  bool copiesLastTrips = false;

  /// Records that `op` is affected. Returns whether to rewrite it.
  bool hit(Operation *op);
  /// Records that `op` is affected and has no cure, which stops compilation.
  void refuse(Operation *op, StringRef reason);

  /// Whether `value` was never negative in the module as it stood on the first
  /// call. This takes it that sizes and offsets do not overflow, and trusts
  /// `tl.assume`.
  bool isNonNegative(Value value);
  /// The same, but a count of tiles is positive where programs are dealt out
  /// by it.
  bool isNonNegativeInTiles(Value value);

  /// Known on TTGIR only.
  int64_t countCTAs() {
    auto ctas = module->getAttrOfType<IntegerAttr>("ttg.num-ctas");
    return ctas ? ctas.getInt() : 1;
  }

  /// The ops of a kind, in a list that rewriting does not disturb.
  template <typename Op>
  SmallVector<Op> all() {
    SmallVector<Op> ops;
    module.walk([&](Op op) { ops.push_back(op); });
    return ops;
  }

  /// A copy of the front end's module as Triton's first rewrites will see it.
  OwningOpRef<ModuleOp> inlinedCopy();
};

/// A static object of this type adds a detector to the pass.
struct Detector {
  Detector(StringRef id, void (*detect)(Search &));
};

inline Type elementOf(Value value) { return getElementTypeOrSelf(value); }

inline bool isFp8(Type type) {
  return isa<FloatType>(type) && type.getIntOrFloatBitWidth() == 8;
}

inline bool isAllZeros(Value value) {
  return matchPattern(value, m_Zero()) || matchPattern(value, m_AnyZeroFloat());
}

/// Whether `root`, or an op inside it, passes `test`.
inline bool holds(Operation &root, function_ref<bool(Operation *)> test) {
  return root.walk([&](Operation *op) { return WalkResult(failure(test(op))); })
      .wasInterrupted();
}

/// Overrules AxisInfo, as `tl.max_constancy` does. A user's own hint stays.
inline void setHintToOne(Operation *op, StringRef name) {
  SmallVector<int32_t> ones(getShape(op->getResult(0)).size(), 1);
  if (!op->hasAttr(name))
    op->setAttr(name, Builder(op).getI32TensorAttr(ones));
}

/// Makes a masked load fill with zeros, and selects its `other` afterwards.
void fillBySelect(tt::LoadOp load);

/// Joins the rows of a block of integers with `or`, into a value of `type`.
inline Value mergeRows(ImplicitLocOpBuilder &b, Type type, Value block) {
  auto reduce = tt::ReduceOp::create(b, type, block, 0);
  OpBuilder::InsertionGuard guard(b);
  Type bits = elementOf(block);
  Block *body = b.createBlock(&reduce.getCombineOp(), {}, {bits, bits},
                              {b.getLoc(), b.getLoc()});
  Value both =
      arith::OrIOp::create(b, body->getArgument(0), body->getArgument(1));
  tt::ReduceReturnOp::create(b, both);
  return reduce->getResult(0);
}

/// Gives `result` another layout, and converts it back for its users.
inline void changeLayout(ImplicitLocOpBuilder &after, Value result,
                         Attribute layout) {
  auto type = cast<RankedTensorType>(result.getType());
  auto restored =
      ttg::ConvertLayoutOp::create(after, result, type.getEncoding());
  result.replaceAllUsesExcept(restored.getResult(), restored);
  result.setType(type.cloneWithEncoding(layout));
}

inline void replaceOp(Operation *op, Value replacement) {
  op->getResult(0).replaceAllUsesWith(replacement);
  op->erase();
}

} // namespace errata

#endif // GRAFT_ERRATA_ERRATUM_H
