//===- Specialize.cpp - Copies code with some comparisons decided ---------===//

#include "Split.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using namespace graft;
using namespace graft::split;

static Value makeFlag(OpBuilder &builder, Operation *comparison, bool value) {
  Type type = comparison->getResult(0).getType();
  return arith::ConstantOp::create(builder, comparison->getLoc(),
                                   value ? builder.getOneAttr(type)
                                         : builder.getZeroAttr(type));
}

/// Rebuilds a mask from outside the copied code, if a fact is part of it.
static Value rebuildMask(OpBuilder &builder, Value mask, const Facts &facts,
                         IRMapping &mapping) {
  if (Value done = mapping.lookupOrNull(mask))
    return done;
  Operation *op = mask.getDefiningOp();
  if (!op || !getElementTypeOrSelf(mask).isInteger(1))
    return mask;
  Value rebuilt = mask;
  if (facts.contains(op)) {
    rebuilt = makeFlag(builder, op, facts.lookup(op));
  } else if (getViewSource(mask) ||
             isa<arith::AndIOp, arith::OrIOp, arith::XOrIOp>(op)) {
    bool changed = false;
    for (Value operand : op->getOperands())
      changed |= rebuildMask(builder, operand, facts, mapping) != operand;
    if (changed)
      rebuilt = builder.clone(*op, mapping)->getResult(0);
  }
  mapping.map(mask, rebuilt);
  return rebuilt;
}

void split::cloneWithFacts(OpBuilder &builder, ArrayRef<Operation *> ops,
                           const Facts &facts, IRMapping &mapping) {
  DenseSet<Operation *> inside;
  for (Operation *root : ops)
    root->walk([&](Operation *op) { inside.insert(op); });
  for (Operation *root : ops)
    root->walk([&](Operation *op) {
      for (Value operand : op->getOperands())
        if (!inside.contains(operand.getDefiningOp()))
          rebuildMask(builder, operand, facts, mapping);
    });
  for (Operation *op : ops)
    builder.clone(*op, mapping);
  for (auto [comparison, value] : facts) {
    if (!inside.contains(comparison))
      continue;
    Value copy = mapping.lookup(comparison->getResult(0));
    OpBuilder at(copy.getDefiningOp());
    Value flag = makeFlag(at, comparison, value);
    copy.replaceAllUsesWith(flag);
    mapping.map(comparison->getResult(0), flag);
  }
}

static bool isAlways(Value mask, bool value) {
  return mask &&
         (value ? matchPattern(mask, m_One()) : matchPattern(mask, m_Zero()));
}

static LogicalResult foldLoadMask(triton::LoadOp load,
                                  PatternRewriter &rewriter) {
  if (isAlways(load.getMask(), true)) {
    rewriter.modifyOpInPlace(load, [&] {
      load.getOtherMutable().clear();
      load.getMaskMutable().clear();
    });
    return success();
  }
  if (!isAlways(load.getMask(), false))
    return failure();
  // With no `other` the lanes are undefined, and zero is what a GPU gives.
  if (load.getOther())
    rewriter.replaceOp(load, load.getOther());
  else if (getElementTypeOrSelf(load.getType()).isIntOrFloat())
    rewriter.replaceOpWithNewOp<arith::ConstantOp>(
        load, rewriter.getZeroAttr(load.getType()));
  else
    return failure();
  return success();
}

template <typename Op>
static LogicalResult foldWriteMask(Op write, PatternRewriter &rewriter) {
  if (isAlways(write.getMask(), true))
    rewriter.modifyOpInPlace(write, [&] { write.getMaskMutable().clear(); });
  else if (isAlways(write.getMask(), false) && isa<triton::StoreOp>(*write))
    rewriter.eraseOp(write);
  else
    return failure();
  return success();
}

static LogicalResult foldBranch(scf::IfOp branch, PatternRewriter &rewriter) {
  bool taken = isAlways(branch.getCondition(), true);
  if (!taken && !isAlways(branch.getCondition(), false))
    return failure();
  Block *block = taken ? branch.thenBlock() : branch.elseBlock();
  SmallVector<Value> results;
  if (block) {
    results = block->getTerminator()->getOperands();
    rewriter.eraseOp(block->getTerminator());
    rewriter.inlineBlockBefore(block, branch);
  }
  rewriter.replaceOp(branch, results);
  return success();
}

LogicalResult split::simplify(Operation *function) {
  RewritePatternSet patterns(function->getContext());
  patterns.add(foldLoadMask);
  patterns.add(foldWriteMask<triton::StoreOp>);
  patterns.add(foldWriteMask<triton::AtomicRMWOp>);
  patterns.add(foldBranch);
  GreedyRewriteConfig config;
  config.setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled);
  return applyPatternsGreedily(function, std::move(patterns), config);
}
