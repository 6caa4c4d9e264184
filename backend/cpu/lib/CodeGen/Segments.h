//===- Segments.h - Flat indices taken apart with `//` and `%` ------------===//
//
// A segment is a stretch of a row in which no remainder wraps. There each
// quotient is a scalar and each remainder a ramp, so nothing is divided.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_CODEGEN_SEGMENTS_H
#define GRAFT_CPU_CODEGEN_SEGMENTS_H

#include "CodeGen/RunFinder.h"
#include "Plan/NestPlan.h"

namespace graft::cpu {

/// Gives the results of a nest's divisions within a segment.
class Segments {
public:
  Segments(const Frame &frame, ArrayRef<Division> divisions)
      : frame(frame), divisions(divisions) {}

  /// Tests, before the loops, that the dividends do not wrap.
  void emitTests(IndexEvaluator &block) const;
  /// Begins a segment at `point`, where `runs` is, and returns its length.
  Reg start(RunFinder &runs, const Point &point);
  /// As `start`, where `runs` has been given the results and the length is
  /// known.
  void resume(RunFinder &runs, const Point &point);
  /// Tells `lanes` the results at `point`, which is in the current segment.
  void assume(LaneEvaluator &lanes, const Point &point) const;

private:
  const Frame &frame;
  ArrayRef<Division> divisions;
  /// Where the current segment starts, and the result of each division there.
  Reg startPosition = nullptr;
  SmallVector<Reg> firsts;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_SEGMENTS_H
