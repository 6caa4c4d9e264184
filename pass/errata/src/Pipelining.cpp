//===- Pipelining.cpp - What Triton's pipeliner will do to a loop ---------===//

#include "Pipelining.h"

#include "Effects.h"

namespace errata {

bool isReshaped(scf::ForOp loop) {
  return loop->hasAttr("tt.flatten") || loop->hasAttr("tt.warp_specialize");
}

/// Whether LICM cannot hoist `inner` out of the loop that holds it.
static bool staysInside(scf::ForOp inner) {
  Operation *outer = inner->getParentOp();
  llvm::SetVector<Operation *> slice = getSlice(inner->getResults(), outer);
  auto varies = [&](Operation *op) {
    return llvm::any_of(op->getOperands(), [&](Value operand) {
      return isa<BlockArgument>(operand) &&
             operand.getParentBlock() == inner->getBlock();
    });
  };
  return !isMemoryEffectFree(inner) ||
         llvm::any_of(slice, [&](Operation *op) { return holds(*op, varies); });
}

/// How many trips of `loop` may be under way at once.
static int getStages(scf::ForOp loop, int byDefault) {
  auto getAsked = [&](scf::ForOp each) {
    auto own = each->getAttrOfType<IntegerAttr>("tt.num_stages");
    return own ? int(own.getInt()) : byDefault;
  };
  // Triton leaves a loop with a barrier alone, and pipelines inner loops only.
  Block *body = loop.getBody();
  if (!body->getOps<tt::BarrierOp>().empty() ||
      (llvm::any_of(body->getOps<scf::ForOp>(), staysInside) &&
       !isReshaped(loop)))
    return 1;
  int stages = getAsked(loop);
  if (isReshaped(loop))
    loop.walk(
        [&](scf::ForOp inner) { stages = std::max(stages, getAsked(inner)); });
  return stages;
}

SmallVector<std::pair<scf::ForOp, int>> getPipelinedLoops(ModuleOp module,
                                                          int numStages) {
  SmallVector<std::pair<scf::ForOp, int>> pipelined;
  module.walk([&](scf::ForOp loop) {
    if (int stages = getStages(loop, numStages); stages > 1)
      pipelined.emplace_back(loop, stages);
  });
  return pipelined;
}

static bool isLoad(Operation *op) {
  return isa<tt::LoadOp, tt::DescriptorLoadOp, tt::DescriptorGatherOp>(op);
}

/// The loads that the pipeliner sets out to issue early.
static SmallVector<Operation *> getChosenLoads(scf::ForOp loop) {
  // A flattened loop takes over the stages that its inner loop asks for.
  bool takesAll = loop->hasAttr("tt.num_stages");
  for (auto inner : loop.getOps<scf::ForOp>())
    takesAll |= inner->hasAttr("tt.num_stages");
  SmallVector<Value> needed;
  loop.getBody()->walk([&](Operation *op) {
    if (takesAll || isa<tt::DotScaledOp>(op))
      llvm::append_range(needed, op->getOperands());
    else if (auto dot = dyn_cast<tt::DotOp>(op))
      needed.append({dot.getA(), dot.getB()});
  });
  return llvm::filter_to_vector(getSlice(needed, loop), isLoad);
}

llvm::SetVector<Operation *> getEarlyOps(scf::ForOp loop) {
  llvm::SetVector<Value> needed;
  for (Operation *load : getChosenLoads(loop))
    needed.insert_range(load->getOperands());
  llvm::SetVector<Operation *> early;
  for (size_t next = 0; next < needed.size(); ++next) {
    if (auto carried = dyn_cast<BlockArgument>(needed[next])) {
      if (OpOperand *update = loop.getTiedLoopYieldedValue(carried))
        needed.insert(update->get());
      continue;
    }
    Operation *op = needed[next].getDefiningOp();
    if (loop->isProperAncestor(op) && early.insert(op))
      op->walk(
          [&](Operation *each) { needed.insert_range(each->getOperands()); });
  }
  return early;
}

SmallVector<Operation *> getPrefetchedLoads(scf::ForOp loop) {
  llvm::SetVector<Operation *> loads(llvm::from_range, getChosenLoads(loop));
  loads.insert_range(llvm::filter_to_vector(getEarlyOps(loop), isLoad));
  return loads.takeVector();
}

void stopPrefetching(scf::ForOp loop) {
  loop->setAttr("tt.num_stages", Builder(loop).getI32IntegerAttr(1));
  loop->removeAttr("tt.flatten");
  loop->removeAttr("tt.warp_specialize");
}

} // namespace errata
