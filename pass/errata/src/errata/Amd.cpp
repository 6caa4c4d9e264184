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

/// Does `swap` on `operands`, in parts of at most `most` elements.
static Value swapInParts(ImplicitLocOpBuilder &b, tt::AtomicCASOp swap,
                         ValueRange operands, int64_t most) {
  auto type = cast<RankedTensorType>(operands.back().getType());
  if (type.getNumElements() <= most) {
    Value address = tt::IntToPtrOp::create(
        b, type.clone(elementOf(swap.getPtr())), operands[0]);
    return tt::AtomicCASOp::create(b, type, address, operands[1], operands[2],
                                   swap.getSem(), swap.getScope());
  }
  auto reshape = [&](Value value, ArrayRef<int64_t> shape) -> Value {
    return tt::ReshapeOp::create(
        b, RankedTensorType::get(shape, elementOf(value)), value);
  };
  SmallVector<Value> even, odd;
  for (Value operand : operands) {
    auto halves = tt::SplitOp::create(
        b, reshape(operand, {type.getNumElements() / 2, 2}));
    even.push_back(halves->getResult(0));
    odd.push_back(halves->getResult(1));
  }
  Value first = swapInParts(b, swap, even, most);
  Value second = swapInParts(b, swap, odd, most);
  return reshape(tt::JoinOp::create(b, first, second), type.getShape());
}

// The lowering takes a thread's n-th old value from field n of the answer.
static Detector blockCas("amd-block-cas", [](Search &search) {
  int64_t threads = search.numWarps * search.warpSize;
  for (auto swap : search.all<tt::AtomicCASOp>()) {
    auto type = dyn_cast<RankedTensorType>(swap.getType());
    if (!type || type.getNumElements() <= threads || !search.hit(swap))
      continue;
    ImplicitLocOpBuilder b(swap.getLoc(), swap);
    // CanonicalizePointers cannot follow pointers through a split.
    Value address =
        tt::PtrToIntOp::create(b, type.clone(b.getI64Type()), swap.getPtr());
    replaceOp(
        swap,
        swapInParts(b, swap, {address, swap.getCmp(), swap.getVal()}, threads));
  }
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
