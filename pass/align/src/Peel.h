//===- Peel.h - Cuts a row into an aligned middle and two ends ------------===//
//
// The lanes of a row are computed in two Frames:
//
//   lane   0      start                      start + whole        limit
//          | head |   the middle, in vectors   | tail |  masked off ...
//
// `start` is the first lane with an aligned address, and `whole` is a multiple
// of the vector. The middle has the block's size, and its mask is the same
// throughout each vector. The head and the tail share one small block, which
// keeps the kernel's own masks.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_ALIGN_PEEL_H
#define GRAFT_ALIGN_PEEL_H

#include "Frame.h"
#include "Widths.h"

#include "graft/Analysis/Ranges.h"

namespace graft::align {

/// Stores and reductions, in their order, of one block of code. Their operands
/// have one shape.
struct Group {
  llvm::SmallVector<mlir::Operation *> sinks;
  unsigned axis;

  llvm::ArrayRef<int64_t> getShape() const {
    return graft::getShape(sinks.front()->getOperand(0));
  }
  bool hasReductions() const {
    return llvm::any_of(sinks, llvm::IsaPred<tt::ReduceOp>);
  }
};

/// How the middle gets the elements of one load.
struct LoadPlan {
  enum class Kind : uint8_t {
    /// It is aligned where the leader is.
    Wide,
    /// The same, if `Plan::differences` say so at run time. Else narrow.
    WideIfAlike,
    /// Two aligned vectors, shifted in registers.
    Realigned,
    Narrow
  };

  View view;
  Kind kind = Kind::Narrow;
  int64_t lanes = 1;
  /// The width that the kernel's own load has. 0 if it is not contiguous.
  int64_t lanesBefore = 0;
  /// Whether it reads what other programs, or the kernel's own load, have just
  /// read.
  bool isCached = false;
  /// `Plan::loadPoint` or `Plan::latePoint`.
  mlir::Operation *point = nullptr;
};

/// A polynomial in the kernel's arguments that should be a multiple of `unit`.
struct Difference {
  IndexExpr expr;
  int64_t unit;
};

struct Plan : Group {
  Slice slice;
  /// The pointers that `start` aligns.
  View leader = {};
  int64_t leaderBytes = 0;
  /// Whether `start` is known to be 0.
  bool isAligned = false;
  /// Whether a store may meet another of the accesses in a different lane.
  bool isShifted = false;
  /// The lanes of a vector.
  int64_t lanes = 0;
  /// How many lanes more each end takes, for realigned loads to read into.
  int64_t slack = 0;
  /// The comparisons that give `limit`.
  llvm::SmallVector<View> bounds = {};
  llvm::SmallVector<LoadPlan, 0> loads = {};
  llvm::SmallVector<Difference, 0> differences = {};
  /// The frames and the copies of the loads go before this op.
  mlir::Operation *loadPoint = nullptr;
  /// Cached loads wait until this one, if a reduction comes between. That saves
  /// their registers meanwhile.
  mlir::Operation *latePoint = nullptr;
  /// Pure ops that must move before that point, operands first.
  llvm::SetVector<mlir::Operation *> hoisted = {};
  /// The ops of the slice that something else needs too.
  llvm::DenseSet<mlir::Operation *> kept = {};
  /// What a guard must test before the plan may be carried out.
  Conditions unproved = {};
};

/// The analyses of a function, until it is changed.
struct Planner {
  Planner(tt::FuncOp function, const Policy &policy)
      : function(function), policy(policy) {}

  tt::FuncOp function;
  const Policy &policy;
  Widths widths;
  std::optional<RangeAnalysis> ranges;
  /// Why the last `plan` gave nothing. Empty if there was nothing to gain.
  std::string refusal;

  std::optional<Plan> plan(const Group &group);
};

/// Chooses the product to fuse into each sum that has a choice. False if LLVM
/// is left with one.
bool settleFusions(Slice &slice);

/// Whether the plan is expected to make the kernel faster.
bool pays(const Plan &plan, Planner &planner);

void peel(const Plan &plan);

/// Loads the 16-bit elements of `middle` for `load`, through aligned vectors.
/// The block has one row, whose first lane is `rows`.
mlir::Value loadRealigned(mlir::ImplicitLocOpBuilder &builder, const View &load,
                          Frame &rows, Frame &middle, mlir::Value start,
                          mlir::Value whole);

} // namespace graft::align

#endif // GRAFT_ALIGN_PEEL_H
