//===- DenseBlocks.h - Blocks as arrays, for code outside the kernel ------===//

#ifndef GRAFT_CPU_CODEGEN_DENSEBLOCKS_H
#define GRAFT_CPU_CODEGEN_DENSEBLOCKS_H

#include "CodeGen/LaneEvaluator.h"

namespace graft::cpu {

/// Gives the addresses of blocks, dense and row-major, for one call. A block
/// that has no such buffer goes through one.
class DenseBlocks {
public:
  explicit DenseBlocks(Kernel &k) : k(k) {}

  /// A scalar counts as a block of one element.
  Reg passIn(Value value);
  Reg passOut(Value block);
  /// Comes after the call.
  void finish();

private:
  std::optional<Buffer> findDense(Value block) const;
  Buffer allocate(Value value);

  Kernel &k;
  SmallVector<Buffer> temporaries;
  SmallVector<std::pair<Value, Buffer>> results;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_DENSEBLOCKS_H
