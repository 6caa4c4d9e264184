//===- Access.h - Loads and stores ----------------------------------------===//

#ifndef GRAFT_CPU_CODEGEN_ACCESS_H
#define GRAFT_CPU_CODEGEN_ACCESS_H

#include "CodeGen/RunFinder.h"
#include "Plan/AccessPattern.h"

namespace graft::cpu {

/// What is known of the lanes in a stretch of a row. A loop nest has a body for
/// each kind that it may meet.
enum class Stretch {
  /// Every bound is true, and every address has its stride.
  Unmasked,
  /// Every mask that has a bound is false.
  MaskedOff,
  /// Each bound keeps one value, which is known at run time, and every address
  /// that is in use has its stride. Only segments (Segments.h) have these.
  Steady,
  /// Nothing is known but how far each address keeps its stride.
  Edge,
  /// Every address has its stride. If only some lanes are `active`, that holds
  /// for those, and the first lane is one of them.
  Partial,
  /// Nothing is known. These lie between counted segments (Counters.h).
  Scattered,
  /// An offset may wrap around, which is too rare to need fast code.
  Wrapped
};

/// Emits a load or store of a block, a vector at a time.
class Access : public AccessPattern {
public:
  Access(const Frame &frame, const AccessPattern &pattern);

  /// Evaluates the address at `point`, where `indices` is. The vectors that
  /// follow step from there.
  void start(IndexEvaluator &indices, const Point &point);
  /// After `start`, finds for how many lanes a linear address keeps its stride.
  Reg measure(RunFinder &runs);
  /// After `start`, finds for how many lanes the access is `Steady`.
  Reg measureSteady(RunFinder &runs);
  /// False if the bounds turn every lane of the stretch off.
  Reg isInUse(Stretch stretch) const;
  /// Tells `lanes` what is known of the mask.
  void assume(LaneEvaluator &lanes, const Point &point, Stretch stretch) const;
  /// The address of the first lane at `point`, which must have its stride.
  Reg getAddress(const Point &point) const;
  Reg getStrideBytes() const { return strideBytes; }
  Reg load(LaneEvaluator &lanes, const Point &point, Stretch stretch) const;
  void store(LaneEvaluator &lanes, const Point &point, Stretch stretch,
             Reg value) const;

private:
  Reg getMask(LaneEvaluator &lanes, const Point &point, Stretch stretch) const;
  Reg hasStride(const Point &point, unsigned width, Stretch stretch) const;
  Reg loadVector(LaneEvaluator &lanes, const Point &point, Stretch stretch,
                 Reg on, Reg other) const;
  void storeVector(LaneEvaluator &lanes, const Point &point, Stretch stretch,
                   Reg on, Reg value) const;
  bool hasMaskedForm() const;
  Reg loadPartial(Reg first, unsigned width, Reg on, Reg other, Reg idle) const;
  void storePartial(Reg first, Reg on, Reg value, Reg idle) const;
  Reg getIdle(const LaneEvaluator &lanes, Reg on) const;
  Reg isDense() const;
  Reg loadRepeated(Reg first, unsigned width) const;
  Reg loadStrided(Reg first, unsigned width) const;
  void storeStrided(Reg first, unsigned width, Reg value) const;
  /// Goes over the active lanes one by one, computing each address afresh.
  /// `value` is what to store, or what a load leaves in the other lanes.
  Reg accessEachLane(const Point &point, unsigned width, Reg mask,
                     Reg value) const;

  const Frame &frame;
  Kernel &k;
  llvm::Type *type;
  // What `start` found.
  Reg startAddress = nullptr;
  Reg startPosition = nullptr;
  Reg strideBytes = nullptr;
  /// What `measure` found.
  Reg run = nullptr;
  /// The value of each bound, from `measureSteady`.
  SmallVector<Reg> truths;
};

/// Emits a load or store of one element. `mask` and `other` may be null.
Reg emitScalarLoad(Kernel &k, Operation *op, Reg pointer, Reg mask, Reg other);
void emitScalarStore(Kernel &k, Reg pointer, Reg mask, Reg value);

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_ACCESS_H
