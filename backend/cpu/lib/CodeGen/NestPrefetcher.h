//===- NestPrefetcher.h - What a nest fetches ahead -----------------------===//

#ifndef GRAFT_CPU_CODEGEN_NESTPREFETCHER_H
#define GRAFT_CPU_CODEGEN_NESTPREFETCHER_H

#include "CodeGen/Access.h"
#include "CodeGen/Prefetch.h"
#include "Plan/NestPlan.h"

namespace graft::cpu {

/// Spreads the prefetches of one loop nest over its rows and steps.
class NestPrefetcher {
public:
  /// Emits what comes before the loops. `block` evaluates at the frame's
  /// origin.
  NestPrefetcher(const NestPlan &plan, const Frame &frame,
                 IndexEvaluator &block, ArrayRef<Access> accesses);

  void startRow(const Point &row);
  /// Looks `ahead` lanes past the segment's `start`.
  void startSegment(const Point &start, Reg ahead);
  void endSegment() { laterRows.clear(); }
  void step(const Point &point, Stretch stretch);

private:
  Reg findLaterRow(const Access &access, const Point &row);
  void fetchNextTile(const Access &access, const Point &point);

  CodeBuilder &b;
  const NestPlan &plan;
  const Frame &frame;
  IndexEvaluator &block;
  ArrayRef<Access> accesses;
  std::optional<Prefetcher> streams;
  /// For each access whose rows are scattered, the start of a later row.
  SmallVector<std::pair<const Access *, Reg>> laterRows;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_NESTPREFETCHER_H
