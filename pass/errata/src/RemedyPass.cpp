//===- RemedyPass.cpp - Rewrites for a kernel that Triton has failed on ---===//

#include "EarlyReturns.h"
#include "Foresight.h"
#include "InlineAssembly.h"
#include "Passes.h"
#include "PlainDots.h"
#include "PlainTypes.h"
#include "RowByRow.h"

#include "graft/Support/Report.h"

namespace errata {
#define GEN_PASS_DEF_REMEDY
#include "Passes.h.inc"

template <typename Access>
static bool dropCacheHints(Operation *op) {
  auto access = dyn_cast<Access>(op);
  if (!access || (access.getCache() == tt::CacheModifier::NONE &&
                  access.getEvict() == tt::EvictionPolicy::NORMAL))
    return false;
  access.setCache(tt::CacheModifier::NONE);
  access.setEvict(tt::EvictionPolicy::NORMAL);
  return true;
}

static bool dropAlignment(Operation *op) {
  bool hadAny = false;
  for (StringRef hint : {"tt.divisibility", "tt.contiguity", "tt.constancy"}) {
    hadAny |= bool(op->removeDiscardableAttr(hint));
    if (auto function = dyn_cast<tt::FuncOp>(op))
      for (unsigned index : llvm::seq(function.getNumArguments()))
        hadAny |= bool(function.removeArgAttr(index, hint));
  }
  return hadAny;
}

static bool inlineFunction(Operation *op) {
  auto kept = op->getAttrOfType<BoolAttr>("noinline");
  if (!isa<tt::FuncOp>(op) || !kept || !kept.getValue())
    return false;
  op->setAttr("noinline", BoolAttr::get(op->getContext(), false));
  return true;
}

/// A function that has blocks takes each scalar to be the same in all threads.
static bool hasOnlyScalars(Operation *function,
                           SmallPtrSetImpl<Operation *> &seen) {
  auto hasBlock = [&](Operation *op) {
    auto call = dyn_cast<tt::CallOp>(op);
    return llvm::any_of(op->getResultTypes(),
                        llvm::IsaPred<RankedTensorType>) ||
           (call && !hasOnlyScalars(call.resolveCallable(), seen));
  };
  return !seen.insert(function).second || !holds(*function, hasBlock);
}

/// A combiner's region must stay one block, and so can hold no branch or loop.
static bool keepCombinerApart(Operation *op) {
  auto call = dyn_cast<tt::CallOp>(op);
  SmallPtrSet<Operation *, 4> seen;
  if (!call || !isa<tt::ReduceOp, tt::ScanOp>(op->getParentOp()) ||
      !hasOnlyScalars(call.resolveCallable(), seen))
    return false;
  call.resolveCallable()->setAttr("noinline",
                                  BoolAttr::get(op->getContext(), true));
  return true;
}

static size_t countOps(ModuleOp module) {
  size_t count = 0;
  module.walk([&](Operation *) { ++count; });
  return count;
}

/// Triton's AxisInfo knows nothing of code that it can prove is never run, and
/// the passes that ask it then fail.
static LogicalResult removeDeadCode(ModuleOp module) {
  // Each round may let the next prove more.
  for (bool hasChanged = true; hasChanged;) {
    size_t count = countOps(module);
    if (failed(simplify(module)))
      return failure();
    // A right kernel never comes to a division by zero, but AxisInfo makes it.
    module.walk([](Operation *op) {
      if (isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(
              op) &&
          matchPattern(op->getOperand(1), m_Zero()))
        replaceOp(op, op->getOperand(0));
    });
    module.walk([](scf::WhileOp loop) {
      scf::ConditionOp test = loop.getConditionOp();
      if (!matchPattern(test.getCondition(), m_Zero()))
        return;
      IRRewriter rewriter(loop);
      rewriter.inlineBlockBefore(loop.getBeforeBody(), loop, loop.getInits());
      rewriter.replaceOp(loop, test.getArgs());
      test.erase();
    });
    hasChanged = countOps(module) < count;
  }
  return success();
}

template <typename Op>
static bool rewriteIfIs(Operation *op, function_ref<void(Op)> rewrite) {
  auto chosen = dyn_cast<Op>(op);
  if (chosen)
    rewrite(chosen);
  return bool(chosen);
}

/// Returns whether it changed `op`. Any other name is that of a loop's hint.
static bool applyRemedy(StringRef name, Operation *op) {
  if (name == "cache-hints")
    return dropCacheHints<tt::LoadOp>(op) || dropCacheHints<tt::StoreOp>(op);
  if (name == "alignment")
    return dropAlignment(op);
  if (name == "inline")
    return inlineFunction(op);
  if (name == "combiners")
    return keepCombinerApart(op);
  if (name == "early-returns")
    return isa<tt::FuncOp>(op) && removeEarlyReturns(cast<tt::FuncOp>(op));
  if (name == "plain-types")
    return usePlainTypes(op);
  if (name == "scaled-dots")
    return isa<tt::DotScaledOp>(op) &&
           expandScaledDot(cast<tt::DotScaledOp>(op));
  if (name == "tensor-cores")
    return isa<tt::DotOp>(op) && avoidTensorCores(cast<tt::DotOp>(op));
  if (name == "gathers")
    return rewriteIfIs<tt::DescriptorGatherOp>(op, gatherRowByRow);
  if (name == "scatters")
    return rewriteIfIs<tt::DescriptorScatterOp>(op, scatterRowByRow);
  if (name == "assumptions")
    return rewriteIfIs<tt::AssumeOp>(op,
                                     [](tt::AssumeOp hint) { hint.erase(); });
  return isa<scf::ForOp>(op) && op->removeDiscardableAttr(name);
}

namespace {
struct RemedyPass : impl::RemedyBase<RemedyPass> {
  using RemedyBase::RemedyBase;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (deadCode)
      return failed(removeDeadCode(module)) ? signalPassFailure() : void();
    llvm::json::Array rewritten;
    for (const std::string &name : rewrites) {
      bool hasChanged = false;
      module.walk([&](Operation *op) { hasChanged |= applyRemedy(name, op); });
      if (hasChanged)
        rewritten.push_back(name);
    }
    graft::publish("rewritten", std::move(rewritten));
    static const llvm::Regex counts("%ntid|%cluster|%nwarpid|mbarrier");
    graft::publish("names_threads",
                   picksThreads(module) || hasAssemblyLike(module, counts) ||
                       hasAssemblyLike(module, getCollectivePattern()));
  }
};
} // namespace
} // namespace errata
