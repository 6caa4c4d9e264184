//===- Counters.h - Quotients and remainders that are counted along -------===//
//
// Where segments (Segments.h) are short, dividing for each would cost more than
// the work on it. But from one segment to the next, a quotient mostly stays or
// rises by one, like a digit of an odometer. Only a jump takes a division.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_CODEGEN_COUNTERS_H
#define GRAFT_CPU_CODEGEN_COUNTERS_H

#include "CodeGen/RunFinder.h"
#include "Plan/NestPlan.h"

namespace graft::cpu {

class Counters {
public:
  /// Emits code before the loops, where `block` is. Each of `divisions` comes
  /// after those in its dividend.
  Counters(const Frame &frame, IndexEvaluator &block,
           ArrayRef<Division> divisions);

  /// A flag for whether the periods are long enough, and nothing is known to
  /// wrap. Otherwise `start` must not run.
  Reg areUsable() const { return isUsable; }
  /// Begins a segment where `runs` is, and tells `runs` the results there.
  /// Gives its length, which is at most `most`, or 0 if there is no segment.
  Reg start(RunFinder &runs, Reg most);
  /// The least whole number of the first periods that holds `lanes`.
  Reg roundUp(int64_t lanes) const;

private:
  /// A quotient and a remainder of the same numbers share one.
  struct Counter {
    Periodic periodic;
    /// The difference between neighbouring dividends.
    int64_t step;
    Reg period;
    Variable quotient;
    /// The quotient times the period.
    Variable multiple;
  };

  Reg advance(const Counter &counter, Reg dividend, Variable length);

  const Frame &frame;
  CodeBuilder &b;
  SmallVector<Counter, 0> counters;
  /// Each division, and the position of its counter.
  SmallVector<std::pair<Atom, size_t>, 0> results;
  Reg isUsable;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_COUNTERS_H
