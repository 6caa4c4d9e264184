//===- Prepare.cpp - Rewrites that come before code generation ------------===//

#include "Prepare/Prepare.h"

#include "graft/Analysis/IndexAnalysis.h"
#include "graft/Bridge/Bridge.h"
#include "graft/Transforms/Passes.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"
#include "llvm/ADT/TypeSwitch.h"

namespace graft::cpu {

static LogicalResult checkSupported(Operation *op) {
  StringRef name = op->getName().getStringRef();
  name.consume_front(kOpaquePrefix);
  if (isa<tt::ElementwiseInlineAsmOp>(op))
    return op->emitError("the CPU back end cannot run inline assembly (")
           << name << "), which is written for a GPU";
  if (auto call = dyn_cast<tt::CallOp>(op))
    return op->emitError("the function ") << call.getCallee() << " has no body";
  if (!op->isRegistered())
    return op->emitError("the CPU back end does not support the op ") << name;
  if (Attribute unknown = op->getAttr(kUnknownProperties))
    return op->emitError("the CPU back end does not know what ")
           << unknown << " means on " << name;
  for (Value result : op->getResults())
    if (!llvm::all_of(getShape(result), llvm::isPowerOf2_64))
      return op->emitError("a block's extents must be powers of two");
  return success();
}

Value getAccessMask(Operation *op) {
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case<tt::LoadOp, tt::StoreOp, tt::AtomicRMWOp, tt::AtomicLoadOp,
            tt::AtomicStoreOp>([](auto access) { return access.getMask(); })
      .Default([](Operation *) { return Value(); });
}

std::string getSourceLine(Operation *op) {
  auto file = op->getLoc()->findInstanceOf<FileLineColRange>();
  if (!file)
    return "unknown:0";
  return (file.getFilename().getValue() + ":" + Twine(file.getStartLine()))
      .str();
}

llvm::MapVector<unsigned, Operation *> findWrittenArguments(tt::FuncOp kernel) {
  llvm::MapVector<unsigned, Operation *> written;
  kernel.walk([&](Operation *op) {
    if (isa<tt::StoreOp, tt::AtomicStoreOp, tt::AtomicRMWOp, tt::AtomicCASOp>(
            op))
      for (BlockArgument argument : getAddressSources(op->getOperand(0)))
        written.try_emplace(argument.getArgNumber(), op);
  });
  return written;
}

/// A program is one thread, so these say nothing to it.
static bool isHint(Operation *op) {
  if (auto assembly = dyn_cast<tt::ElementwiseInlineAsmOp>(op))
    return op->use_empty() &&
           assembly.getAsmString().starts_with("griddepcontrol.");
  return isa<tt::AssumeOp, tt::BarrierOp, tt::GridDependencyWaitOp,
             tt::GridDependencyLaunchDependentsOp>(op);
}

/// On a GPU, a barrier or the `.cv` modifier also makes a loop that does
/// nothing but watch a flag load it afresh.
static void keepPolling(scf::WhileOp loop) {
  SmallVector<tt::LoadOp> loads;
  bool reloads = false;
  bool doesMore = false;
  loop.walk([&](Operation *op) {
    if (auto load = dyn_cast<tt::LoadOp>(op)) {
      loads.push_back(load);
      reloads |= load.getCache() == tt::CacheModifier::CV;
    }
    reloads |= isa<tt::BarrierOp>(op);
    doesMore |= isa<tt::StoreOp, tt::DotOp>(op);
  });
  if (reloads && !doesMore)
    for (tt::LoadOp load : loads)
      if (!isBlock(load))
        load.setIsVolatile(true);
}

static void simplify(tt::FuncOp kernel) {
  MLIRContext *context = kernel.getContext();
  RewritePatternSet patterns(context);
  populateSimplifications(patterns);
  scf::ForOp::getCanonicalizationPatterns(patterns, context);
  GreedyRewriteConfig config;
  config.setUseTopDownTraversal().setRegionSimplificationLevel(
      GreedySimplifyRegionLevel::Normal);
  (void)applyPatternsGreedily(kernel, std::move(patterns), config);
  IRRewriter rewriter(context);
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, kernel);
}

/// A GPU adds narrow floats in a tree. Adding them in a row is as accurate only
/// in a wider type.
static void widenReduction(Operation *op) {
  if (!isa<tt::ReduceOp, tt::ScanOp>(op) || op->getNumOperands() != 1)
    return;
  Block &body = op->getRegion(0).front();
  Operation *combiner = &body.front();
  Type narrow = body.getArgument(0).getType();
  if (!isa<arith::AddFOp, arith::MaxNumFOp, arith::MinNumFOp>(combiner) ||
      combiner->getNextNode() != body.getTerminator() ||
      !llvm::equal(combiner->getOperands(), body.getArguments()) ||
      combiner->use_empty() || narrow.getIntOrFloatBitWidth() >= 32)
    return;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Type wide = b.getF32Type();
  op->setOperand(0, convertFloat(b, op->getOperand(0), wide));
  for (Value argument : body.getArguments())
    argument.setType(wide);
  combiner->getResult(0).setType(wide);
  Value result = op->getResult(0);
  result.setType(isBlock(result) ? RankedTensorType::get(getShape(result), wide)
                                 : wide);
  b.setInsertionPointAfter(op);
  Value rounded = convertFloat(b, result, narrow);
  result.replaceAllUsesExcept(rounded, rounded.getDefiningOp());
}

tt::FuncOp prepare(ModuleOp module, const Machine &machine,
                   const Options &options) {
  if (failed(inlineCalls(module, /*force=*/true)))
    return nullptr;
  auto kernels = llvm::filter_to_vector(
      module.getOps<tt::FuncOp>(), [](tt::FuncOp f) { return f.isPublic(); });
  if (kernels.size() != 1) {
    module.emitError("expected one public function, found ") << kernels.size();
    return nullptr;
  }
  tt::FuncOp kernel = kernels.front();
  kernel.walk(keepPolling);
  kernel.walk([](Operation *op) {
    if (isHint(op))
      op->erase();
  });
  simplify(kernel);
  WalkResult checked =
      kernel.walk([](Operation *op) { return WalkResult(checkSupported(op)); });
  if (checked.wasInterrupted() || failed(lowerDescriptors(kernel)) ||
      failed(lowerDots(kernel, machine)))
    return nullptr;
  kernel.walk(widenReduction);
  if (!options.general) {
    carryOffsets(kernel);
    simplify(kernel);
    orientAccesses(kernel);
    simplify(kernel);
    orientCarried(kernel);
    if (!options.check)
      orderPrograms(kernel);
  }
  if (options.check)
    traceOrigins(kernel);
  simplify(kernel);
  kernel.walk([](scf::ForOp loop) { moveLoopInvariantCode(loop); });
  return succeeded(verify(kernel)) ? kernel : nullptr;
}

} // namespace graft::cpu
