//===- Hints.cpp - Barriers and other hints to a GPU ----------------------===//

#include "Prepare/Passes.h"

namespace graft::cpu {

static bool isHint(Operation *op) {
  return isa<tt::AssumeOp, tt::BarrierOp, tt::GridDependencyWaitOp,
             tt::GridDependencyLaunchDependentsOp>(op);
}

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

#define GEN_PASS_DEF_KEEPPOLLING
#include "Passes.h.inc"

namespace {
struct KeepPollingPass : impl::KeepPollingBase<KeepPollingPass> {
  void runOnOperation() override { getOperation().walk(keepPolling); }
};
} // namespace

#define GEN_PASS_DEF_DROPHINTS
#include "Passes.h.inc"

namespace {
struct DropHintsPass : impl::DropHintsBase<DropHintsPass> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      if (isHint(op))
        op->erase();
    });
  }
};
} // namespace

} // namespace graft::cpu
