//===- Probe.h - Tests, at run time, what the index analysis assumes ------===//

#ifndef GRAFT_CPU_CODEGEN_PROBE_H
#define GRAFT_CPU_CODEGEN_PROBE_H

#include "CodeGen/Lanes.h"

namespace graft::cpu {

/// The least and greatest values of an expression, if `isValid`.
struct Range {
  Reg least;
  Reg greatest;
  Reg isValid;
};

/// Evaluates index expressions, as `i64`, at the first lane of a point.
class Probe {
public:
  /// `tile`, if given, is a probe at the origin from before the loops.
  Probe(const Frame &frame, const Point &point, Probe *tile = nullptr)
      : frame(frame), k(frame.k), point(getFirstLane(point)),
        lanes(Lanes::outOfStep(frame.k)), tile(tile) {}

  Reg evaluate(const IndexExpr &expr);

  Reg evaluateAt(const IndexExpr &expr, const Point &other) const {
    return Probe(frame, other, tile).evaluate(expr);
  }

  // For a probe at the origin, and expressions that are linear everywhere:

  Range getRange(const IndexExpr &expr);
  Reg holdsEverywhere(const Conditions &conditions);
  /// Tests once those of `conditions` that need no test in each row.
  void hoist(const Conditions &conditions);

  /// For a probe at the origin: limits, not always tight, of an expression that
  /// `isBounded`.
  Range getHull(const IndexExpr &expr);

  // For expressions that are linear along the row:

  /// For how many lanes from here `expr` keeps its stride and `conditions`
  /// hold. It may be too few, and may reach past the row.
  /// The atoms in `tracked` may begin a new period after every `grain` lanes,
  /// which is a power of two.
  Reg getRun(const IndexExpr &expr, const Conditions &conditions,
             ArrayRef<Atom> tracked = {}, int64_t grain = 0);
  /// Over `count` lanes from here, in which `expr` must keep its stride.
  Range getRowRange(const IndexExpr &expr, Reg count);
  /// For how many lanes `bound` is true, and for how many false.
  std::pair<Reg, Reg> getRuns(const Bound &bound);

  const Frame &frame;

private:
  Reg evaluateAtom(const Atom &atom);
  Range getAtomHull(const Atom &atom);
  void extend(Range &range, const IndexExpr &expr, unsigned dim, Reg count);
  Reg fits(const Range &range, const NoWrap &condition);
  Reg getRun(const Atom &atom, const Periodic &periodic,
             std::optional<int64_t> grain);

  Kernel &k;
  Point point;
  Lanes lanes;
  Probe *tile;
  SmallVector<std::pair<IndexExpr, Reg>> values;
  SmallVector<std::pair<Atom, Range>> hulls;
  SmallVector<std::pair<NoWrap, Reg>> hoisted;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_PROBE_H
