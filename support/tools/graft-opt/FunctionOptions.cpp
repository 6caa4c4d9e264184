//===- FunctionOptions.cpp - Functions with options of their own ----------===//

#include "FunctionOptions.h"

#include "graft/Bridge/Bridge.h"
#include "graft/Dialect/TTG/Ops.h"
#include "graft/Support/Report.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/Pass.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace graft;
using triton::CallOp;
using triton::FuncOp;

/// Marks the functions from when they are set apart until they are merged.
static constexpr StringLiteral kOwnOptions = "graft.own_options";
static constexpr StringLiteral kWarps = "ttg.num-warps";

using Functions = llvm::SetVector<FuncOp>;

static FuncOp getCallee(CallOp call) {
  return dyn_cast_or_null<FuncOp>(call.resolveCallable());
}

static Functions withCallees(Functions functions) {
  for (size_t index = 0; index < functions.size(); ++index) {
    FuncOp function = functions[index];
    function.walk([&](CallOp call) { functions.insert(getCallee(call)); });
  }
  return functions;
}

static void dropUnusedFunctions(ModuleOp module) {
  Functions kernels;
  for (FuncOp function : module.getOps<FuncOp>())
    if (function.isPublic())
      kernels.insert(function);
  Functions used = withCallees(kernels);
  for (FuncOp function : llvm::make_early_inc_range(module.getOps<FuncOp>()))
    if (!used.contains(function))
      function.erase();
}

/// A name may be gone, if Triton has found that nothing calls the function.
static Functions mark(ModuleOp module, ArrayRef<std::string> names) {
  Functions functions;
  for (const std::string &name : names) {
    if (auto function = module.lookupSymbol<FuncOp>(name)) {
      function->setAttr(kOwnOptions, UnitAttr::get(module.getContext()));
      functions.insert(function);
    }
  }
  return functions;
}

static InFlightDiagnostic refuse(FuncOp function) {
  return emitError(function.getLoc())
         << "the function '" << function.getSymName()
         << "' has options of its own, so ";
}

static LogicalResult checkSeparable(FuncOp function) {
  if (llvm::any_of(llvm::concat<const Type>(function.getArgumentTypes(),
                                            function.getResultTypes()),
                   llvm::IsaPred<RankedTensorType>))
    return refuse(function) << "it can neither take nor return a block";
  for (FuncOp callee : withCallees({&function, &function + 1}))
    if (callee != function && callee->hasAttr(kOwnOptions))
      return refuse(function) << "it cannot call '" << callee.getSymName()
                              << "', which has some too";
  return success();
}

/// Triton would take made-up results for the real ones, so a function that has
/// any keeps its body.
static void makeEmpty(FuncOp function) {
  if (function.getNumResults())
    return;
  function.eraseBody();
  auto builder = OpBuilder::atBlockEnd(function.addEntryBlock());
  triton::ReturnOp::create(builder, function.getLoc());
}

/// Erases all of `caller` that the calls which lead to `wanted` do not depend
/// on. What stays tells Triton how their arguments are aligned.
static void keepCallsOf(const Functions &wanted, FuncOp caller) {
  llvm::SetVector<Operation *> kept;
  kept.insert(caller);
  caller.walk([&](CallOp call) {
    FuncOp callee = getCallee(call);
    if (llvm::any_of(withCallees({&callee, &callee + 1}),
                     [&](FuncOp each) { return wanted.contains(each); }))
      kept.insert(call);
  });
  for (size_t index = 0; index < kept.size(); ++index) {
    Operation *op = kept[index];
    if (op != caller)
      kept.insert(op->getParentOp());
    for (Value operand : op->getOperands())
      if (Operation *definition = operand.getDefiningOp())
        kept.insert(definition);
    for (Region &region : op->getRegions())
      for (Block &block : region)
        if (!block.empty())
          kept.insert(&block.back());
  }
  caller.walk([&](Operation *op) {
    if (!kept.contains(op)) {
      op->dropAllUses();
      op->erase();
    }
  });
}

static IntegerAttr getWarpsAt(Operation *op) {
  for (; Operation *parent = op->getParentOp(); op = parent) {
    if (auto warps = parent->getAttrOfType<IntegerAttr>(kWarps))
      return warps;
    auto tasks = dyn_cast_or_null<ttg::WarpSpecializeOp>(parent->getParentOp());
    if (tasks && parent->getParentRegion() != &tasks.getDefaultRegion())
      return Builder(op).getI32IntegerAttr(
          tasks.getWarps()[op->getParentRegion()->getRegionNumber()]);
  }
  return nullptr;
}

namespace {
template <typename Concrete>
struct FunctionsPass : PassWrapper<Concrete, OperationPass<ModuleOp>> {
  FunctionsPass() = default;
  FunctionsPass(const FunctionsPass &other)
      : PassWrapper<Concrete, OperationPass<ModuleOp>>(other) {}

  Pass::ListOption<std::string> names{*this, "names",
                                      llvm::cl::desc("The functions")};
};

struct EmptyPass : FunctionsPass<EmptyPass> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(EmptyPass)

  StringRef getArgument() const final { return "graft-empty-functions"; }
  StringRef getDescription() const final {
    return "Empty the functions that have options of their own";
  }
  void runOnOperation() final {
    Functions functions = mark(getOperation(), names);
    for (FuncOp function : functions)
      if (failed(checkSeparable(function)))
        return signalPassFailure();
    llvm::for_each(functions, makeEmpty);
    dropUnusedFunctions(getOperation());
  }
};

