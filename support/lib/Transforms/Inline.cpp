//===- Inline.cpp - Inlines calls -----------------------------------------===//
//
// MLIR's inliner refuses any function that holds an opaque op.
//
//===----------------------------------------------------------------------===//

#include "graft/Dialect/TT/Dialect.h"
#include "graft/Transforms/Passes.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::triton;

static constexpr int kMaxCallDepth = 64;

static void replaceReturns(Region &body,
                           function_ref<void(OpBuilder &, ReturnOp)> emit) {
  for (Block &block : body) {
    if (auto exit = dyn_cast<ReturnOp>(block.getTerminator())) {
      OpBuilder builder(exit);
      emit(builder, exit);
      exit.erase();
    }
  }
}

static void inlineCall(CallOp call, FuncOp callee) {
  Region body;
  IRMapping mapping;
  mapping.map(callee.getArguments(), call.getOperands());
  callee.getBody().cloneInto(&body, mapping);
  body.walk([&](Operation *op) {
    op->setLoc(CallSiteLoc::get(op->getLoc(), call.getLoc()));
  });

  Block *before = call->getBlock();
  OpBuilder builder(call);
  if (body.hasOneBlock()) {
    Operation *exit = body.front().getTerminator();
    call->replaceAllUsesWith(exit->getOperands());
    exit->erase();
    before->getOperations().splice(call->getIterator(),
                                   body.front().getOperations());
  } else if (isa<FuncOp>(call->getParentOp())) {
    Block *after = before->splitBlock(call);
    for (Value result : call.getResults())
      result.replaceAllUsesWith(
          after->addArgument(result.getType(), call.getLoc()));
    replaceReturns(body, [&](OpBuilder &at, ReturnOp exit) {
      cf::BranchOp::create(at, exit.getLoc(), after, exit.getSrcs());
    });
    builder.setInsertionPointToEnd(before);
    cf::BranchOp::create(builder, call.getLoc(), &body.front());
    before->getParent()->getBlocks().splice(after->getIterator(),
                                            body.getBlocks());
  } else {
    replaceReturns(body, [](OpBuilder &at, ReturnOp exit) {
      scf::YieldOp::create(at, exit.getLoc(), exit.getSrcs());
    });
    auto region = scf::ExecuteRegionOp::create(builder, call.getLoc(),
                                               call.getResultTypes());
    region.getRegion().takeBody(body);
    call->replaceAllUsesWith(region);
  }
  call.erase();
}

namespace {
struct Inliner {
  SymbolTable symbols;
  bool force;
  DenseSet<Operation *> finished;

  /// Callees go first, so that each body is copied in its final form.
  LogicalResult inlineInto(FuncOp func, int depth) {
    if (finished.contains(func))
      return success();
    if (depth > kMaxCallDepth)
      return func.emitError("calls are recursive, or nest deeper than ")
             << kMaxCallDepth;
    // The front end leaves a dead block after each `return`.
    IRRewriter rewriter(func.getContext());
    (void)eraseUnreachableBlocks(rewriter, func.getBody());
    SmallVector<CallOp> calls;
    func.walk([&](CallOp call) { calls.push_back(call); });
    for (CallOp call : calls) {
      auto callee = symbols.lookup<FuncOp>(call.getCallee());
      if (!callee || callee.isExternal())
        continue;
      if (failed(inlineInto(callee, depth + 1)))
        return failure();
      auto noInline = callee->getAttrOfType<BoolAttr>("noinline");
      bool fits =
          callee.getBody().hasOneBlock() || isa<FuncOp>(call->getParentOp());
      if (force || (fits && !(noInline && noInline.getValue())))
        inlineCall(call, callee);
    }
    finished.insert(func);
    return success();
  }
};

struct InlinePass : PassWrapper<InlinePass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(InlinePass)

  explicit InlinePass(bool inlineAll) { force = inlineAll; }
  InlinePass(const InlinePass &other) : PassWrapper(other) {}

  StringRef getArgument() const final { return "graft-inline"; }
  StringRef getDescription() const final { return "Inline calls"; }
  void runOnOperation() final {
    if (failed(graft::inlineCalls(getOperation(), force)))
      signalPassFailure();
  }

  Option<bool> force{*this, "force",
                     llvm::cl::desc("Inline even what Triton would not")};
};
} // namespace

LogicalResult graft::inlineCalls(ModuleOp module, bool force) {
  Inliner inliner{SymbolTable(module), force, {}};
  for (FuncOp func : module.getOps<FuncOp>())
    if (failed(inliner.inlineInto(func, 0)))
      return failure();
  DenseSet<Attribute> used;
  module.walk([&](Operation *op) {
    op->getAttrDictionary().walk(
        [&](SymbolRefAttr symbol) { used.insert(symbol.getRootReference()); });
  });
  for (FuncOp func : llvm::make_early_inc_range(module.getOps<FuncOp>()))
    if (func.isPrivate() && !used.contains(func.getSymNameAttr()))
      func.erase();
  return success();
}

std::unique_ptr<Pass> graft::createInlinePass(bool force) {
  return std::make_unique<InlinePass>(force);
}
