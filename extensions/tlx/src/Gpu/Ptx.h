//===- Ptx.h - Barriers and bulk copies as inline PTX ---------------------===//
//
// Triton's ops for these change with each release, and several lack what TLX
// offers. PTX does neither. The addresses here are real ones.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_TLX_GPU_PTX_H
#define GRAFT_TLX_GPU_PTX_H

#include "Tlx.h"

namespace graft::tlx {

/// The warps that run a task, and the named barrier that Triton gives them.
struct Team {
  int64_t warps;
  int64_t barrier;

  static Team of(mlir::Operation *op, int64_t kernelWarps);
};

namespace ptx {

using mlir::ImplicitLocOpBuilder;
using mlir::Value;

/// Instructions without operands, which every thread runs.
void run(ImplicitLocOpBuilder &b, llvm::StringRef instructions);
Value readRegister(ImplicitLocOpBuilder &b, llvm::StringRef name,
                   mlir::Type type, bool isConstant);

void sync(ImplicitLocOpBuilder &b, Team team);
void syncCluster(ImplicitLocOpBuilder &b);
void waitForDots(ImplicitLocOpBuilder &b, int64_t pending);
/// Gives the word at `address`, and adds one to it.
Value count(ImplicitLocOpBuilder &b, Team team, Value address);
/// Orders a thread's own accesses with those of copies and dots.
void fenceEngines(ImplicitLocOpBuilder &b);

void lower(ImplicitLocOpBuilder &b, AllocBarriersOp op, Team team, Value first);
void lower(ImplicitLocOpBuilder &b, BarrierWaitOp op, Value barrier);
void lower(ImplicitLocOpBuilder &b, BarrierArriveOp op, Team team,
           Value barrier);
void lower(ImplicitLocOpBuilder &b, BarrierExpectOp op, Team team,
           Value barrier);
void lower(ImplicitLocOpBuilder &b, NamedBarrierOp op);
void lower(ImplicitLocOpBuilder &b, DescriptorLoadOp op, Team team,
           Value buffer, Value barrier);
void lower(ImplicitLocOpBuilder &b, DescriptorStoreOp op, Team team,
           Value buffer);
void lower(ImplicitLocOpBuilder &b, DescriptorPrefetchOp op, Team team);
void lower(ImplicitLocOpBuilder &b, BulkLoadOp op, Team team, Value buffer,
           Value barrier);
void lower(ImplicitLocOpBuilder &b, BulkStoreOp op, Team team, Value buffer);

} // namespace ptx
} // namespace graft::tlx

#endif // GRAFT_TLX_GPU_PTX_H
