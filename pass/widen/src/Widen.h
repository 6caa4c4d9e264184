//===- Widen.h - The steps of the pass ------------------------------------===//
//
// `select` walks back from addresses and finds what must not wrap, `trim` drops
// what cannot overflow, and `retype` widens the rest in place. All of them
// follow the `Flow` of values.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_WIDEN_WIDEN_H
#define GRAFT_WIDEN_WIDEN_H

#include "graft/Analysis/Ranges.h"
#include "graft/Dialect/TT/Utils.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetVector.h"

namespace graft::widen {

using mlir::ModuleOp;
using mlir::Operation;
using mlir::OpOperand;
using mlir::Value;

inline bool hasWidth(Value value, unsigned width) {
  return getElementTypeOrSelf(value).isInteger(width);
}

inline bool fitsSigned(Interval range) {
  return llvm::isInt<32>(range.min) && llvm::isInt<32>(range.max);
}

/// Whether `op` has only elements of its operands, or chooses among them.
bool isRearrangement(Operation *op);
/// The value of which `value` is only another shape.
Value skipRearrangements(Value value);
/// Whether the low half of the result needs the high halves of the operands.
bool readsHighBits(Operation *op);
/// Whether `op` takes its operands for unsigned.
bool isUnsignedOp(Operation *op);
/// Whether `op` extends 32 bits to 64.
bool isExtension(Operation *op);
/// The pointer and the mask of a load, store or atomic; null for other ops.
std::pair<Value, Value> getPointerAndMask(Operation *op);

/// Which integers each integer is made of, through arithmetic, changes of
/// shape, reductions, branches, loops and calls. But for an extension, the two
/// ends of an edge have one width.
class Flow {
public:
  explicit Flow(ModuleOp module);

  /// Empty for a value that is taken as it is, such as a loaded one.
  llvm::ArrayRef<OpOperand *> getSources(Value value) const;
  llvm::ArrayRef<Value> getTargets(OpOperand &use) const;
  /// Every integer of the module, in order.
  llvm::ArrayRef<Value> getValues() const { return values; }

private:
  llvm::SmallVector<Value> values;
  llvm::DenseMap<Value, llvm::SmallVector<OpOperand *, 2>> sources;
  llvm::DenseMap<OpOperand *, llvm::SmallVector<Value, 1>> targets;
};

/// The 32-bit values that were unsigned in the kernel's source.
llvm::DenseSet<Value> findUnsigned(const Flow &flow);

/// What a value looks like, from surely a position to surely a hash.
enum class Kind : uint8_t {
  /// Nothing that it is made of can overflow.
  Exact,
  /// Sums, and products with block sizes: `pid * BLOCK + lanes`.
  Count,
  /// Products of scalars, sums of data, and `row * n + lanes`.
  Grid,
  /// A factor scales each lane, and no lanes are added: `lanes * a + b`.
  Strided,
  /// Products and bit operations of data.
  Mixed,
  /// It has a large odd factor, or products whose bits are then mixed.
  Hash,
};

struct Nature {
  Kind kind = Kind::Exact;
  bool hasData = false;
  bool hasLanes = false;
  /// Whether a product that may overflow is part of it.
  bool hasProduct = false;
};

/// Whether `op` clears only low bits, as `x & ~15` does.
bool roundsDown(mlir::arith::AndIOp op);

class Natures {
public:
  Natures(const Flow &flow, const RangeAnalysis &ranges);

  /// Takes `positions` for counts, whatever they are made of.
  void update(const llvm::SetVector<Value> &positions);
  Nature get(Value value) const { return natures.lookup(value); }
  Kind getKind(Value value) const { return get(value).kind; }

private:
  Nature infer(Value value) const;
  Kind inferProduct(Operation *op, Nature operands) const;
  Kind inferSum(Operation *op, Nature operands) const;
  bool mayOverflow(Operation *op) const;

