//===- Shrink.cpp - The edits that graft reduce tries ---------------------===//

#include "graft/Dialect/TT/Dialect.h"
#include "graft/Plugin.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Transforms/RegionUtils.h"

namespace graft {
#define GEN_PASS_DECL
#define GEN_PASS_DEF_SHRINK
#define GEN_PASS_REGISTRATION
#include "Passes.h.inc"
} // namespace graft

using namespace mlir;

namespace {

/// Ones survive folding, as factors, divisors, masks and loop steps, more often
/// than zeros do. A pointer becomes an argument of the kernel.
Value makeSimplest(OpBuilder &builder, Operation *op, Type type) {
  Type element = getElementTypeOrSelf(type);
  Location loc = op->getLoc();
  if (element.isIntOrFloat())
    return arith::ConstantOp::create(builder, loc, builder.getOneAttr(type));
  for (Value argument : op->getParentOfType<triton::FuncOp>().getArguments()) {
    if (argument.getType() == type)
      return argument;
    if (argument.getType() == element)
      return triton::SplatOp::create(builder, loc, type, argument);
  }
  return {};
}

void replaceByConstants(IRRewriter &rewriter, Operation *op) {
  if (op->hasTrait<OpTrait::ConstantLike>())
    return;
  for (Value result : op->getResults())
    if (Value simplest = makeSimplest(rewriter, op, result.getType()))
      result.replaceAllUsesWith(simplest);
}

/// The `choice`th nearest value of `type` that `op` is computed from.
Value findAncestor(Operation *op, Type type, unsigned choice) {
  constexpr size_t kMaxAncestors = 64;
  SetVector<Value> ancestors(op->operand_begin(), op->operand_end());
  for (size_t i = 0; i < ancestors.size() && i < kMaxAncestors; ++i) {
    Value value = ancestors[i];
    if (value.getType() == type && choice-- == 0)
      return value;
    if (Operation *definition = value.getDefiningOp())
      ancestors.insert(definition->operand_begin(), definition->operand_end());
  }
  return {};
}

void forwardAncestor(Operation *op, unsigned choice) {
  for (Value result : op->getResults())
    if (Value ancestor = findAncestor(op, result.getType(), choice))
      result.replaceAllUsesWith(ancestor);
}

void replaceByBlock(IRRewriter &rewriter, Operation *op, Block *block,
                    ValueRange arguments) {
  Operation *yield = block->getTerminator();
  rewriter.inlineBlockBefore(block, op, arguments);
  rewriter.replaceOp(op, yield->getOperands());
  rewriter.eraseOp(yield);
}

void unwrap(IRRewriter &rewriter, Operation *op, unsigned choice) {
  if (choice >= op->getNumRegions() || op->getRegion(choice).empty())
    return;
  Block *block = &op->getRegion(choice).front();
  if (isa<scf::IfOp>(op)) {
    replaceByBlock(rewriter, op, block, {});
  } else if (auto loop = dyn_cast<scf::ForOp>(op)) {
    SmallVector<Value> arguments{loop.getLowerBound()};
    llvm::append_range(arguments, loop.getInitArgs());
    replaceByBlock(rewriter, op, block, arguments);
  }
}

void unmask(Operation *op) {
  if (auto load = dyn_cast<triton::LoadOp>(op)) {
    load.getOtherMutable().clear();
    load.getMaskMutable().clear();
  } else if (auto store = dyn_cast<triton::StoreOp>(op)) {
    store.getMaskMutable().clear();
  }
}

void forgetLocations(Operation *op) {
  Location unknown = UnknownLoc::get(op->getContext());
  op->setLoc(unknown);
  for (Region &region : op->getRegions())
    for (Block &block : region)
      for (BlockArgument argument : block.getArguments())
        argument.setLoc(unknown);
}

struct Shrink : graft::impl::ShrinkBase<Shrink> {
  using ShrinkBase::ShrinkBase;

  LogicalResult apply(IRRewriter &rewriter, Operation *op) {
    rewriter.setInsertionPoint(op);
    if (edit == "erase") {
      if (op->use_empty())
        rewriter.eraseOp(op);
    } else if (edit == "constant") {
      replaceByConstants(rewriter, op);
    } else if (edit == "forward") {
      forwardAncestor(op, choice);
    } else if (edit == "unwrap") {
      unwrap(rewriter, op, choice);
    } else if (edit == "unmask") {
      unmask(op);
    } else {
      return getOperation().emitError("there is no edit named ") << edit;
    }
    return success();
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (edit == "forget-locations") {
      module.walk(forgetLocations);
      return;
    }
    // In post-order, so that an edit only erases what has had its turn.
    SmallVector<Operation *> ops;
    module.walk([&](Operation *op) {
      if (!isa<ModuleOp, triton::FuncOp>(op))
        ops.push_back(op);
    });
    ArrayRef<Operation *> chosen =
        ArrayRef(ops).drop_back(std::min<size_t>(first, ops.size()));
    IRRewriter rewriter(&getContext());
    for (Operation *op : chosen.take_back(count))
      if (!op->hasTrait<OpTrait::IsTerminator>() && failed(apply(rewriter, op)))
        return signalPassFailure();
    for (auto function : module.getOps<triton::FuncOp>())
      (void)runRegionDCE(rewriter, function->getRegions());
  }
};

} // namespace

GRAFT_PASS_PLUGIN(tools) { graft::registerPasses(); }
