//===- Origins.h - Which allocation an address lies in --------------------===//

#ifndef GRAFT_TLX_ORIGINS_H
#define GRAFT_TLX_ORIGINS_H

#include "Tlx.h"
#include "llvm/ADT/MapVector.h"

namespace graft::tlx {

/// One way in which a kernel may have come by an address.
struct Origin {
  /// One of these is null.
  AllocOp alloc;
  AllocBarriersOp barriers;
  /// Where a slice starts in its tile.
  int64_t row = 0, column = 0;
  /// A power of two that divides the distance from the allocation's start, or
  /// 0 if there is no distance.
  int64_t alignment = 0;

  bool operator==(const Origin &other) const {
    return std::tie(alloc, barriers, row, column, alignment) ==
           std::tie(other.alloc, other.barriers, other.row, other.column,
                    other.alignment);
  }
};

/// Follows branches and loops. Empty if `address` comes from anything else.
llvm::SmallVector<Origin, 1> getOrigins(mlir::Value address);

/// What a kernel does with one allocation.
struct Usage {
  llvm::SmallVector<Access> accesses;
  /// The ops of the kernel's own blocks between which it holds its memory.
  /// Both are null if it does so throughout.
  mlir::Operation *first = nullptr, *last = nullptr;
  int64_t bytes = 0;

  template <typename... Ops>
  bool isAccessedBy() const {
    return llvm::any_of(accesses, [](const Access &access) {
      return llvm::isa<Ops...>(access.buffer->getOwner());
    });
  }
};

using Usages = llvm::MapVector<AllocOp, Usage>;

/// In a cluster another program may write at any time, so nothing is reused.
Usages getUsages(tt::FuncOp kernel, bool isInCluster);

} // namespace graft::tlx

#endif // GRAFT_TLX_ORIGINS_H
