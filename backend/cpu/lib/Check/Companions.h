//===- Companions.h - An integer that goes along with each value ----------===//

#ifndef GRAFT_CPU_CHECK_COMPANIONS_H
#define GRAFT_CPU_CHECK_COMPANIONS_H

#include "OpTraits.h"

namespace graft::cpu {

/// The values that a branch or a loop passes `use` on to. Unlike `getOutgoing`,
/// this counts the paths that constants rule out, since types must agree there.
SmallVector<Value, 2> getDestinations(OpOperand &use);

/// Gives values companions of the same shape, made of ordinary ops.
class Companions {
public:
  virtual ~Companions() = default;
  Value get(Value value);

protected:
  explicit Companions(Type element) : element(element) {}

  /// Makes each branch and loop pass a companion beside each value that is
  /// `carried`. This replaces those ops, and must come before any `get`. If it
  /// `isEager` it makes all those companions in order, so that a long chain of
  /// ops is no deep recursion.
  void threadThroughControlFlow(tt::FuncOp kernel, bool isEager);
  virtual bool isCarried(Value value) const = 0;
  virtual void noteReplacement(Value, Value) {}
  /// `b` is just after the definition of `value`.
  virtual Value compute(ImplicitLocOpBuilder &b, Value value) = 0;

  /// Whether `op` only moves or chooses elements.
  static bool rearranges(Operation *op);
  /// Repeats the op of `value`, which `rearranges`, on the companions.
  Value rearrange(ImplicitLocOpBuilder &b, Value value);
  Value fill(ImplicitLocOpBuilder &b, Value like, int64_t number) const {
    return createInteger(b, getType(like), number);
  }
  Type getType(Value like) const {
    return withElement(like.getType(), element);
  }

  const Type element;
  DenseMap<Value, Value> companions;

private:
  void addArguments(Block *block);
  void addResults(Operation *op);
  void addOperands(Operation *op);
};

} // namespace graft::cpu

#endif // GRAFT_CPU_CHECK_COMPANIONS_H
