//===- NestPlan.h - Chooses the loops for a group of tasks ----------------===//

#ifndef GRAFT_CPU_PLAN_NESTPLAN_H
#define GRAFT_CPU_PLAN_NESTPLAN_H

#include "Plan/AccessPattern.h"
#include "Plan/Tiling.h"
#include "Plan/Workload.h"

namespace graft::cpu {

/// A quotient or remainder that is computed once for each segment of a row.
struct Division {
  Atom atom;
  /// The difference between neighbours within a segment.
  int64_t stride;
};

/// Every choice about one loop nest. CodeGen/Nest.cpp carries them out.
class NestPlan {
public:
  /// A block is loaded whole before it is stored. Where a store could overwrite
  /// what the nest has yet to load, its values are staged: they wait in a
  /// buffer, and a second nest stores them.
  enum class Staging { Never, IfOverlapping, Always };

  /// When to use plain loops without masks, which test nothing in each row.
  enum class PlainLoops { Never, IfBlockIsFull, Always };

  /// `tasks` must outlive the plan. A fallback runs only after an overlap, so
  /// it is planned to be small and not fast.
  NestPlan(KernelFacts &facts, ArrayRef<Task> tasks, bool isFallback);

  ArrayRef<AccessPattern> getStores() const {
    return ArrayRef(accesses).drop_front(work.loads.size());
  }
  PlainLoops choosePlainLoops() const;
  /// Whether the block that `task` defines or copies is needed in its buffer.
  bool isReadLater(const Task &task) const;
  /// Whether stretches in which every mask is false get a loop of their own.
  bool hasMaskedOffLoop() const;
  /// Whether that loop would do nothing.
  bool isIdleWhenMaskedOff() const;
  /// Whether a vector may begin anywhere and redo lanes of the one before it,
  /// provided that no store feeds a load.
  bool canRepeatLanes(const DenseMap<Value, Buffer> &buffers) const;
  /// Whether rows are so short that each vector is masked, and nothing
  /// measured.
  bool hasMaskedRows() const;
  /// The bounds that every access has. With counted segments they stay false in
  /// a row once they are, and otherwise they are the same for a whole row.
  SmallVector<Bound, 0> getSharedBounds() const;
  /// How many rows ahead to prefetch for `access`, or 0.
  int64_t getRowsAhead(const AccessPattern &access) const;

  /// Writes the nest's lines of `kernel.asm["loops"]`.
  void print(raw_ostream &os) const;
  /// Emits a remark for each access that is a gather or a scatter.
  void remarkOnSlowAccesses() const;

  ArrayRef<Task> tasks;
  Workload work;
  /// The loads, then the stores.
  SmallVector<AccessPattern, 0> accesses;
  /// If there are any, rows are done in segments; see CodeGen/Segments.h.
  SmallVector<Division, 0> divisions;
  /// Whether the segments may be short; see CodeGen/Counters.h.
  bool isCounted = false;
  Tiling tiling;
  Staging staging = Staging::Never;

private:
  Row chooseRow();
  bool isShortAndDense(unsigned inner) const;
  int64_t chooseWidth(const Row &row) const;
  void chooseDivisions(unsigned dim, int64_t width);
  bool allowsPartialVectors(unsigned dim) const;
  SmallVector<Division, 0> findAllDivisions(unsigned dim) const;
  int64_t chooseCounting(unsigned dim, int64_t width);
  Staging chooseStaging() const;

  KernelFacts &facts;
  bool isFallback;
};

/// Whether some value is known to change no result of `reduce`'s combiner.
bool hasIdentity(tt::ReduceOp reduce);

/// The widest vector with which `scan` can run.
int64_t getMaxScanWidth(tt::ScanOp scan, const Machine &machine);

} // namespace graft::cpu

#endif // GRAFT_CPU_PLAN_NESTPLAN_H
