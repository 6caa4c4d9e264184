//===- Access.h - Loads and stores ----------------------------------------===//

#ifndef GRAFT_CPU_CODEGEN_ACCESS_H
#define GRAFT_CPU_CODEGEN_ACCESS_H

#include "CodeGen/Probe.h"

namespace graft::cpu {

/// A loop nest has up to three bodies, for what is known of a vector's lanes.
enum class Span {
  /// Every address has its stride, and every bound is true.
  Full,
  /// Every mask that has a bound is false.
  Off,
  /// In place of Off, in a segment (Divisions.h): no bound changes, and every
  /// address that is in use has its stride.
  Mixed,
  /// Nothing is known.
  Edge
};

/// What a nest's vectors run along. With a `group` of more than one, each
/// position of `dim` stands for all those of the dimension `inner`.
struct Row {
  unsigned dim;
  unsigned inner;
  int64_t group;
};

/// A load or store of a block, as the loop nest that holds it sees it.
class Access {
public:
  /// `dims` maps the op's dimensions to the nest's.
  Access(Kernel &k, Operation *op, ArrayRef<int> dims, const Row &row);

  /// Whether the address has a stride along the row.
  bool isLinear() const { return stride.has_value(); }
  bool isContiguous() const {
    return repeat == 1 && stride == IndexExpr(bytes * row.group);
  }
  bool isUniformLoad() const {
    return stride == IndexExpr(0) && isa<tt::LoadOp>(op);
  }
  /// The widest vector that suits it.
  int64_t getMaxWidth() const;
  /// Whether it has one along each of `rank` dimensions, and no periods.
  bool hasOnlyStrides(unsigned rank) const;

  /// Fixes the address for the vectors from `point` on.
  void start(Probe &probe, const Point &point);
  /// Sets `run`.
  void measure(Probe &probe);
  /// Begins a segment where `probe` is, and gives its length.
  Reg startSegment(Probe &probe);
  /// False if the bounds turn every lane off.
  Reg isInUse(Span span) const;
  /// Tells `lanes` what is known of the mask.
  void assume(Lanes &lanes, const Point &point, Span span) const;
  Reg load(Lanes &lanes, const Point &point, Span span) const;
  void store(Lanes &lanes, const Point &point, Span span, Reg value) const;

  Operation *op;
  View pointer;
  Index address;
  int64_t bytes;
  /// The parts of the mask that change at known places in a row.
  SmallVector<Bound, 0> bounds;
  /// Quotients and remainders whose periods are likely to hold whole vectors.
  /// The address is computed again for each vector, so they end no run.
  SmallVector<Atom> tracked;
  /// How many neighbouring lanes share an element, as with packed weights. The
  /// stride is from one such group to the next.
  int64_t repeat = 1;
  /// For how many lanes from the start the address keeps its stride.
  Reg run = nullptr;

private:
  void findRepeat();
  Reg getMask(Lanes &lanes, const Point &point, Span span) const;
  Reg getAddress(const Point &point) const;
  Reg hasStride(const Point &point, unsigned width, Span span) const;
  Reg loadVector(Lanes &lanes, const Point &point, Span span, Reg on,
                 Reg other) const;
  void storeVector(Lanes &lanes, const Point &point, Span span, Reg on,
                   Reg value) const;
  bool hasMaskedForm() const;
  /// Whether vectors without a stride are too common to go lane by lane.
  bool hasPeriods() const;
  Reg loadRepeated(Reg first, unsigned width) const;
  Reg loadStrided(Reg first, unsigned width) const;
  void storeStrided(Reg first, unsigned width, Reg value) const;
  /// Goes over the active lanes one by one, computing each address afresh.
  /// `value` is what to store, or what a load leaves in the other lanes.
  Reg accessEachLane(const Point &point, unsigned width, Reg mask,
                     Reg value) const;

  Kernel &k;
  Row row;
  llvm::Type *type;
  View mask;
  SmallVector<View, 0> otherParts;
  std::optional<IndexExpr> stride;
  Probe *startProbe = nullptr;
  Reg startAddress = nullptr;
  Reg startPosition = nullptr;
  Reg strideBytes = nullptr;
  /// Of the bounds, in the current segment.
  SmallVector<Reg> truths;
};

/// Emits a load or store of one element. `mask` and `other` may be null.
Reg emitScalarLoad(Kernel &k, Operation *op, Reg pointer, Reg mask, Reg other);
void emitScalarStore(Kernel &k, Operation *op, Reg pointer, Reg mask,
                     Reg value);

/// The `origin` of KernelABI.h for the pointer that is `op`'s first operand.
Reg getOrigin(Kernel &k, Operation *op);

/// In checked mode, reports each stride that a program id is multiplied by, in
/// 32 bits, on the way to that pointer.
void emitWrapChecks(Kernel &k, Operation *op);

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_ACCESS_H
