#include "Effects.h"

namespace errata {

/// Whether Triton may give `op` shared memory, or a callee that has some.
static bool mayUseSharedMemory(Operation *op) {
  return isa<ttg::ConvertLayoutOp, ttg::LocalAllocOp, tt::ReduceOp, tt::ScanOp,
             tt::GatherOp, tt::HistogramOp, tt::AtomicRMWOp, tt::AtomicCASOp,
             tt::CallOp>(op) ||
         op->getName().getStringRef().ends_with("tensormap_create");
}

// A callee is allotted shared memory above the buffers that its caller holds.
// But it is given that place only if the caller has an offset of its own, and
// barriers are placed as if it started at zero, by what it leaves pending.
static Detector callSharedMemory("call-shared-memory", [](Search &search) {
  for (auto call : search.all<tt::CallOp>()) {
    auto isRival = [&](Operation *op) {
      return op != call && mayUseSharedMemory(op);
    };
    auto caller = call->getParentOfType<tt::FuncOp>();
    Operation *callee = call.resolveCallable();
    if (!caller || !holds(*caller, isRival) || !callee ||
        !holds(*callee, mayUseSharedMemory) || !isRunByAllThreads(call) ||
        !search.hit(call))
      continue;
    ImplicitLocOpBuilder b(call.getLoc(), call);
    // Triton corrects the offset of each call that needs one.
    caller.walk([&](Operation *op) {
      if (isa<tt::FuncOp, tt::CallOp>(op))
        op->setAttr("allocation.offset", b.getI32IntegerAttr(0));
    });
    tt::BarrierOp::create(b);
    b.setInsertionPointAfter(call);
    tt::BarrierOp::create(b);
  }
});

} // namespace errata
