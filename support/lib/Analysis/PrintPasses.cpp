//===- PrintPasses.cpp - Shows what each analysis finds -------------------===//

#include "graft/Analysis/Accesses.h"
#include "graft/Analysis/AxisModel.h"
#include "graft/Analysis/IndexAnalysis.h"
#include "graft/Analysis/Loops.h"
#include "graft/Analysis/Passes.h"
#include "graft/Analysis/Periodic.h"
#include "graft/Analysis/Ranges.h"
#include "graft/Dialect/TT/Utils.h"
#include "mlir/IR/AsmState.h"
#include "mlir/Pass/Pass.h"

using namespace mlir;
using namespace graft;

static raw_ostream &printCondition(raw_ostream &os, const NoWrap &condition) {
  return os << condition.expr << " fits " << (condition.isSigned ? "i" : "u")
            << condition.width;
}

static void printConditions(raw_ostream &os, const Conditions &conditions) {
  for (const NoWrap &condition : conditions)
    printCondition(os << "    if ", condition) << "\n";
}

static void printAccess(IndexAnalysis &analysis, Operation *op, Value pointer,
                        Value mask) {
  raw_ostream &os = llvm::outs();
  os << op->getName() << " of";
  for (BlockArgument origin : getPointerOrigins(pointer))
    os << (origin ? " arg" + std::to_string(origin.getArgNumber()) : " ?");
  Index address = analysis.getIndex(pointer);
  os << "\n  at " << address.expr << "\n";
  printConditions(os, address.conditions);
  if (!mask)
    return;
  Mask parts = analysis.getMask(mask);
  for (const Bound &bound : parts.bounds) {
    os << "  where " << bound.expr << " >= 0\n";
    printConditions(os, bound.conditions);
  }
  for (const View &part : parts.opaque)
    os << "  where " << analysis.getIndex(part).expr << "\n";
}

static void printIndices(triton::FuncOp function) {
  IndexAnalysis analysis;
  function.walk([&](Operation *op) {
    if (auto load = dyn_cast<triton::LoadOp>(op))
      printAccess(analysis, op, load.getPtr(), load.getMask());
    else if (auto store = dyn_cast<triton::StoreOp>(op))
      printAccess(analysis, op, store.getPtr(), store.getMask());
  });
}

static void printLoops(triton::FuncOp function) {
  raw_ostream &os = llvm::outs();
  AsmState names(function);
  function.walk<WalkOrder::PreOrder>([&](scf::ForOp loop) {
    for (const Induction &induction : getInductions(loop)) {
      induction.carried.printAsOperand(os, names);
      induction.getInitial().printAsOperand(os << " starts at ", names);
      for (const Increment &increment : llvm::reverse(induction.increments))
        increment.amount.printAsOperand(
            os << (increment.isSubtracted ? ", subtracts " : ", adds "), names);
      os << (induction.hasInvariantStep() ? "\n" : " (the step may vary)\n");
    }
  });
}

/// Visits each value but the constants, in the order of the text.
static void forEachValue(triton::FuncOp function,
                         function_ref<void(Value)> visit) {
  function->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!op->hasTrait<OpTrait::ConstantLike>())
      llvm::for_each(op->getResults(), visit);
    for (Region &region : op->getRegions())
      for (Block &block : region)
        llvm::for_each(block.getArguments(), visit);
  });
}

/// Prints like `%3 = arith.addi`, or `%arg0`.
static raw_ostream &printValue(Value value, AsmState &names) {
  value.printAsOperand(llvm::outs(), names);
  if (Operation *op = value.getDefiningOp())
    llvm::outs() << " = " << op->getName();
  return llvm::outs();
}

static void printAxes(triton::FuncOp function) {
  AxisModel model;
  AsmState names(function);
  forEachValue(function, [&](Value value) {
    raw_ostream &os = printValue(value, names);
    os << ": divisor " << model.getDivisor(value);
    for (int dim : llvm::seq<int>(getShape(value).size())) {
      AxisBelief belief = model.get(value, dim);
      os << "; dim " << dim << (belief.isUniform ? " uniform" : "")
         << (belief.maybeConsecutive ? " consecutive?" : "")
         << (belief.maybeRepeated && !belief.isUniform ? " repeated?" : "")
         << (belief.maybeEven ? " even?" : "");
    }
    os << "\n";
  });
}

