//===- Marker.h - Stand-ins that last through Triton's passes -------------===//
//
// Triton must choose the layout of every block, yet must neither move nor drop
// an access to a buffer, and does not know that barriers order these. So such
// an op travels as impure inline assembly, whose text says what it stands for.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_TLX_GPU_MARKER_H
#define GRAFT_TLX_GPU_MARKER_H

#include "Tlx.h"

namespace graft::tlx {

enum class MarkerKind : uint8_t {
  /// Begins the life of allocation `root`, which is `count` of `view`.
  Alloc,
  /// Gives the real address of allocation `root`.
  Address,
  /// Ends the life of allocation `root`.
  Free,
  Load,
  Store,
  AsyncLoad,
  CommitGroup,
  WaitGroup,
  Dot,
  /// Keeps Triton from moving a dot's first operand to shared memory.
  InRegisters,
  DotWait,
  /// Is the condition of an `scf.if` that calls each worker, and then holds
  /// the default task. Its fields describe the workers.
  Tasks,
  ClusterBarrier,
  /// Takes a descriptor, cast to an integer, and its slot among `count`.
  DescriptorSlot,
  /// Gives a pointer for a `tt.store` that says that any memory may change.
  Anywhere,
  /// Gives its first operand, and keeps what uses that from being moved or
  /// merged with its like.
  Pin,
};

constexpr llvm::StringLiteral kNotAsynchronous =
    "this load is not asynchronous, since ";
constexpr llvm::StringLiteral kMayBeMisaligned =
    "Triton cannot tell that it copies aligned runs of four bytes";

/// A buffer that a marker takes: its view, and the tiles that it may lie in.
struct Place {
  struct Choice {
    int64_t root, row, column;

    bool operator==(const Choice &other) const {
      return root == other.root && row == other.row && column == other.column;
    }
  };

  ViewType view;
  llvm::SmallVector<Choice, 1> choices;

  static Place read(mlir::Attribute attribute);
  mlir::Attribute getAttribute() const;
};

struct Marker {
  mlir::Operation *op;
  MarkerKind kind;
  mlir::DictionaryAttr fields;

  static std::optional<Marker> read(mlir::Operation *op);
  static std::vector<Marker> findAll(mlir::Operation *root,
                                     std::optional<MarkerKind> kind = {});

  /// Scalars among the operands are splat if `result` is a block.
  static mlir::Value create(mlir::ImplicitLocOpBuilder &b, MarkerKind kind,
                            mlir::ValueRange operands = {},
                            mlir::Type result = {},
                            llvm::ArrayRef<mlir::NamedAttribute> fields = {});

  int64_t getInteger(llvm::StringRef name) const {
    return fields.getAs<mlir::IntegerAttr>(name).getInt();
  }

  Place getPlace(llvm::StringRef name) const {
    return Place::read(fields.get(name));
  }

  /// The scalar that was splat, or null if Triton has made it into something
  /// else.
  mlir::Value getScalar(mlir::ImplicitLocOpBuilder &b, unsigned operand) const;
};

/// Until the end, an address is `root << kRootShift` plus an offset, so that
/// its allocation need not travel with it. All barriers are in allocation 0.
constexpr int64_t kRootShift = 20;
constexpr int64_t kBarrierRoot = 0;

/// As a dot's `maxNumImpreciseAcc`: sums of fp8 stay in the tensor cores.
constexpr int32_t kNeverPromote = 1 << 30;

/// The block that `value` is a conversion of, or `value` itself.
mlir::Value skipConversions(mlir::Value value);

} // namespace graft::tlx

#endif // GRAFT_TLX_GPU_MARKER_H
