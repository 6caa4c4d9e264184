//===- DivergentReduction.cpp - Threads disagree on a scalar --------------===//

#include "Derived.h"
#include "Effects.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"

namespace errata {

/// Two lanes that combine each other's values may round differently, if only
/// because LLVM fuses a lane's own product into a sum.
static bool rounds(tt::ReduceOp reduce) {
  return llvm::any_of(llvm::make_pointer_range(reduce->getRegion(0).front()),
                      llvm::IsaPred<arith::AddFOp, arith::SubFOp, arith::MulFOp,
                                    arith::DivFOp>);
}

static bool steersThreads(Value value) {
  return llvm::any_of(getDerived(value), [](Value derived) {
    return llvm::any_of(derived.getUses(), [](OpOperand &use) {
      return isa<RegionBranchOpInterface, scf::ConditionOp, BranchOpInterface>(
                 use.getOwner()) &&
             graft::getOutgoing(use).empty();
    });
  });
}

static void takeFromFirstLane(OpResult value) {
  ImplicitLocOpBuilder b(value.getLoc(), value.getOwner()->getNextNode());
  Type bits = b.getIntegerType(value.getType().getIntOrFloatBitWidth());
  auto own = tt::BitcastOp::create(b, bits, value);
  Value wide = convertScalarToDtype(b, b.getLoc(), own, b.getI64Type(),
                                    /*isUnsignedCast=*/true);
  wide = tt::ElementwiseInlineAsmOp::create(
             b, TypeRange{b.getI64Type()},
             "{ .reg .b32 low, high; mov.b64 {low, high}, $1; "
             "shfl.sync.idx.b32 low, low, 0, 31, -1; shfl.sync.idx.b32 high, "
             "high, 0, 31, -1; "
             "mov.b64 $0, {low, high}; }",
             "=l,l", /*pure=*/false, /*packed_element=*/1, wide)
             ->getResult(0);
  Value narrow =
      convertScalarToDtype(b, b.getLoc(), wide, bits, /*isUnsignedCast=*/true);
  value.replaceAllUsesExcept(tt::BitcastOp::create(b, value.getType(), narrow),
                             own);
}

// Within a warp, each lane works out the whole result for itself.
static Detector divergentReduction("divergent-reduction", [](Search &search) {
  for (auto reduce : search.all<tt::ReduceOp>()) {
    if (!getShape(reduce->getResult(0)).empty() || !isRunByAllThreads(reduce) ||
        !rounds(reduce))
      continue;
    for (OpResult result : reduce->getResults())
      if (result.getType().isIntOrFloat() && steersThreads(result) &&
          search.hit(reduce))
        takeFromFirstLane(result);
  }
});

} // namespace errata
