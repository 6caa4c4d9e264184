//===- IndexExpr.h - Polynomials over lanes, scalars and trips ------------===//

#ifndef GRAFT_ANALYSIS_INDEXEXPR_H
#define GRAFT_ANALYSIS_INDEXEXPR_H

#include "mlir/IR/Value.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"

#include <cstdint>
#include <optional>

namespace graft {

/// A value seen from another block, through broadcasts and permutations.
struct View {
  mlir::Value value;
  /// For each dimension of `value`, the observer's dimension that indexes it,
  /// or -1 if its extent is 1. Empty for a scalar.
  llvm::SmallVector<int, 4> dims;

  /// `value` as it sees itself.
  static View of(mlir::Value value);
  bool operator==(const View &other) const {
    return value == other.value && dims == other.dims;
  }
};

/// A variable of an IndexExpr.
struct Atom {
  enum class Kind : uint8_t {
    /// A scalar that is not looked into, read as signed: an argument, a program
    /// id, a loop's counter, a quotient, a loaded value...
    Symbol,
    /// How many trips a loop has finished. `view.value` is its counter.
    Trip,
    /// An element, read as signed, of a block that is not looked into.
    Element,
    /// The position along dimension `id` of the block, from 0.
    Lane
  };

  Kind kind;
  /// Orders atoms the same way in every run.
  unsigned id;
  View view;

  static Atom lane(unsigned dim) { return {Kind::Lane, dim, {}}; }
  bool variesAlong(unsigned dim) const;
  /// Whether it is the same on every trip of `loop`, and known before it.
  bool isInvariantIn(mlir::Operation *loop) const;
  bool operator==(const Atom &other) const;
  bool operator<(const Atom &other) const;
};

/// A polynomial in canonical form. Coefficients are taken modulo 2^64.
class IndexExpr {
public:
  struct Term {
    int64_t coefficient;
    /// Sorted; empty in the constant term.
    llvm::SmallVector<Atom, 1> factors;
    bool operator==(const Term &other) const {
      return coefficient == other.coefficient && factors == other.factors;
    }
  };

  IndexExpr(int64_t constant = 0);
  IndexExpr(const Atom &atom);

  llvm::ArrayRef<Term> getTerms() const { return terms; }
  std::optional<int64_t> getConstant() const;
  /// The atom, if the expression is nothing else.
  const Atom *getAtom() const;
  bool contains(llvm::function_ref<bool(const Atom &)> predicate) const;
  bool variesAlong(unsigned dim) const;
  bool isInvariantIn(mlir::Operation *loop) const;

  /// The `c` in `c * atom + rest`, where neither holds `atom`. Nothing if the
  /// expression is not linear in it.
  std::optional<IndexExpr> getCoefficient(const Atom &atom) const;
  /// The difference between neighbours along `dim`, if it is the same for all.
  std::optional<IndexExpr> getStride(unsigned dim) const;
  IndexExpr substitute(llvm::function_ref<IndexExpr(const Atom &)> map) const;
  IndexExpr substitute(const Atom &atom, const IndexExpr &replacement) const;
  /// The least and greatest values over a block of `shape`. Nothing unless all
  /// strides are constants.
  std::optional<std::pair<IndexExpr, IndexExpr>>
  getExtremes(llvm::ArrayRef<int64_t> shape) const;

  IndexExpr operator+(const IndexExpr &other) const;
  IndexExpr operator-(const IndexExpr &other) const;
  IndexExpr operator*(const IndexExpr &other) const;
  bool operator==(const IndexExpr &other) const { return terms == other.terms; }

  /// Prints like `4*lane0 + 128*pid0*arg2 - 1`.
  void print(llvm::raw_ostream &os) const;

private:
  void normalize();

  llvm::SmallVector<Term, 0> terms;
};

inline llvm::raw_ostream &operator<<(llvm::raw_ostream &os,
                                     const IndexExpr &expr) {
  expr.print(os);
  return os;
}

} // namespace graft

#endif // GRAFT_ANALYSIS_INDEXEXPR_H
