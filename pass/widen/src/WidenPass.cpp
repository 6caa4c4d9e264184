//===- WidenPass.cpp - The pass and the plugin ----------------------------===//

#include "Widen.h"

#include "graft/Plugin.h"
#include "graft/Support/Report.h"
#include "graft/Transforms/Passes.h"
#include "mlir/Pass/Pass.h"

using namespace mlir;

namespace graft::widen {

#define GEN_PASS_DECL
#define GEN_PASS_DEF_WIDEN
#define GEN_PASS_DEF_WIDENCOMPARISONS
#define GEN_PASS_REGISTRATION
#include "Passes.h.inc"

/// One remark for each line, however many values it has.
static void reportWidened(const Plan &plan) {
  DenseSet<std::pair<Attribute, unsigned>> lines;
  for (Value value : plan.wide) {
    bool isArithmetic =
        isa_and_present<arith::AddIOp, arith::SubIOp, arith::MulIOp,
                        arith::ShLIOp>(value.getDefiningOp());
    auto place = value.getLoc()->findInstanceOf<FileLineColLoc>();
    if (isArithmetic && place &&
        lines.insert({place.getFilename(), place.getLine()}).second)
      emitRemark(value.getLoc(), "computes this in 64 bits");
  }
}

namespace {
struct WidenPass : impl::WidenBase<WidenPass> {
  using WidenBase::WidenBase;

  void runOnOperation() final {
    ModuleOp module = getOperation();
    if (failed(inlineCalls(module)))
      return signalPassFailure();
    setAsideOverflowTests(module);
    simplify(module);
    Copies copies = copyHelpers(module);
    SmallVector<Value> offsets = rebaseBlockPointers(module, cudaGrid);

    Flow flow(module);
    RangeAnalysis ranges(module, getAssumptions(module, cudaGrid));
    Plan plan = select(module, flow, ranges, offsets);
    trim(plan, module, flow, ranges, cudaGrid);
    publish("widened", static_cast<int64_t>(plan.wide.size()));
    reportWidened(plan);
    reportLosses(plan, module, flow, ranges);
    retype(plan, module, flow);

    restoreOverflowTests(module);
    mergeHelpers(module, std::move(copies));
  }
};

struct ComparisonsPass : impl::WidenComparisonsBase<ComparisonsPass> {
  void runOnOperation() final { narrowComparisons(getOperation()); }
};
} // namespace
} // namespace graft::widen

GRAFT_PASS_PLUGIN(widen) { graft::widen::registerPasses(); }
