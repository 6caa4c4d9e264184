//===- SplitPass.cpp - The pass, its limits and the plugin ----------------===//

#include "Split.h"

#include "graft/Plugin.h"
#include "mlir/Pass/Pass.h"

using namespace mlir;

namespace graft::split {

#define GEN_PASS_DECL
#define GEN_PASS_DEF_SPLIT
#define GEN_PASS_REGISTRATION
#include "Passes.h.inc"

static int64_t countOps(ArrayRef<Operation *> ops) {
  int64_t count = 0;
  for (Operation *op : ops)
    op->walk([&](Operation *) { ++count; });
  return count;
}

bool Policy::afford(ArrayRef<Operation *> ops, int64_t copies) {
  int64_t cost = copies * countOps(ops);
  if (cost > budget) {
    ops.front()->emitRemark("not split further: the kernel would grow past "
                            "the limit that `max_growth` sets");
    return false;
  }
  budget -= cost;
  return true;
}

bool Policy::isWorthwhile(ArrayRef<const Comparison *> comparisons) const {
  if (always || llvm::any_of(comparisons, [](auto *c) { return c->pays; }))
    return true;
  for (const Comparison *comparison : comparisons)
    comparison->op->emitRemark("not split: without this mask, the divisibility "
                               "hints would allow no wider access");
  return false;
}

static bool isImpureAssembly(Operation *op) {
  auto assembly = dyn_cast_or_null<triton::ElementwiseInlineAsmOp>(op);
  return assembly && !assembly.getPure();
}

bool isBoundToAssembly(Operation *op) {
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return isImpureAssembly(branch.getCondition().getDefiningOp());
  if (isa<triton::LoadOp>(op))
    return llvm::any_of(op->getUsers(), isImpureAssembly);
  return isImpureAssembly(op);
}

namespace {
struct SplitPass : impl::SplitBase<SplitPass> {
  using SplitBase::SplitBase;

  void runOnOperation() final {
    for (auto func : getOperation().getOps<triton::FuncOp>())
      splitFunction(func);
  }

  void splitFunction(triton::FuncOp func) {
    int64_t budget = (int64_t{maxGrowth} - 1) * countOps({func});
    Policy policy{always, budget, leastDotRows};
    // Inner loops go first: they are the hottest, and the cheapest to copy.
    SmallVector<scf::ForOp> loops;
    func.walk([&](scf::ForOp loop) { loops.push_back(loop); });
    for (scf::ForOp loop : loops)
      splitLoop(loop, policy);
    for (Block &block : func.getBody())
      splitBlock(block, policy);
    // The result is right even if folding stops short of a fixed point.
    if (policy.budget != budget)
      (void)foldConstantConditions(func);
  }
};
} // namespace
} // namespace graft::split

GRAFT_PASS_PLUGIN(split) { graft::split::registerPasses(); }
