//===- Simplify.cpp - Local rewrites that change no result ----------------===//

#include "Check/CheckOps.h"
#include "Prepare/Builders.h"
#include "Prepare/Passes.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace graft::cpu {

constexpr unsigned kMaxSpeculatedCost = 16;

static Value cloneWith(PatternRewriter &rewriter, Operation *op,
                       ValueRange operands, Type type) {
  Operation *copy = rewriter.clone(*op);
  copy->setOperands(operands);
  copy->getResult(0).setType(type);
  return copy->getResult(0);
}

static LogicalResult computeAsScalar(Operation *op, PatternRewriter &rewriter) {
  bool isView =
      isa<tt::BroadcastOp, tt::ExpandDimsOp, tt::ReshapeOp, tt::TransOp>(op);
  if (!(isView || isElementwise(op)) || !isBlock(op->getResult(0)) ||
      !llvm::all_of(op->getOperands(), isUniform))
    return failure();
  auto scalars = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return getUniform(rewriter, operand);
  });
  Type type = op->getResult(0).getType();
  Value scalar =
      isView ? scalars.front()
             : cloneWith(rewriter, op, scalars, getElementTypeOrSelf(type));
  rewriter.replaceOpWithNewOp<tt::SplatOp>(op, type, scalar);
  return success();
}

static SmallVector<int32_t> invert(ArrayRef<int32_t> order) {
  SmallVector<int32_t> inverse(order.size());
  for (auto [dim, source] : llvm::enumerate(order))
    inverse[source] = static_cast<int32_t>(dim);
  return inverse;
}

/// Moves transposes past an elementwise op, where they may meet their inverse,
/// a reduction or a dot.
static LogicalResult sinkTransposes(Operation *op, PatternRewriter &rewriter) {
  if (!isElementwise(op))
    return failure();
  tt::TransOp first;
  for (Value operand : op->getOperands()) {
    if (isFreeToTranspose(operand))
      continue;
    auto trans = operand.getDefiningOp<tt::TransOp>();
    if (!trans || (first && first.getOrder() != trans.getOrder()))
      return failure();
    first = trans;
  }
  if (!first)
    return failure();
  SmallVector<Value> operands;
  for (Value operand : op->getOperands()) {
    if (!isFreeToTranspose(operand))
      operand = operand.getDefiningOp<tt::TransOp>().getSrc();
    else if (isBlock(operand))
      operand = tt::TransOp::create(rewriter, op->getLoc(), operand,
                                    invert(first.getOrder()));
    operands.push_back(operand);
  }
  Type type =
      first.getSrc().getType().clone(getElementTypeOrSelf(op->getResult(0)));
  rewriter.replaceOpWithNewOp<tt::TransOp>(
      op, cloneWith(rewriter, op, operands, type), first.getOrder());
  return success();
}

static LogicalResult mergeTransposes(tt::TransOp outer,
                                     PatternRewriter &rewriter) {
  auto inner = outer.getSrc().getDefiningOp<tt::TransOp>();
  if (!inner)
    return failure();
  auto order = llvm::map_to_vector(
      outer.getOrder(), [&](int32_t dim) { return inner.getOrder()[dim]; });
  if (llvm::is_sorted(order))
    rewriter.replaceOp(outer, inner.getSrc());
  else
    rewriter.replaceOpWithNewOp<tt::TransOp>(outer, inner.getSrc(), order);
  return success();
}

static LogicalResult reduceOtherAxis(tt::ReduceOp reduce,
                                     PatternRewriter &rewriter) {
  auto isMatrixTranspose = [](Value value) {
    auto trans = value.getDefiningOp<tt::TransOp>();
    return trans && trans.getOrder() == ArrayRef<int32_t>{1, 0} &&
           !isFreeToTranspose(value);
  };
  if (llvm::none_of(reduce.getSrcs(), isMatrixTranspose) ||
      !llvm::all_of(reduce.getSrcs(), [&](Value value) {
        return isMatrixTranspose(value) || isFreeToTranspose(value);
      }))
    return failure();
  rewriter.modifyOpInPlace(reduce, [&] {
    for (OpOperand &operand : reduce->getOpOperands())
      operand.set(isMatrixTranspose(operand.get())
                      ? operand.get().getDefiningOp()->getOperand(0)
                      : tt::TransOp::create(rewriter, reduce.getLoc(),
                                            operand.get(), {1, 0}));
    reduce.setAxis(1 - reduce.getAxis());
  });
  return success();
}

