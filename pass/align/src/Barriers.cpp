//===- Barriers.cpp - Keeps the order of accesses that change threads -----===//
//
// Kernels read back what they stored, with no barrier, and that works while the
// same thread has an element both times. A rewrite that gives the element to
// another thread must add the barrier.
//
//===----------------------------------------------------------------------===//

#include "Align.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace graft;
using namespace graft::align;

static bool hasOp(Operation *root, OpTest test) {
  return root
      ->walk([&](Operation *op) {
        return test(op) ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

bool align::isInPipelinedLoop(Operation *op) {
  auto loop = op->getParentOfType<scf::ForOp>();
  return loop && (loop->hasAttr("tt.num_stages") ||
                  hasOp(loop, llvm::IsaPred<tt::DotOp, tt::DotScaledOp>));
}

bool align::touchesMemory(Operation *op) {
  return hasOp(op, [](Operation *each) {
    return !each->getNumRegions() && !isMemoryEffectFree(each) &&
           !isa<tt::AssertOp, tt::AssumeOp, tt::PrintOp>(each);
  });
}

bool align::mayWrite(Operation *op) {
  return hasOp(op, [](Operation *each) {
    if (auto load = dyn_cast<tt::LoadOp>(each))
      return load.getIsVolatile();
    return !each->getNumRegions() && touchesMemory(each);
  });
}

namespace {
/// Follows every path from an op, in one direction, as far as a barrier.
class PathSearch {
public:
  PathSearch(bool isForward, OpTest conflicts)
      : isForward(isForward), conflicts(conflicts) {}

  bool findsFrom(Operation *op) { return scan(op->getBlock(), step(op)); }

private:
  Operation *step(Operation *op) const {
    return isForward ? op->getNextNode() : op->getPrevNode();
  }

  bool scanWhole(Block *block) {
    return entered.insert(block).second &&
           scan(block, isForward ? &block->front() : &block->back());
  }

  bool scan(Block *block, Operation *op) {
    for (; op; op = step(op)) {
      if (isa<tt::BarrierOp>(op))
        return false;
      if (hasOp(op, [&](Operation *each) {
            return !each->getNumRegions() && !isa<tt::BarrierOp>(each) &&
                   conflicts(each);
          }))
        return true;
    }
    Operation *parent = block->getParentOp();
    SmallVector<Block *> next;
    if (isForward)
      llvm::append_range(next, block->getSuccessors());
    else
      llvm::append_range(next, block->getPredecessors());
    if (isa<scf::ForOp, scf::WhileOp>(parent))
      for (Region &region : parent->getRegions())
        next.push_back(&region.front());
    return llvm::any_of(next, [&](Block *each) { return scanWhole(each); }) ||
           (!isa<tt::FuncOp>(parent) && findsFrom(parent));
  }

  bool isForward;
  OpTest conflicts;
  DenseSet<Block *> entered;
};
} // namespace

bool align::isExposedBefore(Operation *op, OpTest conflicts) {
  return PathSearch(false, conflicts).findsFrom(op);
}

bool align::isExposedAfter(Operation *op, OpTest conflicts) {
  return PathSearch(true, conflicts).findsFrom(op);
}

void align::insertBarrierBefore(Operation *op) {
  OpBuilder builder(op);
  tt::BarrierOp::create(builder, op->getLoc());
}
