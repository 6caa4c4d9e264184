//===- Accesses.cpp - What a kernel reads and writes through each argument ===//

#include "graft/Analysis/Accesses.h"

#include "graft/Analysis/IndexAnalysis.h"
#include "graft/Analysis/ValueFlow.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/Regex.h"

using namespace mlir;
using namespace mlir::triton;

static bool isPointerOrDescriptor(Value value) {
  return isa<PointerType, TensorDescType>(getElementTypeOrSelf(value));
}

static bool isWideInteger(Value value) {
  return getElementTypeOrSelf(value).isInteger(64);
}

namespace {
/// Tells whether an address is one of the function's pointers plus an offset.
class Anchors {
public:
  bool has(Value value) {
    // Around a loop, a value is anchored if all else that enters is.
    auto [known, isNew] = answers.try_emplace(value, true);
    if (!isNew)
      return known->second;
    bool answer = compute(value);
    if (!answer)
      // These may have relied on the guess above.
      for (auto it = answers.begin(); it != answers.end();)
        if (auto entry = it++; entry->second)
          answers.erase(entry);
    return answers[value] = answer;
  }

private:
  bool compute(Value value) {
    auto isAnchored = [&](Value each) { return has(each); };
    Operation *op = value.getDefiningOp();
    if (!op || isa<RegionBranchOpInterface>(op)) {
      SmallVector<Value> incoming = graft::getIncomingInFunction(value);
      // An unknown op that hands a pointer to its region is itself an access.
      return incoming.empty() ? isPointerOrDescriptor(value)
                              : llvm::all_of(incoming, isAnchored);
    }
    if (isa<ub::PoisonOp>(op))
      return true;
    if (isa<LoadOp, DescriptorLoadOp, DescriptorGatherOp, AtomicLoadOp,
            AtomicRMWOp, AtomicCASOp>(op))
      return false;
    if (isa<arith::SelectOp>(op))
      return llvm::all_of(op->getOperands().drop_front(), [&](Value each) {
        return matchPattern(each, m_Zero()) || has(each);
      });
    if (isa<arith::SubIOp>(op))
      return has(op->getOperand(0)) && !has(op->getOperand(1));
    if (isa<IntToPtrOp>(op))
      return has(op->getOperand(0));
    auto pointers =
        llvm::make_filter_range(op->getOperands(), isPointerOrDescriptor);
    if (!pointers.empty())
      return llvm::all_of(pointers, isAnchored);
    if (op->getNumOperands() == 1 ||
        isa<arith::AddIOp, arith::AndIOp, arith::OrIOp>(op))
      return llvm::any_of(op->getOperands(), [&](Value each) {
        return isWideInteger(each) && has(each);
      });
    return false;
  }

  DenseMap<Value, bool> answers;
};
} // namespace

/// Whether foreign code could take an integer for an address, and write there.
static bool mayWriteGlobalMemory(Operation *op) {
  if (auto call = dyn_cast<ExternElementwiseOp>(op))
    return !call.getPure();
  auto assembly = dyn_cast<ElementwiseInlineAsmOp>(op);
  if (!assembly)
    return false;
  static const llvm::Regex writes(
      "(^|[^a-z_.])(st|atom|red|cp|multimem)\\.|_store|_atomic");
  SmallVector<StringRef> instructions;
  assembly.getAsmString().split(instructions, ';');
  return llvm::any_of(instructions, [](StringRef each) {
    return writes.match(each) &&
           (each.contains(".global") || !each.contains(".shared"));
  });
}

static bool isForeign(Operation *op) {
  if (isa<ElementwiseInlineAsmOp, ExternElementwiseOp>(op))
    return true;
  return !isMemoryEffectFree(op) && !isa<RegionBranchOpInterface>(op) &&
         !isa<FuncOp, PrintOp, AssertOp, BranchOpInterface>(op);
}

graft::Accesses graft::getAccesses(FuncOp function, WrittenOperands written) {
  Accesses accesses;
  accesses.arguments.resize(function.getNumArguments());
  Anchors anchors;
  function.walk([&](Operation *op) {
    bool onlyReads = isa<LoadOp, DescriptorLoadOp, DescriptorGatherOp,
                         AtomicLoadOp, AtomicPollOp>(op);
    bool onlyWrites =
        isa<StoreOp, DescriptorStoreOp, DescriptorScatterOp, AtomicStoreOp>(op);
    auto note = [&](Access &access) {
      if (!onlyWrites && !access.read)
        access.read = op;
      if (!onlyReads && !access.write)
        access.write = op;
    };
    SmallVector<Value> addresses;
    if (onlyReads || onlyWrites ||
        isa<AtomicRMWOp, AtomicCASOp, DescriptorReduceOp>(op))
      addresses = {op->getOperand(0)};
    else if (written)
      addresses = written(op);
    else if (isForeign(op))
      addresses = op->getOperands();

    for (Value address : addresses) {
      for (BlockArgument argument : getAddressSources(address))
        note(accesses.arguments[argument.getArgNumber()]);
      if (isPointerOrDescriptor(address) && !anchors.has(address))
        note(accesses.elsewhere);
    }
    if (mayWriteGlobalMemory(op) && llvm::any_of(addresses, isWideInteger) &&
        llvm::none_of(addresses, [&](Value each) { return anchors.has(each); }))
      note(accesses.elsewhere);
  });
  return accesses;
}