/// The code for a dot adds its third operand last, so this rounds the same.
template <typename AddOp>
static LogicalResult foldSumIntoDot(AddOp sum, PatternRewriter &rewriter) {
  for (unsigned side : {0, 1}) {
    auto dot = sum->getOperand(side).template getDefiningOp<tt::DotOp>();
    if (!dot || !dot->hasOneUse() || dot->getBlock() != sum->getBlock() ||
        !(matchPattern(dot.getC(), m_PosZeroFloat()) ||
          matchPattern(dot.getC(), m_Zero())))
      continue;
    rewriter.replaceOpWithNewOp<tt::DotOp>(
        sum, sum.getType(), dot.getA(), dot.getB(), sum->getOperand(1 - side));
    return success();
  }
  return failure();
}

/// A branch's blocks go through buffers and end the loops around it, which
/// costs more than computing a little on both sides.
static LogicalResult selectBetweenBranches(scf::IfOp branch,
                                           PatternRewriter &rewriter) {
  if (llvm::none_of(branch.getResults(), isBlock) ||
      !llvm::all_of(branch.getResultTypes(), [](Type type) {
        return getElementTypeOrSelf(type).isIntOrFloat();
      }))
    return failure();
  unsigned cost = 0;
  for (Block *block : {branch.thenBlock(), branch.elseBlock()}) {
    for (Operation &op : block->without_terminator()) {
      if (!isa<arith::ConstantOp, tt::SplatOp, tt::BroadcastOp,
               tt::ExpandDimsOp, tt::MakeRangeOp>(op) &&
          (!isElementwise(&op) || !isMemoryEffectFree(&op)))
        return failure();
      cost += getCost(&op);
    }
  }
  if (cost > kMaxSpeculatedCost)
    return failure();
  std::array yields{branch.thenYield(), branch.elseYield()};
  for (scf::YieldOp yield : yields)
    rewriter.inlineBlockBefore(yield->getBlock(), branch);
  SmallVector<Value> chosen;
  for (auto [yes, no] :
       llvm::zip(yields[0].getOperands(), yields[1].getOperands()))
    chosen.push_back(arith::SelectOp::create(rewriter, branch.getLoc(),
                                             branch.getCondition(), yes, no));
  for (scf::YieldOp yield : yields)
    rewriter.eraseOp(yield);
  rewriter.replaceOp(branch, chosen);
  return success();
}

static LogicalResult dropIdleCheck(Operation *op, PatternRewriter &rewriter) {
  if (!isNamed(op, kCheckOp) || !matchPattern(op->getOperand(0), m_Zero()))
    return failure();
  rewriter.eraseOp(op);
  return success();
}

namespace {
template <LogicalResult (*rewrite)(Operation *, PatternRewriter &)>
struct OnAnyOp : RewritePattern {
  explicit OnAnyOp(MLIRContext *context)
      : RewritePattern(MatchAnyOpTypeTag(), 1, context) {}
  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    return rewrite(op, rewriter);
  }
};
} // namespace

static void simplify(tt::FuncOp kernel) {
  MLIRContext *context = kernel.getContext();
  RewritePatternSet patterns(context);
  patterns.add<OnAnyOp<computeAsScalar>, OnAnyOp<sinkTransposes>>(context);
  patterns.add<OnAnyOp<dropIdleCheck>>(context);
  patterns.add(mergeTransposes).add(reduceOtherAxis);
  patterns.add(foldSumIntoDot<arith::AddFOp>)
      .add(foldSumIntoDot<arith::AddIOp>);
  patterns.add(selectBetweenBranches);
  scf::ForOp::getCanonicalizationPatterns(patterns, context);
  GreedyRewriteConfig config;
  config.setUseTopDownTraversal().setRegionSimplificationLevel(
      GreedySimplifyRegionLevel::Normal);
  (void)applyPatternsGreedily(kernel, std::move(patterns), config);
  IRRewriter rewriter(context);
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, kernel);
}

#define GEN_PASS_DEF_SIMPLIFY
#include "Passes.h.inc"

namespace {
struct SimplifyPass : impl::SimplifyBase<SimplifyPass> {
  void runOnOperation() override { simplify(getOperation()); }
};
} // namespace

} // namespace graft::cpu
