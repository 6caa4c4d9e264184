//===- Normalize.cpp - Brings a kernel into a form that can be counted ----===//

#include "Intensity.h"

#include "graft/Transforms/Passes.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

using namespace mlir;
using namespace graft;

/// `while i < n: ...; i += step`, where `n` and `step` are invariant.
///
/// MLIR 22's `upliftWhileToForLoop` matches these loops too, but leaves `i` one
/// step short after the loop, which would make later counts wrong.
static LogicalResult countWhileLoop(scf::WhileOp loop,
                                    PatternRewriter &rewriter) {
  scf::ConditionOp condition = loop.getConditionOp();
  auto test = condition.getCondition().getDefiningOp<arith::CmpIOp>();
  if (!test || test != &loop.getBeforeBody()->front() ||
      test->getNextNode() != condition ||
      test.getPredicate() != arith::CmpIPredicate::slt ||
      !llvm::equal(condition.getArgs(), loop.getBeforeArguments()) ||
      !llvm::is_contained(loop.getBeforeArguments(), test.getLhs()) ||
      !loop.isDefinedOutsideOfLoop(test.getRhs()))
    return failure();
  unsigned index = cast<BlockArgument>(test.getLhs()).getArgNumber();
  auto next =
      loop.getYieldOp().getOperand(index).getDefiningOp<arith::AddIOp>();
  if (!next || next.getLhs() != loop.getAfterArguments()[index] ||
      !loop.isDefinedOutsideOfLoop(next.getRhs()))
    return failure();
  auto counted =
      scf::ForOp::create(rewriter, loop.getLoc(), loop.getInits()[index],
                         test.getRhs(), next.getRhs(), loop.getInits());
  rewriter.mergeBlocks(loop.getAfterBody(), counted.getBody(),
                       counted.getRegionIterArgs());
  rewriter.replaceOp(loop, counted);
  return success();
}

static void simplify(triton::FuncOp kernel) {
  MLIRContext *context = kernel.getContext();
  RewritePatternSet patterns(context);
  patterns.add(countWhileLoop);
  // Early returns stay as they are: merging blocks would hide their conditions.
  GreedyRewriteConfig config;
  config.setRegionSimplificationLevel(GreedySimplifyRegionLevel::Normal);
  (void)applyPatternsGreedily(kernel, std::move(patterns), config);
  IRRewriter rewriter(context);
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, kernel);
}

/// So that integers, but no FLOPs, leave the loop.
static void hoistIntegers(LoopLikeOpInterface loop) {
  moveLoopInvariantCode(
      loop.getLoopRegions(),
      [&](Value value, Region *) { return loop.isDefinedOutsideOfLoop(value); },
      [](Operation *op, Region *) {
        return isPure(op) && op->getNumResults() == 1 &&
               (op->getResult(0).getType().isInteger() ||
                isa<arith::ExtSIOp, arith::ExtUIOp>(op)) &&
               op->getNumRegions() == 0;
      },
      [&](Operation *op, Region *) { op->moveBefore(loop); });
}

triton::FuncOp intensity::normalize(ModuleOp module,
                                    ArrayRef<int64_t> cluster) {
  if (failed(inlineCalls(module, /*force=*/true)))
    return {};
  for (auto kernel : module.getOps<triton::FuncOp>()) {
    if (!kernel.isPublic() || kernel.isExternal())
      continue;
    spellOutTlx(kernel, cluster);
    kernel.walk(hoistIntegers);
    simplify(kernel);
    // Only now, since what two tasks both compute is computed twice.
    dissolveTlxTasks(kernel);
    auto builder = OpBuilder::atBlockBegin(&kernel.front());
    SmallVector<triton::GetProgramIdOp> scattered;
    kernel.walk([&](triton::GetProgramIdOp op) { scattered.push_back(op); });
    SmallVector<Value> ids;
    for (int axis : {0, 1, 2})
      ids.push_back(
          triton::GetProgramIdOp::create(builder, kernel.getLoc(), axis));
    for (triton::GetProgramIdOp op : scattered) {
      op.replaceAllUsesWith(ids[op.getAxisAsInt()]);
      op.erase();
    }
    return kernel;
  }
  return {};
}
