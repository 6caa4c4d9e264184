//===- Shadows.h - Follows suspect lanes to where they matter -------------===//
//
// A shadow is an `i16` for each lane: zero, or the code of a source that the
// lane depends on. Where two meet, the greater code wins. Only the values that
// a source can reach have shadows.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_CHECK_SHADOWS_H
#define GRAFT_CPU_CHECK_SHADOWS_H

#include "Check/Companions.h"

namespace graft::cpu {

/// A code holds the source's number, under three bits for a check's own use.
constexpr int kSourceBits = 13;
constexpr int64_t kMaxSource = (1 << kSourceBits) - 1;

/// Builds the ops that shadows are made of.
class ShadowBuilder : public ImplicitLocOpBuilder {
public:
  explicit ShadowBuilder(const ImplicitLocOpBuilder &at)
      : ImplicitLocOpBuilder(at) {}

  Value constant(Value like, int64_t number) {
    return createInteger(*this, like.getType(), number);
  }
  Value choose(Value condition, Value yes, Value no) {
    return createOrFold<arith::SelectOp>(condition, yes, no);
  }
  Value both(Value x, Value y) { return createOrFold<arith::AndIOp>(x, y); }
  Value either(Value x, Value y) { return createOrFold<arith::OrIOp>(x, y); }
  Value negate(Value x) {
    return createOrFold<arith::XOrIOp>(x, constant(x, 1));
  }
  /// These two are unsigned.
  Value join(Value x, Value y) { return createOrFold<arith::MaxUIOp>(x, y); }
  Value isAtLeast(Value x, int64_t least) {
    return createOrFold<arith::CmpIOp>(arith::CmpIPredicate::uge, x,
                                       constant(x, least));
  }
  /// For integers, floats or pointers.
  Value isEqual(Value x, Value y);
  Value isZero(Value x);

  /// `x`, a scalar or a block, in the shape of `like`.
  Value spread(Value x, Value like);
  Value joinAlong(Value block, unsigned axis);
  Value joinAll(Value block);
  /// Gives each lane of the first result of `op` the greatest of the lanes of
  /// `lanes` that it depends on, where those stand for the operand `position`.
  Value joinInputs(Operation *op, unsigned position, Value lanes);

private:
  Value toInteger(Value pointer);
};

class Shadows : public Companions {
protected:
  explicit Shadows(tt::FuncOp kernel)
      : Companions(IntegerType::get(kernel.getContext(), 16)), kernel(kernel) {}

  /// Lists a source in the kernel's metadata, and returns its number.
  int64_t listSource(Location location, StringRef kind,
                     DictionaryAttr details = nullptr);
  /// Says that the sources of `kinds`, a set of bits, can reach `value`.
  void taint(Value value, unsigned kinds);
  /// Follows the taints, and prepares the control flow. It comes before `get`.
  void spreadTaints();
  /// Which of `kinds` go on from `use` to the results of its op.
  virtual unsigned passOn(OpOperand &use, unsigned kinds) const = 0;
  unsigned getTaint(Value value) const { return taints.lookup(value); }
  /// The join of all that `op`'s first result depends on.
  Value joinOperands(ShadowBuilder &b, Operation *op);
  /// Visits the kernel's ops but for those in combiners.
  void forEachOp(function_ref<void(Operation *)> visit);

  tt::FuncOp kernel;
  DenseMap<Value, unsigned> taints;

private:
  bool isCarried(Value value) const override { return getTaint(value); }
  void noteReplacement(Value old, Value replacement) override;

  SmallVector<Value> pending;
  SmallVector<Attribute> sources;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_CHECK_SHADOWS_H
