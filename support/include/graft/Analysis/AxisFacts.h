//===- AxisFacts.h - Runs, divisors and repeats along each dimension ------===//
//
// The three facts of Triton's AxisInfo, worked out soundly. With `AxisFlaws`,
// the same solver repeats the mistakes of a release instead, so that a client
// can hold what Triton will claim against what is true.
//
// The sound answers trust the user's hints, and take it that signed integers of
// 32 bits or more do not overflow.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_ANALYSIS_AXISFACTS_H
#define GRAFT_ANALYSIS_AXISFACTS_H

#include "mlir/IR/Value.h"
#include "llvm/ADT/DenseMap.h"

#include <functional>
#include <optional>

namespace graft {

/// Powers of two that describe a value along one dimension. Every run and every
/// group starts at a position that is a multiple of its length.
struct AxisFact {
  /// The length of runs that count up by one element.
  int64_t contiguity = 1;
  /// Divides the first element of each run, in bytes for a pointer.
  int64_t divisibility = 1;
  /// The length of groups of equal elements.
  int64_t constancy = 1;

  bool operator==(const AxisFact &other) const;
  /// What this says of runs of `length`, where an element takes `unit` bytes.
  int64_t getDivisorOfRuns(int64_t length, int64_t unit = 1) const;
  /// What holds of a value that may be either of two.
  AxisFact meet(const AxisFact &other, int64_t unit = 1) const;
};

/// One for each dimension, and one for a scalar. Empty for poison.
using AxisFacts = llvm::SmallVector<AxisFact, 2>;

/// The mistakes in which Triton's releases differ. All of them also overlook
/// that remainders, shifts, casts and hints break runs.
struct AxisFlaws {
  /// A run's divisor is kept although one of these breaks the run: a sum; a
  /// `select`; a minimum, a maximum or a meeting of control flow.
  bool inSums = false, inSelects = false, inMeets = false;
  /// Nothing is known after a reshape, which can expose one of the above.
  bool stopsAtReshape = false;
};

/// Solved once, when it is made. Make a new one after changing the IR.
class AxisAnalysis {
public:
  using Predicate = std::function<bool(mlir::Value)>;

  /// What a Triton with `flaws` claims of each value under `root`.
  static AxisAnalysis predict(mlir::Operation *root, const AxisFlaws &flaws);
  /// What is true. A hint of divisibility speaks of the runs that Triton sees,
  /// which `claims` gives. `isNonNegative` is asked about signed dividends.
  static AxisAnalysis prove(mlir::Operation *root, const AxisAnalysis &claims,
                            Predicate isNonNegative);

  AxisFacts get(mlir::Value value) const { return known.lookup(value); }

  /// The bytes between neighbours in a run of pointers, or 1 for integers.
  static int64_t getUnit(mlir::Value value);

private:
  class Rules;
  llvm::DenseMap<mlir::Value, AxisFacts> known;
};

} // namespace graft

#endif // GRAFT_ANALYSIS_AXISFACTS_H
