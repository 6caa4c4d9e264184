//===- Frame.h - Computes a block again, for other lanes ------------------===//
//
// A block that is made of elementwise ops and loads is a function of its lanes.
// A Slice finds that function along one axis, and a Frame applies it to other
// lanes. The copy computes just what the original does in those lanes, whatever
// wraps, so nothing here needs a proof.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_ALIGN_FRAME_H
#define GRAFT_ALIGN_FRAME_H

#include "Align.h"

#include "graft/Analysis/IndexAnalysis.h"
#include "llvm/ADT/SetVector.h"

namespace graft::align {

/// A map from Views. A value rarely has more than one.
template <typename T>
class ViewMap {
public:
  const T *find(const View &view) const {
    auto entry = entries.find(view.value);
    if (entry != entries.end())
      for (const auto &[dims, item] : entry->second)
        if (dims == view.dims)
          return &item;
    return nullptr;
  }
  void insert(const View &view, T item) {
    entries[view.value].emplace_back(view.dims, item);
  }

private:
  using Entry = std::pair<llvm::SmallVector<int, 4>, T>;
  llvm::DenseMap<mlir::Value, llvm::SmallVector<Entry, 1>> entries;
};

/// An operand of the elementwise op or the load that `user` shows.
View viewOperand(const View &user, mlir::Value operand);

/// What some blocks of one rank are computed from, along one axis.
class Slice {
public:
  Slice(unsigned rank, unsigned axis) : rank(rank), axis(axis) {}

  /// False if a Frame could not compute the view.
  bool add(const View &view);

  /// Each comes after its operands. Both lists have the loads.
  llvm::SetVector<mlir::Operation *> ops;
  llvm::SmallVector<View> loads;
  /// Values that are the same along the axis, which a Frame uses as they are.
  llvm::SetVector<mlir::Value> leaves;
  /// What loops add to the blocks that they carry. It may come after its use.
  llvm::SmallVector<View> steps;
  /// The sums that frames compute as an FMA, each with its operand that is the
  /// product.
  llvm::DenseMap<mlir::Operation *, unsigned> fused{0};

private:
  bool addSources(const View &view);

  unsigned rank, axis, depth = 0;
  ViewMap<bool> added;
};

/// Its blocks have the original shape, with another extent along the axis, and
/// with a first dimension of 1. That keeps Triton from giving the accesses that
/// are left the layout of these.
class Frame {
public:
  Frame(mlir::ImplicitLocOpBuilder &builder, const Slice &slice,
        llvm::ArrayRef<int64_t> original, unsigned axis, int64_t extent);

  /// Emits what is missing of `view`, whose loads must have been bound.
  mlir::Value get(const View &view);
  void bind(const View &view, mlir::Value value) { known.insert(view, value); }

  mlir::Value getPositions();
  /// Repeats a block of a frame whose extent is 1.
  mlir::Value spread(mlir::Value perRow);
  mlir::Value constant(int64_t value);
  mlir::Type getType(mlir::Type element) const;
  /// A copy of the elementwise op or access `op`, at this frame's shape.
  mlir::Operation *cloneWith(mlir::Operation *op, mlir::ValueRange operands);
  /// `mask` of an access that `user` shows, in the lanes that are `used`.
  mlir::Value getMask(const View &user, mlir::Value mask);

  /// For each lane of the frame, the original's lane.
  mlir::Value lanes;
  /// The lanes whose accesses happen.
  mlir::Value used;

private:
  mlir::Value compute(const View &view);
  mlir::Value advance(const View &view);
  mlir::Value fuse(const View &sum, unsigned productPlace);

  mlir::ImplicitLocOpBuilder &b;
  const Slice &slice;
  llvm::SmallVector<int64_t> shape;
  unsigned axis;
  ViewMap<mlir::Value> known;
};

/// A block of `shape` that has 0, 1, 2... along `axis`.
mlir::Value createPositions(mlir::ImplicitLocOpBuilder &builder,
                            llvm::ArrayRef<int64_t> shape, unsigned axis);

/// `value` with integers of `width` bits.
mlir::Value resize(mlir::ImplicitLocOpBuilder &builder, mlir::Value value,
                   unsigned width, bool isSigned);

} // namespace graft::align

#endif // GRAFT_ALIGN_FRAME_H
