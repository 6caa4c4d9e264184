//===- Lifetimes.h - For how long what a load reads stays as it is --------===//
//
// A program may use what an earlier one read from the same addresses, as long
// as nothing orders its own read after a store to them. That takes a store of
// its own, or an atomic or the like by which it learns of another's.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_PRODUCTS_LIFETIMES_H
#define GRAFT_CPU_PRODUCTS_LIFETIMES_H

#include "OpTraits.h"

#include "mlir/IR/Dominance.h"

namespace graft::cpu {

class Lifetimes {
public:
  explicit Lifetimes(tt::FuncOp kernel);

  /// For a factor that `load` reads, in a product that ends with `span`.
  Lifetime find(tt::LoadOp load, Operation *span);

  /// Puts a `kNoteStoreOp` before each store that may precede a load whose
  /// lifetime was found to be the launch.
  void noteStores();

private:
  bool mayPrecede(Operation *first, Operation *second);

  /// The stores, and the ops by which a program can learn of another's.
  SmallVector<Operation *> effects;
  SetVector<Operation *> noted;
  DominanceInfo dominance;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_PRODUCTS_LIFETIMES_H
