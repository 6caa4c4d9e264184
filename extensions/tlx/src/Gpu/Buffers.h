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

/// No op of Triton's gives the address of a buffer or a descriptor. A cast to
/// the LLVM type that it becomes does, and folds away when Triton lowers it.
mlir::Value castTo(mlir::ImplicitLocOpBuilder &b, mlir::Value value,
                   llvm::StringRef llvmType);
mlir::Value toInteger(mlir::ImplicitLocOpBuilder &b, mlir::Value pointer,
                      mlir::Type type);

} // namespace graft::tlx

#endif // GRAFT_TLX_GPU_BUFFERS_H
