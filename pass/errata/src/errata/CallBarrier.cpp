#include "Erratum.h"

namespace errata {

/// Whether Triton may give `op` shared memory, or a callee that has some.
static bool mayUseSharedMemory(Operation *op) {
  return isa<ttg::ConvertLayoutOp, ttg::LocalAllocOp, tt::ReduceOp, tt::ScanOp,
             tt::GatherOp, tt::HistogramOp, tt::AtomicRMWOp, tt::AtomicCASOp,
             tt::CallOp>(op);
}

// A callee's shared memory lies above the buffers that its caller holds, but
// barriers are placed as if it started at zero.
static Detector callBarrier("call-shared-memory", [](Search &search) {
  auto has = [](Operation *function, function_ref<bool(Operation *)> test) {
    return function && function
                           ->walk([&](Operation *op) {
                             return test(op) ? WalkResult::interrupt()
                                             : WalkResult::advance();
                           })
                           .wasInterrupted();
  };
  for (auto call : search.all<tt::CallOp>()) {
    if (!has(call->getParentOfType<tt::FuncOp>(),
             [](Operation *op) { return isa<ttg::LocalAllocOp>(op); }) ||
        !has(search.module.lookupSymbol(call.getCallee()),
             mayUseSharedMemory) ||
        call->getParentOfType<ttg::WarpSpecializeOp>() || !search.hit(call))
      continue;
    ImplicitLocOpBuilder b(call.getLoc(), call);
    tt::BarrierOp::create(b);
    b.setInsertionPointAfter(call);
    tt::BarrierOp::create(b);
  }
});

} // namespace errata
