//===- AlignPass.cpp - The two passes and the plugin ----------------------===//

#include "Align.h"

#include "graft/Plugin.h"
#include "graft/Support/Report.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Pass/Pass.h"

using namespace mlir;

namespace graft::align {

#define GEN_PASS_DECL
#define GEN_PASS_DEF_ALIGN
#define GEN_PASS_DEF_ALIGNDIVISION
#define GEN_PASS_REGISTRATION
#include "Passes.h.inc"

/// In such code a barrier may not be reached by every thread, or an access is
/// out of sight.
static bool managesItsThreads(Operation *op) {
  auto assembly = dyn_cast<tt::ElementwiseInlineAsmOp>(op);
  return !op->isRegistered() || isa<tt::CallOp>(op) ||
         (assembly && !assembly.getPure()) || op->hasAttr("tt.warp_specialize");
}

namespace {
struct AlignPass : impl::AlignBase<AlignPass> {
  using AlignBase::AlignBase;

  void runOnOperation() final {
    WalkResult search = getOperation().walk([](Operation *op) {
      if (!managesItsThreads(op))
        return WalkResult::advance();
      op->emitRemark("accesses are left alone: this may rely on which thread "
                     "does what");
      return WalkResult::interrupt();
    });
    if (!search.wasInterrupted())
      for (auto function : getOperation().getOps<tt::FuncOp>())
        if (function.isPublic())
          alignKernel(function);
    if (division && hasDivisionsToReplace(getOperation(), {always, threads}))
      publish("divides", true);
  }

  void alignKernel(tt::FuncOp kernel) {
    Policy policy{always, threads, reorder, fixedAlignment, fuses};
    if (!reorder && !fixedAlignment)
      policy.summedShapes = findSummedShapes(kernel);
    if (sizes)
      hintDivisibility(kernel, policy);
    if (peel)
      peelRows(kernel, policy);
    if (coalesce)
      coalesceNarrowAccesses(kernel, policy);
    if (check)
      assertHints(kernel);
  }
};

struct AlignDivisionPass : impl::AlignDivisionBase<AlignDivisionPass> {
  using AlignDivisionBase::AlignDivisionBase;

  void runOnOperation() final {
    replaceDivisions(getOperation(), {always, threads});
  }
};
} // namespace
} // namespace graft::align

GRAFT_PASS_PLUGIN(align) { graft::align::registerPasses(); }
