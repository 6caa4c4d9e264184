//===- Strides.h - Strides that hold between two wraps of a remainder -----===//

#ifndef GRAFT_CPU_PLAN_STRIDES_H
#define GRAFT_CPU_PLAN_STRIDES_H

#include "Options.h"

#include "graft/Analysis/IndexAnalysis.h"

namespace graft::cpu {

/// A quotient or remainder. While a dividend that is not negative stays within
/// one period, the first is constant and the second follows the dividend.
struct Periodic {
  Index dividend;
  /// The same in every lane.
  Index period;
  bool isRemainder;
  /// Whether it takes a negative dividend for a large one.
  bool isUnsigned;
};

/// The index analysis as the emitter needs it. Scalars are not looked into,
/// since their values are at hand.
class Strides : public IndexAnalysis {
public:
  /// Nor are blocks that `isStored` accepts.
  explicit Strides(const std::function<bool(Value)> &isStored);

  /// Nothing, too, for one that nests so many others that going through them
  /// all would be slow. So every recursion over Periodics is short.
  std::optional<Periodic> getPeriodic(const Atom &atom);

  /// The difference between neighbours along `dim`, wherever no Periodic in
  /// `expr` changes period.
  std::optional<IndexExpr> getStride(const IndexExpr &expr, unsigned dim);

  /// Whether `expr` and each of `conditions` have a stride along `dim`.
  bool isLinear(const IndexExpr &expr, const Conditions &conditions,
                unsigned dim);

  /// The same along all of the first `rank` dimensions, with uniform strides.
  bool isLinearEverywhere(const IndexExpr &expr, const Conditions &conditions,
                          unsigned rank);

  /// Whether nothing varies in `expr` and `conditions` but lanes and Periodics
  /// of them, so that their values have limits.
  bool isBounded(const IndexExpr &expr, const Conditions &conditions);

  /// If `atom` is a Periodic whose dividend counts the lanes along `dim`, its
  /// period.
  std::optional<IndexExpr> getCountedPeriod(const Atom &atom, unsigned dim);

  /// How many lanes along `dim` each period in `expr` holds. An entry is empty
  /// if that is known only at run time.
  SmallVector<std::optional<int64_t>> getPeriods(const IndexExpr &expr,
                                                 unsigned dim);

private:
  std::optional<IndexExpr> getStride(const Atom &atom, unsigned dim);
  std::optional<Periodic> matchPeriodic(const Atom &atom);
  unsigned getTreeSize(const Atom &atom);

  std::function<bool(Value)> isStored;
  DenseMap<Value, unsigned> treeSizes;
  unsigned nesting = 0;
};

/// Whether `atom` differs between some lanes.
bool isVarying(const Atom &atom);

/// Whether `expr` is a constant power of two.
bool isPowerOfTwo(const IndexExpr &expr);

} // namespace graft::cpu

#endif // GRAFT_CPU_PLAN_STRIDES_H
