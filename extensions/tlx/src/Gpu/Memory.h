//===- Memory.h - Marks allocations' lives, and finds addresses -----------===//

#ifndef GRAFT_TLX_GPU_MEMORY_H
#define GRAFT_TLX_GPU_MEMORY_H

#include "Gpu/Marker.h"
#include "Origins.h"

namespace graft::tlx {

class Memory {
public:
  /// Marks where each allocation begins, and those that end before the kernel.
  /// `counters` words lie among the barriers, for `takeCounter`.
  Memory(tt::FuncOp kernel, int64_t warps, bool isInCluster, int64_t counters);

  /// Marks the end of all other allocations.
  void freeTheRest(mlir::ImplicitLocOpBuilder &b) const;

  const Usages &getUsages() const { return usages; }

  /// The address that stands for an op's result until the end.
  int64_t getStart(AllocOp alloc) const { return getRoot(alloc) << kRootShift; }
  int64_t getStart(AllocBarriersOp op) const { return barrierOffsets.at(op); }

  /// These give real addresses.
  mlir::Value getBuffer(mlir::ImplicitLocOpBuilder &b,
                        mlir::Value address) const;
  static mlir::Value getBarrier(mlir::ImplicitLocOpBuilder &b,
                                mlir::Value address);
  mlir::Value takeCounter(mlir::ImplicitLocOpBuilder &b);

  mlir::Attribute getPlace(mlir::Value address, ViewType view) const;

private:
  int64_t getRoot(AllocOp alloc) const {
    return usages.find(alloc) - usages.begin() + 1;
  }

  Usages usages;
  llvm::DenseMap<mlir::Operation *, int64_t> barrierOffsets;
  llvm::SmallVector<int64_t> lastingRoots;
  int64_t countersTaken = 0;
};

} // namespace graft::tlx

#endif // GRAFT_TLX_GPU_MEMORY_H
