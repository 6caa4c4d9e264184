//===- Intensity.h - The parts of the intensity pass ----------------------===//

#ifndef GRAFT_INTENSITY_INTENSITY_H
#define GRAFT_INTENSITY_INTENSITY_H

#include "Formula.h"
#include "graft/Analysis/IndexAnalysis.h"
#include "graft/Dialect/TT/Utils.h"

namespace graft::intensity {

/// Inlines calls, folds, drops dead code, makes counted `while` loops into
/// `for` loops and leaves one op for each program id. Returns the kernel, or
/// null.
mlir::triton::FuncOp normalize(mlir::ModuleOp module,
                               llvm::ArrayRef<int64_t> cluster);

/// Computes tlx's replica ids and ranks, and makes a copy's predicate a branch.
void spellOutTlx(mlir::triton::FuncOp kernel, llvm::ArrayRef<int64_t> cluster);
/// Runs tlx's tasks one after another.
void dissolveTlxTasks(mlir::triton::FuncOp kernel);

/// What one of tlx's ops says lies in a buffer.
struct TlxView {
  mlir::Type elementType;
  int64_t elements = 1;
};
TlxView readTlxView(mlir::Operation *op, llvm::StringRef attribute);

/// Turns a kernel's integers into formulas.
class Translator {
public:
  explicit Translator(mlir::triton::FuncOp kernel);

  /// A value in the lanes of `setShape`: 0 or 1 if `i1`, else read as signed.
  Node translate(const View &view);
  Node translate(const IndexExpr &expr);
  /// Whether a program that enters the block's region reaches the block.
  Node reaches(mlir::Block *block);

  /// `expr` with each loop's counter in terms of its trip.
  IndexExpr overTrips(const IndexExpr &expr, Conditions &conditions);
  void setShape(llvm::ArrayRef<int64_t> newShape) { shape.assign(newShape); }
  /// The variable for a lane, a trip or a program id.
  Node getVariable(const Atom &atom);
  /// Whether the loop makes all its trips, or may make fewer.
  bool hasKnownTrips(mlir::scf::ForOp loop);

  Formulas formulas;
  IndexAnalysis analysis;
  llvm::SmallVector<Atom, 3> programIds;

private:
  Node translateAtom(const Atom &atom);
  Node translateOp(mlir::Operation *op, const View &view);
  Node translateComparison(mlir::arith::CmpIOp op, Node lhs, Node rhs);
  Node translateArgument(mlir::BlockArgument argument, const View &view);
  Node takesEdge(mlir::Block *from, unsigned successor);
  Node translateCarried(const View &view);
  Node measureSpan(mlir::scf::ForOp loop);
  Node countTrips(mlir::scf::ForOp loop);

  mlir::triton::FuncOp kernel;
  /// Does not look through extensions, and so needs no conditions.
  IndexAnalysis modular;
  llvm::SmallVector<int64_t> shape;
  /// By value, and by the dimension and extent of each lane that it is seen in.
  std::map<std::pair<void *, std::vector<int64_t>>, Node> translated;
  llvm::DenseMap<mlir::Block *, Node> reached;
  llvm::DenseMap<mlir::Operation *, Node> trips;
  unsigned depth = 0;
};

/// Counts the programs, trips and lanes in which an op is on.
class Counter {
public:
  Counter(Translator &translator, mlir::Operation *op,
          llvm::ArrayRef<int64_t> shape);

  void require(const View &mask);
  void requireNonNegative(const Index &index);
  /// Something that depends on data may switch lanes off.
  void requireUnknown() { isExact = false; }

  /// `count`, whether it is `exact` or an upper bound, or else `unbounded`; the
  /// `conditions` for it to hold; and a `ceiling` that needs only the
  /// `loop_conditions`. A condition is a node, its least and its greatest
  /// value.
  llvm::json::Object finish();

private:
  struct Factor {
    Node node;
    /// If set, the node is this, clamped to between 0 and `height`.
    std::optional<IndexExpr> ramp = std::nullopt;
    int64_t height = 0;
  };

  void enterLoop(mlir::scf::ForOp loop);
  void requireFlag(Node flag);
  /// False, with nothing required, if the bound cannot be summed.
  bool addBound(const Index &index);
  std::optional<IndexExpr> slopeIn(const IndexExpr &expr, const Atom &atom);
  Factor countInterval(const Atom &atom, llvm::ArrayRef<IndexExpr> limits);
  Factor sumRamp(const Atom &atom, const Factor &factor,
                 const IndexExpr &slope);
  void eliminate(const Atom &atom);
  Node eliminateAll();

  Translator &translator;
  Formulas &formulas;
  /// Innermost first.
  llvm::SmallVector<Atom> variables;
  llvm::SmallVector<IndexExpr, 0> bounds;
  llvm::SmallVector<Factor, 0> factors;
  llvm::json::Array conditions;
  llvm::json::Array loopConditions;
  bool isExact = true;
  bool isBounded = true;
};

} // namespace graft::intensity

#endif // GRAFT_INTENSITY_INTENSITY_H
