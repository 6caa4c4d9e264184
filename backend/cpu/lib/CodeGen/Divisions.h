//===- Divisions.h - Flat indices taken apart with `//` and `%` -----------===//
//
// Between two wraps of a remainder, in a segment, each quotient is a scalar and
// each remainder a ramp, so nothing is divided there.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_CODEGEN_DIVISIONS_H
#define GRAFT_CPU_CODEGEN_DIVISIONS_H

#include "CodeGen/Probe.h"

namespace graft::cpu {

class Divisions {
public:
  Divisions() = default;
  /// Keeps those of `candidates` whose periods along `dim` may hold `width`
  /// lanes. Dividing by a power of two is no reason for segments, unless the
  /// nest `hasPeriodicMask`.
  Divisions(Kernel &k, ArrayRef<View> candidates, unsigned dim, int64_t width,
            bool hasPeriodicMask);

  bool empty() const { return divisions.empty(); }
  void hoist(Kernel &k, Probe &tile) const;
  /// Begins a segment at `point`, and gives its length.
  Reg start(Probe &probe, const Point &point);
  /// Tells `lanes` the results at `point`, which is in the segment.
  void assume(Lanes &lanes, const Point &point) const;

private:
  struct Division {
    Atom atom;
    int64_t stride;
    Reg first = nullptr;
  };

  SmallVector<Division, 0> divisions;
  unsigned dim = 0;
  Reg startPosition = nullptr;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_DIVISIONS_H
