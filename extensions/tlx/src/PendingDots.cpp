//===- PendingDots.cpp - Finds uses of dots that may be unfinished --------===//
//
// Dots finish in order, and a wait leaves only the newest few unfinished. So it
// is enough to know of each result how many dots, at least, have followed it.
//
//===----------------------------------------------------------------------===//

#include "PendingDots.h"

#include "graft/Dialect/TTG/Ops.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace graft::tlx {
namespace {

constexpr int64_t kCovered = kMaxPendingDots + 1;
constexpr unsigned kAccumulator = 2;

struct Pending {
  Operation *dot;
  /// The dots since, up to `kMaxPendingDots`, or `kCovered`.
  int64_t age;
};

using State = llvm::SmallDenseMap<Value, Pending, 4>;

/// Returns whether `into` has changed.
bool join(State &into, const State &other) {
  bool hasChanged = false;
  for (auto [value, pending] : other) {
    auto [known, isNew] = into.try_emplace(value, pending);
    if (isNew || pending.age < known->second.age) {
      known->second = pending;
      hasChanged = true;
    }
  }
  return hasChanged;
}

State passOn(const State &before, ValueRange from, ValueRange to) {
  State after = before;
  for (auto [source, target] : llvm::zip_equal(from, to)) {
    if (auto known = before.find(source); known != before.end())
      after[target] = known->second;
    else
      after.erase(target);
  }
  return after;
}

class Analysis {
public:
  PendingDots found;

  void visit(Region &region, const State &start) {
    if (region.empty())
      return;
    DenseMap<Block *, State> states = {{&region.front(), start}};
    SmallVector<Block *> pending = {&region.front()};
    while (!pending.empty()) {
      Block *block = pending.pop_back_val();
      State end = visit(*block, states[block]);
      auto branch = dyn_cast<BranchOpInterface>(block->back());
      if (!branch) {
        noteUses(block->back().getOpOperands(), end);
        continue;
      }
      for (auto [index, next] : llvm::enumerate(branch->getSuccessors())) {
        bool isNew = !states.contains(next);
        ValueRange passed =
            branch.getSuccessorOperands(index).getForwardedOperands();
        if (join(states[next], passOn(end, passed, next->getArguments())) ||
            isNew)
          pending.push_back(next);
      }
    }
  }

private:
  /// Leaves the terminator to the caller.
  State visit(Block &block, State state) {
    for (Operation &op : llvm::drop_end(block))
      state = visit(&op, std::move(state));
    return state;
  }

  State visitAndYield(Block &block, const State &state, ValueRange to) {
    return passOn(visit(block, state), block.back().getOperands(), to);
  }

  State visitTrip(Block &body, const State &start, ValueRange carried) {
    State end = visitAndYield(body, start, carried);
    for (auto [dot, age] : llvm::make_second_range(end))
      if (age != kCovered && body.getParentOp()->isAncestor(dot) &&
          isa<RankedTensorType>(dot->getOperand(0).getType())) {
        int64_t &most =
            found.overlappingTrips.insert({&body.back(), age}).first->second;
        most = std::min(most, age);
      }
    return end;
  }

  State visit(Operation *op, State state) {
    auto wgmma = dyn_cast<ttng::WarpGroupDotOp>(op);
    if (isa<DotOp>(op) || (wgmma && wgmma.isAsync()))
      return visitDot(op, std::move(state));
    if (auto wait = dyn_cast<DotWaitOp>(op))
      return visitWait(op, static_cast<int64_t>(wait.getPending()), state);
    if (auto wait = dyn_cast<ttng::WarpGroupDotWaitOp>(op))
      return visitWait(op, wait.getPending(), state);
    if (auto branch = dyn_cast<scf::IfOp>(op))
      return visitIf(branch, state);
    if (auto loop = dyn_cast<scf::ForOp>(op))
      return visitFor(loop, state);
    if (auto loop = dyn_cast<scf::WhileOp>(op))
      return visitWhile(loop, state);
    noteUses(op->getOpOperands(), state);
    for (Region &region : op->getRegions())
      visit(region, state);
    return state;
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

  State visitIf(scf::IfOp branch, const State &state) {
    ValueRange results = branch.getResults();
    State after = visitAndYield(*branch.thenBlock(), state, results);
    Block *other = branch.elseBlock();
    join(after, other ? visitAndYield(*other, state, results) : state);
    return after;
  }

  State visitFor(scf::ForOp loop, const State &state) {
    ValueRange carried = loop.getRegionIterArgs();
    State top = passOn(state, loop.getInitArgs(), carried), bottom;
    do
      bottom = visitTrip(*loop.getBody(), top, carried);
    while (join(top, bottom));
    std::optional<int64_t> from = getConstantIntValue(loop.getLowerBound());
    std::optional<int64_t> to = getConstantIntValue(loop.getUpperBound());
    bool isEntered = from && to && *from < *to;
    return passOn(isEntered ? bottom : top, carried, loop.getResults());
  }

  State visitWhile(scf::WhileOp loop, const State &state) {
    ValueRange carried = loop.getBeforeArguments();
    ValueRange tested = loop.getConditionOp().getArgs();
    State top = passOn(state, loop.getInits(), carried), middle;
    do
      middle = visit(*loop.getBeforeBody(), top);
    while (join(top, visitTrip(*loop.getAfterBody(),
                               passOn(middle, tested, loop.getAfterArguments()),
                               carried)));
    return passOn(middle, tested, loop.getResults());
  }

  void noteUses(MutableArrayRef<OpOperand> operands, const State &state) {
    for (OpOperand &use : operands)
      if (auto known = state.find(use.get()); known != state.end()) {
        EarlyUse early = {known->second.dot, known->second.age == kCovered};
        if (!found.uses.insert({&use, early}).second && !early.isCovered)
          found.uses[&use] = early;
      }
  }
};

} // namespace

PendingDots findPendingDots(Region &body) {
  Analysis analysis;
  analysis.visit(body, State());
  return std::move(analysis.found);
}

} // namespace graft::tlx
