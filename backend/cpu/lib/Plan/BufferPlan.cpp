//===- BufferPlan.cpp - Which blocks get a buffer -------------------------===//

#include "Plan/BufferPlan.h"

#include "Check/CheckOps.h"
#include "Products/ProductOps.h"
#include "graft/Analysis/IndexAnalysis.h"
#include "mlir/Analysis/TopologicalSortUtils.h"
#include "mlir/IR/AsmState.h"
#include "llvm/ADT/StringExtras.h"

namespace graft::cpu {

/// Up to this cost, computing a value twice beats a store and a load.
constexpr unsigned kMaxRecomputedCost = 4;
/// These bound the emitter's recursion and the size of one loop's body.
constexpr unsigned kMaxDepth = 256;
constexpr unsigned kMaxCost = 1 << 20;
/// A shared block is computed once for each position that is asked for, and
/// their number may double with each move between it and its reader.
constexpr unsigned kMaxMoves = 4;

/// Whether the index analysis may look through `op`.
static bool isAddressArithmetic(Operation *op) {
  return getViewSource(op->getResult(0)) ||
         isa<tt::AddPtrOp, tt::BitcastOp, tt::IntToPtrOp, tt::PtrToIntOp,
             arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::ShLIOp,
             arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp, arith::AndIOp,
             arith::CmpIOp, arith::DivSIOp, arith::DivUIOp, arith::RemSIOp,
             arith::RemUIOp, arith::ShRSIOp, arith::ShRUIOp>(op);
}

static bool isSlowDivision(Operation *op) {
  return isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(
             op) &&
         !op->getOperand(1).getDefiningOp<arith::ConstantOp>();
}

static bool isAddressOperand(OpOperand &operand) {
  if (auto load = dyn_cast<tt::LoadOp>(operand.getOwner()))
    return operand.getOperandNumber() < 2;
  if (isNamed(operand.getOwner(), kAccessOp))
    return operand.getOperandNumber() < 3;
  if (isNamed(operand.getOwner(), kNoteStoreOp))
    return true;
  return isa<tt::StoreOp>(operand.getOwner()) &&
         operand.getOperandNumber() != 1;
}

/// Whether `op` takes each element of its operands once, in order, in a loop
/// that loads can be part of.
static bool isStreaming(Operation *op) {
  if (isa<tt::ExpandDimsOp, tt::ReshapeOp>(op))
    return getViewSource(op->getResult(0)).has_value();
  if (isa<tt::ReduceOp>(op))
    return !isLazy(op);
  if (auto scan = dyn_cast<tt::ScanOp>(op))
    return !scan.getReverse();
  return isElementwise(op) || isa<tt::LoadOp, tt::StoreOp>(op) ||
         isNamed(op, kFactorsOp);
}

static bool movesElements(Operation *op) {
  if (isa<tt::ReshapeOp>(op))
    return !getViewSource(op->getResult(0));
  return isa<tt::TransOp, tt::JoinOp, tt::SplitOp, tt::CatOp, tt::ReduceOp>(
             op) &&
         isLazy(op);
}

static bool mayWrite(Operation *op) {
  return op
      ->walk([](Operation *nested) {
        if (auto load = dyn_cast<tt::LoadOp>(nested))
          return WalkResult(failure(load.getIsVolatile()));
        return WalkResult(
            success(nested->getNumRegions() || isMemoryEffectFree(nested) ||
                    isProductOp(nested) ||
                    (isInstrumentation(nested) && !isCheckedStore(nested))));
      })
      .wasInterrupted();
}

/// Appends the ops in `region` so that each follows those whose values it uses.
static void appendInOrder(Region &region, SmallVectorImpl<Operation *> &ops) {
  if (region.empty())
    return;
  for (Block *block : getBlocksSortedByDominance(region)) {
    for (Operation &op : *block) {
      ops.push_back(&op);
      for (Region &nested : op.getRegions())
        appendInOrder(nested, ops);
    }
  }
}

BufferPlan::BufferPlan(tt::FuncOp kernel, const Options &options)
    : options(options) {
  SmallVector<Operation *> ops;
  appendInOrder(kernel.getBody(), ops);
  DenseMap<Block *, unsigned> writes;
  for (Operation *op : ops) {
    writesBefore[op] = writes[op->getBlock()];
    writes[op->getBlock()] += mayWrite(op);
    estimateCost(op);
  }
  kernel.walk([&](Block *block) {
    for (Value argument : block->getArguments())
      uses[argument].stored = isBlock(argument);
  });
  for (Operation *op : llvm::reverse(ops))
    place(op);
}

const BufferPlan::Use &BufferPlan::getUse(Value block) const {
  static const Use unused;
  auto found = uses.find(block);
  return found == uses.end() ? unused : found->second;
}

void BufferPlan::estimateCost(Operation *op) {
  if (!isLazy(op) || isTileTranspose(op))
    return;
  unsigned cost = getCost(op);
  if (!isa<tt::LoadOp, tt::BroadcastOp>(op))
    for (Value operand : op->getOperands())
      cost += getUse(operand).cost;
  for (Value result : op->getResults())
    uses[result].cost = std::min(cost, kMaxCost);
}

bool BufferPlan::canFuseLoad(tt::LoadOp load, const Use &use) {
  if (options.general || load.getIsVolatile() || use.revisited)
    return false;
  if (use.readers.size() > 1) {
    // Reading memory again is as good as reading a copy only if it is dense.
    IndexAnalysis analysis([](Value value) { return !isBlock(value); });
    std::optional<IndexExpr> stride =
        analysis.getIndex(load.getPtr())
            .expr.getStride(getInnerDim(getShape(load)));
    if (!(stride == IndexExpr(getElementBytes(load.getType()))))
      return false;
  }
  return llvm::all_of(use.readers, [&](Operation *reader) {
    return reader->getBlock() == load->getBlock() &&
           writesBefore[reader] == writesBefore[load];
  });
}

bool BufferPlan::mustStore(Value block) {
  Operation *op = block.getDefiningOp();
  const Use &use = getUse(block);
  if (use.stored || !isLazy(op) || use.depth > kMaxDepth)
    return true;
  if (auto load = dyn_cast<tt::LoadOp>(op))
    return !canFuseLoad(load, use);
  if (isTileTranspose(op) && !use.addressing && !use.multiplied)
    return true;
  if (use.moves > kMaxMoves && use.cost > kMaxRecomputedCost &&
      !block.hasOneUse())
    return true;
  if (getViewSource(block) || (use.addressing && isAddressArithmetic(op)))
    return false;
  if (use.cost > kMaxRecomputedCost &&
      llvm::any_of(use.readers, [&](Operation *reader) {
        return fusedLoads.lookup(reader) >= kMaxFusedLoads;
      }))
    return true;
  bool isInLoop = llvm::any_of(use.readers, [&](Operation *reader) {
    return reader->getParentRegion() != op->getParentRegion();
  });
  if (use.repeated)
    return use.cost > 1;
  return (isInLoop || use.readers.size() > 1) && use.cost > kMaxRecomputedCost;
}

void BufferPlan::place(Operation *op) {
  Use own;
  own.readers.insert(op);
  if (!isLazy(op)) {
    for (Value result : op->getResults())
      uses[result].stored = isBlock(result);
    addReaders(op, own);
    return;
  }
  for (Value result : op->getResults()) {
    uses[result].stored = mustStore(result);
    Use use = uses[result];
    addReaders(op, use.stored ? own : use);
    if (isa<tt::LoadOp>(op) && !use.stored)
      for (Operation *reader : use.readers)
        ++fusedLoads[reader];
    // A quotient that every row of a block shares is worth keeping.
    if (!use.stored && use.addressing && use.repeated && isSlowDivision(op)) {
      uses[result].stored = uses[result].transparent = true;
      addReaders(op, own);
    }
  }
}

/// Records that the readers of `result`, a result of `op`, read its operands.
void BufferPlan::addReaders(Operation *op, const Use &result) {
  for (OpOperand &operand : op->getOpOperands()) {
    Value value = operand.get();
    if (!isBlock(value))
      continue;
    Use &use = uses[value];
    use.readers.insert_range(result.readers);
    use.depth = std::max(use.depth, result.depth + 1);
    use.moves = std::max(use.moves, result.moves + movesElements(op));
    use.revisited |= result.revisited || !isStreaming(op);
    use.repeated |= result.repeated || isa<tt::BroadcastOp>(op);
    use.addressing |= isAddressOperand(operand) ||
                      (result.addressing && isAddressArithmetic(op));
    // A store that may overlap its own loads goes over its addresses again.
    use.revisited |= isa<tt::StoreOp>(op) && isAddressOperand(operand);

    unsigned position = operand.getOperandNumber();
    if (isa<tt::DotOp>(op) && position < 2) {
      // The left operand is read an element at a time, so in any layout.
      use.multiplied = true;
      use.stored |= position == 1 || !value.getDefiningOp<tt::TransOp>();
    } else if (isNamed(op, kFactorsOp) && position < 2) {
      // A transposed factor has been replaced by its source.
      use.multiplied = true;
      use.stored |= !value.getDefiningOp<tt::LoadOp>();
    } else if (isa<tt::TransOp>(op)) {
      use.multiplied |= result.multiplied;
      use.stored |=
          result.multiplied || (isTileTranspose(op) && !result.addressing);
    } else if (isa<tt::GatherOp>(op)) {
      use.stored |= position == 0;
    } else if (isa<scf::YieldOp>(op) && isa<scf::ForOp>(op->getParentOp())) {
      use.stored = true;
    } else if (isa<tt::SplitOp, tt::JoinOp, tt::CatOp>(op) ||
               (isa<tt::ReduceOp>(op) && isLazy(op))) {
      use.repeated = true;
    }
  }
}

Operation *BufferPlan::getLastReader(Value block) const {
  Operation *last = nullptr;
  for (Operation *reader : getReaders(block)) {
    reader = block.getParentBlock()->findAncestorOpInBlock(*reader);
    if (!reader)
      return nullptr;
    if (!last || last->isBeforeInBlock(reader))
      last = reader;
  }
  return last;
}

void BufferPlan::print(tt::FuncOp kernel, raw_ostream &os) const {
  AsmState names(kernel);
  kernel.walk<WalkOrder::PreOrder>([&](Operation *op) {
    for (Value block : llvm::make_filter_range(op->getResults(), isBlock)) {
      block.printAsOperand(os, names);
      os << " = " << op->getName()
         << (isStored(block) ? ": stored" : ": computed");
      llvm::ListSeparator comma;
      os << (getReaders(block).empty() ? "" : " for ");
      for (Operation *reader : llvm::reverse(getReaders(block)))
        os << comma << reader->getName();
      os << "\n";
    }
  });
}

} // namespace graft::cpu