  const Flow &flow;
  const RangeAnalysis &ranges;
  llvm::DenseMap<Value, Nature> natures;
};

/// Why a value is wanted, from the weakest reason to the strongest.
enum class Purpose : uint8_t {
  /// It goes into something that wraps, such as a hash.
  Bits,
  /// It decides whether an access happens.
  Guard,
  Address,
};

/// In `x - x / n * n` and its kin, the op that reduces `x`; otherwise null.
Operation *getSpelledRemainder(Operation *op);

/// Judges the ops that make sense of a position and of a hash alike.
class Evidence {
public:
  /// `positions` are the values that are known to be such, and may grow.
  Evidence(const Flow &flow, const RangeAnalysis &ranges,
           const Natures &natures, const llvm::SetVector<Value> &positions)
      : flow(flow), ranges(ranges), natures(natures), positions(positions) {}

  Kind getWorstKind(Operation *op) const;
  bool comparesPositions(Operation *op) const;
  /// For a division, a shift, a mask of bits, an extreme or an absolute value.
  bool reducesPosition(Operation *op, Purpose purpose) const;
  /// Whether `value` is a position, give or take a term.
  bool isNearPosition(Value value) const;
  /// Says that the operands of `op` go on wrapping.
  void report(Operation *op, Purpose purpose) const;

private:
  const Flow &flow;
  const RangeAnalysis &ranges;
  const Natures &natures;
  const llvm::SetVector<Value> &positions;
};

struct Plan {
  /// The 32-bit values to compute in 64 bits.
  llvm::SetVector<Value> wide;
  /// The values that must not wrap, and whose low half has all of them.
  llvm::DenseSet<Value> fitting;
  /// The operands of comparisons, extensions and `addptr` that take 64 bits.
  llvm::SetVector<OpOperand *> readers;
  /// Narrow operands that are extended with zeros, and not with their sign.
  llvm::DenseSet<OpOperand *> zeroExtended;
  /// Operands that are read as unsigned, and whose exact value may be negative.
  llvm::DenseSet<OpOperand *> mayBeNegative;

  /// Adds what must have the type of a wide value, such as a loop's result.
  void close(const Flow &flow);
  bool takesWide(OpOperand &use, const Flow &flow) const;
};

/// Whether a pointer may lead into 2 GiB or more.
bool mayPointFar(Value pointer);

/// All that must not wrap, and might. `offsets` count as parts of addresses.
/// Reports what it leaves to wrap.
Plan select(ModuleOp module, const Flow &flow, const RangeAnalysis &ranges,
            llvm::ArrayRef<Value> offsets);

/// Completes `plan`, and takes from it what fits 32 bits after all.
void trim(Plan &plan, ModuleOp module, const Flow &flow,
          const RangeAnalysis &ranges, bool cudaGrid);

/// Carries out `plan`, which leaves it and `flow` out of date.
void retype(const Plan &plan, ModuleOp module, const Flow &flow);

/// The limits of the grid, for the range analysis.
RangeAssumptions getAssumptions(ModuleOp module, bool cudaGrid);

/// Moves the base of each block pointer whose offsets may not fit their 32
/// bits. Returns those offsets, extended.
llvm::SmallVector<Value> rebaseBlockPointers(ModuleOp module, bool cudaGrid);

/// Warns where an offset that may need 64 bits is cut to 32.
void reportLosses(const Plan &plan, ModuleOp module, const Flow &flow,
                  const RangeAnalysis &ranges);

/// Rewrites 64-bit comparisons of blocks that only scalars make wide.
void narrowComparisons(ModuleOp module);

/// Makes one value of each integer that is computed twice, and folds nothing.
void simplify(ModuleOp module);

/// Removes the assertions that 32-bit ops do not overflow, and marks the ops.
void setAsideOverflowTests(ModuleOp module);
/// Asserts that again of the ops that still have 32 bits.
void restoreOverflowTests(ModuleOp module);

/// Gives each call its own copy of its function, since one call may compute an
/// address and another a hash. Returns the copies of each function.
using Copies = llvm::SmallVector<llvm::SmallVector<mlir::triton::FuncOp>>;
Copies copyHelpers(ModuleOp module);
/// Merges the copies that are still alike.
void mergeHelpers(ModuleOp module, Copies copies);

} // namespace graft::widen

#endif // GRAFT_WIDEN_WIDEN_H
