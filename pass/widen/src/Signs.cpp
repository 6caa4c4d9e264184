//===- Signs.cpp - Which values were unsigned -----------------------------===//
//
// The IR's integers have no sign. But the front end gives the operands and the
// result of an op one type, and changes the sign only by a bitcast. So an op
// that has a signed and an unsigned form tells the type of all around it.
//
//===----------------------------------------------------------------------===//

#include "Widen.h"

using namespace mlir;
using namespace mlir::arith;

namespace graft::widen {

static std::optional<bool> readsAsUnsigned(Operation *op) {
  if (isUnsignedOp(op))
    return true;
  auto compare = dyn_cast<CmpIOp>(op);
  if (readsHighBits(op) || isa<ExtSIOp, SIToFPOp, triton::AddPtrOp>(op) ||
      (compare && compare.getPredicate() >= CmpIPredicate::slt))
    return false;
  return std::nullopt;
}

static std::optional<bool> getEvidence(Value value) {
  if (Operation *op = value.getDefiningOp()) {
    if (isa<triton::GetProgramIdOp, triton::GetNumProgramsOp,
            triton::MakeRangeOp>(op))
      return false;
    if (readsHighBits(op))
      return isUnsignedOp(op);
  }
  for (Operation *user : value.getUsers())
    if (std::optional<bool> answer = readsAsUnsigned(user))
      return answer;
  return std::nullopt;
}

DenseSet<Value> findUnsigned(const Flow &flow) {
  DenseMap<Value, bool> known;
  SmallVector<Value> near, beyondCasts;
  auto learn = [&](Value value, bool isUnsigned) {
    // Equal constants of both types have become one.
    if (hasWidth(value, 32) && !getUniformConstant(value) &&
        known.try_emplace(value, isUnsigned).second)
      near.push_back(value);
  };
  auto spread = [&](Value value, bool acrossCasts) {
    bool isUnsigned = known[value];
    auto cross = [&](Operation *op, Value other) {
      if (isa<BitcastOp, triton::BitcastOp>(op) == acrossCasts)
        learn(other, isUnsigned != acrossCasts);
    };
    for (OpOperand *source : flow.getSources(value))
      cross(source->getOwner(), source->get());
    for (OpOperand &use : value.getUses()) {
      for (Value target : flow.getTargets(use))
        cross(use.getOwner(), target);
      if (isa<CmpIOp>(use.getOwner()))
        cross(use.getOwner(),
              use.getOwner()->getOperand(1 - use.getOperandNumber()));
    }
  };

  for (Value value : flow.getValues())
    if (std::optional<bool> evidence = getEvidence(value))
      learn(value, *evidence);
  // A cast speaks only for values of which nothing nearer does.
  while (!near.empty() || !beyondCasts.empty()) {
    if (near.empty()) {
      spread(beyondCasts.pop_back_val(), true);
    } else {
      beyondCasts.push_back(near.pop_back_val());
      spread(beyondCasts.back(), false);
    }
  }

  DenseSet<Value> found;
  for (auto [value, isUnsigned] : known)
    if (isUnsigned)
      found.insert(value);
  return found;
}

} // namespace graft::widen