static void printRanges(triton::FuncOp function, const RangeAnalysis &ranges) {
  AsmState names(function);
  forEachValue(function, [&](Value value) {
    if (std::optional<Interval> range = ranges.getRange(value))
      printValue(value, names)
          << ": " << range->min << " to " << range->max << "\n";
  });
  IndexAnalysis indices;
  function.walk([&](Operation *op) {
    if (!isa<triton::LoadOp, triton::StoreOp>(op))
      return;
    Value pointer = op->getOperand(0);
    for (const NoWrap &condition : indices.getIndex(pointer).conditions)
      printCondition(llvm::outs() << op->getName() << ": ", condition)
          << (ranges.proves(condition, getShape(pointer)) ? ": proved\n"
                                                          : ": not proved\n");
  });
}

static void printAccesses(triton::FuncOp function) {
  auto print = [](const Twine &name, const Access &access) {
    llvm::outs() << name << ":" << (access.read ? " read" : "")
                 << (access.write ? " written" : "") << "\n";
  };
  Accesses accesses = getAccesses(function);
  for (auto [index, access] : llvm::enumerate(accesses.arguments))
    print("arg" + Twine(index), access);
  print("elsewhere", accesses.elsewhere);
  if (Operation *write = accesses.elsewhere.write)
    emitRemark(write->getLoc(), "may write to memory of no argument's");
}

static void forEachFunction(ModuleOp module,
                            function_ref<void(triton::FuncOp)> print) {
  module.walk([&](triton::FuncOp function) {
    llvm::outs() << "@" << function.getName() << "\n";
    print(function);
  });
}

namespace {
struct PrintRanges : PassWrapper<PrintRanges, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(PrintRanges)

  PrintRanges() = default;
  PrintRanges(const PrintRanges &other) : PassWrapper(other) {}
  StringRef getArgument() const override { return "graft-print-ranges"; }
  StringRef getDescription() const override {
    return "Print the range of each integer, and which addresses cannot wrap";
  }

  void runOnOperation() override {
    RangeAnalysis ranges(getOperation(), {noOverflow, positiveDivisors});
    forEachFunction(getOperation(), [&](triton::FuncOp function) {
      printRanges(function, ranges);
    });
    markAllAnalysesPreserved();
  }

  Option<bool> noOverflow{*this, "no-overflow",
                          llvm::cl::desc("Assume that nothing overflows")};
  Option<bool> positiveDivisors{
      *this, "positive-divisors",
      llvm::cl::desc("Assume that unknown divisors are positive")};
};

template <void (*Print)(triton::FuncOp)>
struct PrintPass : PassWrapper<PrintPass<Print>, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(PrintPass)

  PrintPass(StringRef argument, StringRef description)
      : argument(argument), description(description) {}
  StringRef getArgument() const override { return argument; }
  StringRef getDescription() const override { return description; }

  void runOnOperation() override {
    forEachFunction(this->getOperation(), Print);
    this->markAllAnalysesPreserved();
  }

  StringRef argument, description;
};
} // namespace

template <void (*Print)(triton::FuncOp)>
static void registerPrinter(StringRef argument, StringRef description) {
  registerPass([=] {
    return std::make_unique<PrintPass<Print>>(argument, description);
  });
}

void graft::registerAnalysisPasses() {
  PassRegistration<PrintRanges>();
  registerPrinter<printAccesses>(
      "graft-print-accesses",
      "Print what is read and written through each argument");
  registerPrinter<printAxes>(
      "graft-print-axes",
      "Print what Triton's AxisInfo may conclude of each value");
  registerPrinter<printIndices>(
      "graft-print-index",
      "Print the address and the mask of each load and store");
  registerPrinter<printLoops>("graft-print-loops",
                              "Print the values that each loop advances");
  registerPrinter<printPeriodics>("graft-print-periodic",
                                  "Print strides through `//` and `%`");
}
