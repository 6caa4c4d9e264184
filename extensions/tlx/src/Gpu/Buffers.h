//===- Buffers.h - Allocations and views as Triton's memdescs -------------===//

#ifndef GRAFT_TLX_GPU_BUFFERS_H
#define GRAFT_TLX_GPU_BUFFERS_H

#include "Gpu/Marker.h"

namespace graft::tlx {

class Buffers {
public:
  /// Fails if a pass has copied the marker.
  mlir::LogicalResult allocate(mlir::ImplicitLocOpBuilder &b,
                               const Marker &marker);

  mlir::Value getMemDesc(int64_t root) const { return roots.at(root).memDesc; }
  mlir::Value getAddress(int64_t root) const { return roots.at(root).address; }

  /// Emits `use` of the memdesc at `address`, in a branch for each tile that it
  /// may be, since Triton cannot select a memdesc. `use` gives a value of type
  /// `result`, or both are null.
  mlir::Value withView(mlir::ImplicitLocOpBuilder &b, Place place,
                       mlir::Value address, mlir::Type result,
                       llvm::function_ref<mlir::Value(mlir::Value)> use) const;

private:
  struct Root {
    mlir::Value memDesc, address;
    int64_t bytes;
  };

  mlir::Value getView(mlir::ImplicitLocOpBuilder &b, ViewType view,
                      Place::Choice choice, mlir::Value address) const;

  llvm::DenseMap<int64_t, Root> roots;
};

/// Replaces the cast of a descriptor to an integer by its address. Fails if
/// Triton has given it a swizzle that tlx's buffers do not have.
mlir::LogicalResult lowerDescriptorCast(mlir::UnrealizedConversionCastOp cast);

} // namespace graft::tlx

#endif // GRAFT_TLX_GPU_BUFFERS_H
