//===- Fields.h - Carries what a value was made of, in its place ----------===//
//
// For block pointers and descriptors, which Triton cannot pass through every
// branch and loop.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_ERRATA_FIELDS_H
#define GRAFT_ERRATA_FIELDS_H

#include "Erratum.h"

namespace errata {

inline bool isStructured(Operation *op) {
  return isa<scf::ForOp, scf::IfOp, scf::WhileOp>(op);
}

/// Where a block pointer or a descriptor may have been made.
struct Makers {
  explicit Makers(Value value);

  SmallVector<Operation *> ops;
  /// Whether it got here only in ways that `carryFields` can follow.
  bool isTraceable = true;
  /// Whether it got here only in ways that Triton can follow.
  bool isPlain = true;
};

/// Has branches and loops carry the fields of each value of a kind, and makes
/// the first operand of each access anew from them. All must be traceable.
void carryFields(ModuleOp module, bool (*isOfKind)(Value),
                 ArrayRef<Operation *> accesses);

/// The same, but the values stay as they are, and `visit` gets each access with
/// its fields.
void exposeFields(ModuleOp module, bool (*isOfKind)(Value),
                  ArrayRef<Operation *> accesses,
                  function_ref<void(Operation *, ValueRange)> visit);

} // namespace errata

#endif // GRAFT_ERRATA_FIELDS_H
