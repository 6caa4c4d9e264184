//===- Amd.cpp - Faults of AMD's back end alone ---------------------------===//

#include "Erratum.h"

#include "graft/Analysis/IndexAnalysis.h"
#include "graft/Analysis/ValueFlow.h"

namespace errata {

static bool holdsPointers(Value value) {
  return isa<tt::PointerType>(elementOf(value));
}

/// CanonicalizePointers keeps a pointer as one base and offsets from it, which
/// is sure to work only where everything that meets has the same base.
static bool hasOneBase(Value pointer) {
  auto select = pointer.getDefiningOp<arith::SelectOp>();
  if (select && !getShape(select.getCondition()).empty())
    return false;
  bool meets = select || graft::getIncomingInFunction(pointer).size() > 1;
  return !meets || graft::getPointerOrigins(pointer).size() == 1;
}

static Detector mergedPointers("amd-merged-pointers", [](Search &search) {
  for (Operation *op : search.all<Operation *>())
    if (llvm::any_of(op->getResults(), [](Value value) {
          return holdsPointers(value) && !hasOneBase(value);
        }))
      search.hit(op);
});

static Detector floatCas("amd-float-cas", [](Search &search) {
  for (auto swap : search.all<tt::AtomicCASOp>()) {
    auto real = dyn_cast<FloatType>(elementOf(swap));
    if (!real || !search.hit(swap))
      continue;
    ImplicitLocOpBuilder b(swap.getLoc(), swap);
    Type bits = b.getIntegerType(real.getWidth());
    auto as = [&](Value value, Type element) -> Value {
      return tt::BitcastOp::create(b, withElement(value.getType(), element),
                                   value);
    };
    auto pointer = cast<tt::PointerType>(elementOf(swap.getPtr()));
    Value address = as(swap.getPtr(),
                       tt::PointerType::get(bits, pointer.getAddressSpace()));
    Value expected = as(swap.getCmp(), bits), wanted = as(swap.getVal(), bits);
    Value old = tt::AtomicCASOp::create(b, wanted.getType(), address, expected,
                                        wanted, swap.getSem(), swap.getScope());
    replaceOp(swap, as(old, real));
  }
});

} // namespace errata
