//===- PendingDots.cpp - Finds uses of dots that may be unfinished --------===//
//
// Dots finish in order, and a wait leaves only the newest few unfinished. So it
// is enough to know of each result how many dots, at least, have followed it.
//
//===----------------------------------------------------------------------===//

#include "PendingDots.h"

#include "ForwardFlow.h"
#include "graft/Dialect/TTG/Ops.h"

using namespace mlir;

namespace graft::tlx {
namespace {

constexpr int64_t kCovered = kMaxPendingDots + 1;
constexpr unsigned kAccumulator = 2;

struct Pending {
  Operation *dot;
  /// The dots since, up to `kMaxPendingDots`, or `kCovered`.
  int64_t age;

  bool isWorseThan(const Pending &other) const { return age < other.age; }
};

class Analysis : public ForwardFlow<Pending> {
public:
  PendingDots found;

private:
  void endTrip(Block &body, State &state) final {
    for (auto [dot, age] : llvm::make_second_range(state))
      if (age != kCovered && body.getParentOp()->isAncestor(dot) &&
          isa<RankedTensorType>(dot->getOperand(0).getType())) {
        int64_t &most =
            found.overlappingTrips.insert({&body.back(), age}).first->second;
        most = std::min(most, age);
      }
  }

  State visit(Operation *op, State state) final {
    auto wgmma = dyn_cast<ttng::WarpGroupDotOp>(op);
    if (isa<DotOp>(op) || (wgmma && wgmma.isAsync()))
      return visitDot(op, std::move(state));
    if (auto wait = dyn_cast<DotWaitOp>(op))
      return visitWait(op, static_cast<int64_t>(wait.getPending()), state);
    if (auto wait = dyn_cast<ttng::WarpGroupDotWaitOp>(op))
      return visitWait(op, wait.getPending(), state);
    return ForwardFlow::visit(op, std::move(state));
  }

  State visitDot(Operation *dot, State state) {
    noteUses(dot->getOpOperands().take_front(kAccumulator), state);
    for (auto &[value, pending] : state)
      if (pending.age < kMaxPendingDots)
        ++pending.age;
    state[dot->getResult(0)] = {dot, 0};
    return state;
  }

  static State visitWait(Operation *wait, int64_t left, const State &before) {
    State state = passOn(before, wait->getOperands(), wait->getResults());
    for (auto &[value, pending] : state)
      if (pending.age >= left)
        pending.age = kCovered;
    for (Value result : wait->getResults())
      if (state.lookup(result).age == kCovered)
        state.erase(result);
    return state;
  }

  void noteUse(OpOperand &use, const Pending &pending) final {
    EarlyUse early = {pending.dot, pending.age == kCovered};
    if (!found.uses.insert({&use, early}).second && !early.isCovered)
      found.uses[&use] = early;
  }
};

} // namespace

PendingDots findPendingDots(Region &body) {
  Analysis analysis;
  analysis.visitRegion(body);
  return std::move(analysis.found);
}

} // namespace graft::tlx
