//===- PipelineUnproven.cpp - Loads that must not be issued early ---------===//

#include "Effects.h"
#include "Pipelining.h"

#include "graft/Analysis/IndexAnalysis.h"

namespace errata {

/// Whether the kernel can learn from `op` that another's writes are visible.
static bool acquires(Operation *op) {
  auto order = op->getAttrOfType<tt::MemSemanticAttr>("sem");
  return order && !op->use_empty() &&
         (order.getValue() == tt::MemSemantic::ACQUIRE ||
          order.getValue() == tt::MemSemantic::ACQUIRE_RELEASE);
}

// The pipeliner looks at no effects at all. `pipeline-load-past-store` judges
// the writes that name an address; nothing can be shown of the others.
static Detector loadPastWait("pipeline-load-past-wait", [](Search &search) {
  for (auto [loop, stages] :
       getPipelinedLoops(search.module, search.numStages)) {
    if (getPrefetchedLoads(loop).empty())
      continue;
    Operation *obstacle = nullptr;
    loop.getBody()->walk([&](Operation *op) {
      bool isExplicit = !op->isRegistered() || isa<tt::BarrierOp>(op);
      if (!obstacle && !isExplicit && (hasOpaqueEffect(op) || acquires(op)))
        obstacle = op;
    });
    if (obstacle && search.hit(obstacle))
      stopPrefetching(loop);
  }
});

// For a trip past the loop's end, the pipeliner makes a condition false.
static Detector extraElse("pipeline-extra-else", [](Search &search) {
  for (auto [loop, stages] : getPipelinedLoops(search.module, search.numStages))
    for (Operation *op : getEarlyOps(loop)) {
      auto branch = dyn_cast<scf::IfOp>(op);
      if (branch &&
          llvm::any_of(
              *branch.elseBlock(),
              [](Operation &each) { return mayChangeMemory(&each); }) &&
          search.hit(branch))
        stopPrefetching(loop);
    }
});

static bool isOperandOfDot(Value tile) {
  return llvm::any_of(tile.getUses(), [](OpOperand &use) {
    Operation *user = use.getOwner();
    return isa<tt::TransOp, tt::ReshapeOp>(user)
               ? isOperandOfDot(user->getResult(0))
               : isa<tt::DotOp, tt::DotScaledOp>(user) &&
                     use.getOperandNumber() != 2;
  });
}

// A load keeps its buffer until its first use, which for an address is some
// trips before the dot that also reads the buffer.
static Detector earlyOperand("pipeline-early-operand", [](Search &search) {
  for (auto [loop, stages] : getPipelinedLoops(search.module, search.numStages))
    for (Operation *op : getEarlyOps(loop))
      if (isa<tt::LoadOp, tt::DescriptorLoadOp, tt::DescriptorGatherOp>(op) &&
          isOperandOfDot(op->getResult(0)) && search.hit(op))
        stopPrefetching(loop);
});

// The stages of a load lie end to end, and TMA needs each at a multiple of 128.
static Detector smallStage("descriptor-small-stage", [](Search &search) {
  for (auto [loop, stages] : getPipelinedLoops(search.module, search.numStages))
    for (Operation *load : getPrefetchedLoads(loop)) {
      if (isa<tt::LoadOp>(load))
        continue;
      auto block = cast<RankedTensorType>(load->getResult(0).getType());
      int64_t bytes = block.getNumElements() *
                      graft::getElementBytes(block.getElementType());
      if (bytes % 128 != 0 && search.hit(load))
        stopPrefetching(loop);
    }
});

// An asynchronous copy fills with zero bits, which Triton takes -0.0 to be.
static Detector zeroFill("pipeline-negative-zero-fill", [](Search &search) {
  for (auto [loop, stages] : getPipelinedLoops(search.module, search.numStages))
    for (Operation *op : getPrefetchedLoads(loop)) {
      auto load = dyn_cast<tt::LoadOp>(op);
      if (load && load.getOther() &&
          matchPattern(load.getOther(), m_NegZeroFloat()) && search.hit(load))
        fillBySelect(load);
    }
});

} // namespace errata