struct IsolatePass : FunctionsPass<IsolatePass> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(IsolatePass)

  StringRef getArgument() const final { return "graft-isolate-functions"; }
  StringRef getDescription() const final {
    return "Keep only some functions, and what leads to their calls";
  }
  void runOnOperation() final {
    Functions wanted = mark(getOperation(), names), whole = withCallees(wanted);
    for (FuncOp function : getOperation().getOps<FuncOp>())
      if (!whole.contains(function))
        keepCallsOf(wanted, function);
    dropUnusedFunctions(getOperation());
  }
};

struct CheckWarpsPass : PassWrapper<CheckWarpsPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(CheckWarpsPass)

  StringRef getArgument() const final { return "graft-check-warps"; }
  StringRef getDescription() const final {
    return "Refuse a call of a function that is made for other warps";
  }
  void runOnOperation() final {
    dropUnusedFunctions(getOperation());
    getOperation().walk([&](CallOp call) {
      auto wanted = getCallee(call)->getAttrOfType<IntegerAttr>(kWarps);
      IntegerAttr given = getWarpsAt(call);
      if (!wanted || !given || wanted.getInt() == given.getInt())
        return;
      emitError(call.getLoc())
          << "the function '" << call.getCallee()
          << "' is compiled for num_warps=" << wanted.getInt()
          << ", but is called with " << given.getInt()
          << "; a pass at \"ttgir\" must move it into a partition of that size";
      signalPassFailure();
    });
    // Before 3.6, Triton cannot lower a function that has the attribute.
    for (FuncOp function : getOperation().getOps<FuncOp>())
      if (function->getAttr(kWarps) == getOperation()->getAttr(kWarps))
        function->removeAttr(kWarps);
  }
};
} // namespace

void graft::registerFunctionOptionsPasses() {
  PassRegistration<EmptyPass>();
  PassRegistration<IsolatePass>();
  PassRegistration<CheckWarpsPass>();
}

static OwningOpRef<ModuleOp> importText(StringRef text, MLIRContext &context,
                                        const DialectRegistry &registry) {
  llvm::SourceMgr source;
  source.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy(text),
                            SMLoc());
  return importModule(source, context, registry);
}

/// Import needs a context that has no dialects yet, so a copy comes by way of
/// one of its own.
static OwningOpRef<ModuleOp> importCopy(StringRef text, MLIRContext &context) {
  MLIRContext fresh(MLIRContext::Threading::DISABLED);
  Report report(&fresh);
  OwningOpRef<ModuleOp> copy = importText(text, fresh, DialectRegistry());
  if (!copy)
    return nullptr;
  std::string lifted;
  llvm::raw_string_ostream os(lifted);
  copy->print(os, OpPrintingFlags().printGenericOpForm().enableDebugInfo());
  return parseSourceString<ModuleOp>(lifted, &context);
}

static LogicalResult merge(ModuleOp module, ModuleOp copy) {
  SymbolTable symbols(module), copySymbols(copy);
  Functions replacements;
  for (FuncOp function : copy.getOps<FuncOp>()) {
    auto emptied = symbols.lookup<FuncOp>(function.getSymName());
    if (!function->removeAttr(kOwnOptions) || !emptied)
      continue;
    if (function.getFunctionType() != emptied.getFunctionType())
      return refuse(function)
             << "its type must not depend on them, but it has become both "
             << emptied.getFunctionType() << " and "
             << function.getFunctionType();
    symbols.erase(emptied);
    replacements.insert(function);
  }
  Functions taken = withCallees(replacements);
  // The module may have its own version of a function that these call.
  for (FuncOp function : taken)
    if (symbols.lookup(function.getSymName()) &&
        failed(copySymbols.renameToUnique(function, {&symbols})))
      return failure();
  for (FuncOp function : taken) {
    function->setAttr(kWarps, copy->getAttr(kWarps));
    function->remove();
    symbols.insert(function);
  }
  return success();
}

OwningOpRef<ModuleOp> graft::importAndMerge(llvm::SourceMgr &source,
                                            MLIRContext &context,
                                            const DialectRegistry &registry) {
  SmallVector<StringRef> texts;
  source.getMemoryBuffer(source.getMainFileID())
      ->getBuffer()
      .split(texts, "\n// -----\n");
  OwningOpRef<ModuleOp> module = importText(texts.front(), context, registry);
  if (!module)
    return nullptr;
  for (StringRef text : llvm::drop_begin(texts)) {
    OwningOpRef<ModuleOp> copy = importCopy(text, context);
    if (!copy)
      return nullptr;
    if (!copy.get()->hasAttr(kWarps)) {
      emitError(copy->getLoc()) << "a copy to merge lacks " << kWarps;
      return nullptr;
    }
    if (failed(merge(*module, *copy)))
      return nullptr;
  }
  dropUnusedFunctions(*module);
  for (FuncOp function : module->getOps<FuncOp>()) {
    if (function->hasAttr(kOwnOptions)) {
      refuse(function) << "a copy of the module must have it, but none does";
      return nullptr;
    }
  }
  return succeeded(verify(*module)) ? std::move(module) : nullptr;
}
