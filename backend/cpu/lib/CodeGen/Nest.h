//===- Nest.h - One loop nest that does the work of several ops -----------===//

#ifndef GRAFT_CPU_CODEGEN_NEST_H
#define GRAFT_CPU_CODEGEN_NEST_H

#include "CodeGen/Lanes.h"

namespace graft::cpu {

struct Task {
  enum class Kind {
    /// Computes the stored block `value` into `buffer`.
    Define,
    /// Copies `value`, stored or not, into `buffer`.
    Copy,
    Reduce,
    /// A scan that goes forward.
    Scan,
    /// The store `op`. No later task of the nest may load.
    Store,
    /// The same, of values that are in `buffer`.
    StoreStaged
  };

  void addInputs(const Plan &plan, Inputs &inputs) const;
  bool isStore() const {
    return kind == Kind::Store || kind == Kind::StoreStaged;
  }
  ArrayRef<int64_t> getShape() const { return cpu::getShape(value); }

  Kind kind;
  /// Null for a copy.
  Operation *op;
  /// For a reduction or a scan its first source, and for a store what it
  /// stores.
  Value value;
  Buffer buffer = {};
};

/// Runs `tasks`, which have one shape, a vector at a time. A task may read what
/// an earlier one defines, at the same point only.
void emitNest(Kernel &k, ArrayRef<Task> tasks);

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_NEST_H
