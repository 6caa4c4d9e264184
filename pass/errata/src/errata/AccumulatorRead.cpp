//===- AccumulatorRead.cpp - ptxas overlooks what a wgmma writes ----------===//
//
// A `wgmma` adds to its accumulator in place. If the same is computed from the
// accumulator before it and after it, ptxas may compute it only once. It also
// unrolls loops, which makes such pairs of its own. So where an accumulator is
// read on its way, the next dot gets a copy.
//
//===----------------------------------------------------------------------===//

#include "Derived.h"

namespace errata {

// ptxas would see through a `mov`. It cannot know that these xor with zero.
static constexpr StringLiteral kCopyOfWord =
    "{ .reg .b32 zero; mov.u32 zero, %dynamic_smem_size; "
    "shr.u32 zero, zero, 31; xor.b32 $0, $1, zero; }";
static constexpr StringLiteral kCopyOfHalf =
    "{ .reg .b32 size; .reg .b16 zero; mov.u32 size, %dynamic_smem_size; "
    "shr.u32 size, size, 31; cvt.u16.u32 zero, size; xor.b16 $0, $1, zero; }";

static bool isAccumulation(OpOperand &use) {
  constexpr int64_t kRowsOfWgmma = 64;
  auto dot = dyn_cast<tt::DotOp>(use.getOwner());
  return dot && &use == &dot.getCMutable() &&
         getShape(dot.getC()).take_back(2).front() >= kRowsOfWgmma;
}

/// Whether a loop carries something else that it computes from `accumulator`.
static bool leavesATrace(Value accumulator, BlockArgument carried) {
  return llvm::any_of(getDerived(accumulator), [&](Value each) {
    auto argument = dyn_cast<BlockArgument>(each);
    return argument && argument != carried &&
           argument.getOwner() == carried.getOwner();
  });
}

static bool needsACopy(OpOperand &use) {
  Value accumulator = use.get();
  if (!accumulator.getDefiningOp<tt::DotOp>()) {
    auto carried = dyn_cast<BlockArgument>(accumulator);
    return carried && isAccumulation(use) &&
           llvm::any_of(graft::getIncomingInFunction(carried), [&](Value last) {
             return last.getDefiningOp<tt::DotOp>() &&
                    leavesATrace(last, carried);
           });
  }
  auto loop = dyn_cast<scf::ForOp>(use.getOwner());
  Value inside = loop ? loop.getTiedLoopRegionIterArg(&use) : nullptr;
  return !accumulator.hasOneUse() &&
         (inside ? llvm::any_of(inside.getUses(), isAccumulation)
                 : isAccumulation(use));
}

static Detector accumulatorRead("accumulator-read", [](Search &search) {
  SmallVector<OpOperand *> uses;
  search.module.walk([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands())
      if (isa<tt::DotOp, scf::ForOp>(op) && needsACopy(use) &&
          !elementOf(use.get()).isF64())
        uses.push_back(&use);
  });
  for (OpOperand *use : uses) {
    if (!search.hit(use->getOwner()))
      continue;
    ImplicitLocOpBuilder b(use->getOwner()->getLoc(), use->getOwner());
    bool isHalf = elementOf(use->get()).isF16();
    auto copy = tt::ElementwiseInlineAsmOp::create(
        b, use->get().getType(), isHalf ? kCopyOfHalf : kCopyOfWord,
        isHalf ? "=h,h" : "=r,r", /*pure=*/true, /*packed_element=*/1,
        use->get());
    use->set(copy->getResult(0));
  }
});

} // namespace errata
