//===- PeelPlan.cpp - Decides whether a group can be peeled, and how ------===//

#include "Peel.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace graft;
using namespace graft::align;

using Kind = LoadPlan::Kind;

namespace {
/// A contiguous access of the group.
struct Member {
  BlockAccess access;
  View pointer;
  Run run;
  /// Null for a store.
  LoadPlan *load;
};

class PlanBuilder {
public:
  PlanBuilder(Planner &planner, const Group &group)
      : plan{group, Slice(group.getShape().size(), group.axis)},
        planner(planner), widths(planner.widths), axis(group.axis),
        shape(group.getShape()) {}

  bool build() {
    return findSlice() && findMembers() && chooseVector() && findBounds() &&
           chooseWidths() && placeLoads();
  }

  Plan plan;

private:
  bool refuse(StringRef reason) {
    planner.refusal = reason.str();
    return false;
  }

  bool findSlice();
  bool findMembers();
  bool chooseVector();
  bool findBounds();
  bool chooseWidths();
  bool placeLoads();
  void deferCachedLoads();

  bool hasOnlyBounds(const Mask &mask) const;
  Conditions getUnproved(const Conditions &conditions);
  void requireWholeVectors(const Member &member, int64_t lanes);
  bool addDifferences(const IndexExpr &difference, int64_t unit);
  bool hoistBefore(Value value, Operation *point, DominanceInfo &dominance);

  Planner &planner;
  Widths &widths;
  unsigned axis;
  ArrayRef<int64_t> shape;
  /// The leader comes first.
  SmallVector<Member, 0> members;
};
} // namespace

bool PlanBuilder::findSlice() {
  Slice &slice = plan.slice;
  for (Operation *sink : plan.sinks)
    for (Value operand : sink->getOperands())
      if (!slice.add(View::of(operand)))
        return refuse("it needs a block that is not computed lane by lane, "
                      "such as a dot's result or one that a loop carries");
  if (planner.policy.fuses && !settleFusions(slice) && !planner.policy.reorder)
    return refuse("the rounding of a sum of products would depend on the "
                  "row's address, which `reorder` allows");
  for (const View &load : slice.loads) {
    if (load.value.getDefiningOp()->getBlock() !=
        plan.sinks.front()->getBlock())
      return refuse("it needs a block that is loaded outside its loop or "
                    "branch");
    plan.loads.push_back({load});
  }
  for (Operation *op : llvm::reverse(slice.ops))
    if (llvm::any_of(op->getUsers(), [&](Operation *user) {
          return plan.kept.contains(user) ||
                 (!slice.ops.contains(user) && !isOpTriviallyDead(user) &&
                  !llvm::is_contained(plan.sinks, user));
        }))
      plan.kept.insert(op);
  return true;
}

bool PlanBuilder::findMembers() {
  for (Operation *sink : plan.sinks)
    if (std::optional<BlockAccess> store = BlockAccess::match(sink))
      members.push_back({*store, View::of(store->pointer),
                         *widths.getRun(*store, axis), nullptr});
  for (LoadPlan &each : plan.loads) {
    auto load = each.view.value.getDefiningOp<tt::LoadOp>();
    BlockAccess access = *BlockAccess::match(load);
    // Some releases repeat `other` where the address and the mask repeat.
    if (load.getOther() && !getScalar(load.getOther()) &&
        !getUniformConstant(load.getOther()))
      return refuse("a load's `other` differs between lanes");
    if (std::optional<Run> run = widths.getRun(access, axis, each.view.dims)) {
      each.lanesBefore = widths.getLanes(*run, axis, access.bytes);
      each.isCached = plan.kept.contains(load) || run->start.getAtom();
      members.push_back(
          {access, {access.pointer, each.view.dims}, *run, &each});
    }
  }
  for (const Member &store : members) {
    if (store.load)
      break;
    for (const Member &other : members)
      plan.isShifted |= !(other.run.start == store.run.start) &&
                        shareOrigin(other.access.op, store.access.op);
    for (const LoadPlan &load : plan.loads)
      plan.isShifted |=
          !load.lanesBefore &&
          shareOrigin(load.view.value.getDefiningOp(), store.access.op);
  }
  // Without a store, a load leads that differs from row to row.
  if (!members.empty() && members.front().load)
    std::stable_partition(members.begin(), members.end(), [](const Member &it) {
      return it.run.start.getTerms().size() > 1;
    });
  return !members.empty();
}

bool PlanBuilder::chooseVector() {
  auto [least, most] = std::minmax_element(
      members.begin(), members.end(), [](const Member &a, const Member &b) {
        return a.access.bytes < b.access.bytes;
      });
  // With more lanes than the largest element allows, layouts would differ.
  plan.lanes = std::max(most->access.getFullWidth(),
                        std::min<int64_t>(4, least->access.getFullWidth()));
  for (const Member &each : members)
    if (!each.load)
      plan.lanes = std::min(plan.lanes, each.access.getFullWidth());
  const Policy &policy = planner.policy;
  int64_t perThread = ShapedType::getNumElements(shape) / policy.threads;
  if (!policy.always || perThread > 1)
    plan.lanes = std::min(plan.lanes, perThread);
  if (plan.lanes < 2 || shape[axis] < 4 * plan.lanes)
    return false;

  const Member &leader = members.front();
  // Lanes past a constant limit cost nothing if they fill whole vectors of all
  // the threads. Shorter vectors leave fewer to be computed in vain.
  for (const Bound &bound : leader.run.mask.bounds) {
    std::optional<int64_t> last =
        bound.expr.substitute(Atom::lane(axis), 0).getConstant();
    auto countComputed = [&](int64_t lanes) {
      return llvm::alignTo(*last + 1, lanes * policy.threads);
    };
    if (last > 0 && shape[axis] == perThread * policy.threads &&
        plan.lanes * leader.access.bytes == kVectorBytes && plan.lanes > 2 &&
        5 * countComputed(plan.lanes / 2) <= 4 * countComputed(plan.lanes))
      plan.lanes /= 2;
  }
  plan.leader = leader.pointer;
  plan.leaderBytes = leader.access.bytes;
  plan.isAligned =
      widths.axes.getDivisor(leader.run.start) >= plan.lanes * plan.leaderBytes;
  bool ignoreBase = policy.isSummed(plan.sinks.front()->getOperand(0));
  return llvm::any_of(members, [&](const Member &each) {
    if (each.load && !plan.hasReductions())
      return false;
    int64_t lanes = std::min(
        widths.getAlignedLanes(each.run, each.access.bytes, ignoreBase),
        widths.getMaskLanes(each.run, axis, /*afterSplit=*/true));
    return lanes < std::min(plan.lanes, each.access.getFullWidth());
  });
}

/// The conditions by which a value might wrap between two lanes of a row. One
/// that wraps in all of them alike does no harm, since frames compute it anew.
Conditions PlanBuilder::getUnproved(const Conditions &conditions) {
  Conditions unproved;
  for (const NoWrap &each : conditions) {
    if (!each.expr.variesAlong(axis) || each.width >= 64)
      continue;
    IndexExpr first = each.expr.substitute(Atom::lane(axis), 0);
    if (each.expr.getStride(axis) == IndexExpr(1) &&
        widths.axes.getDivisor(first) >= shape[axis] &&
        llvm::isIntN(each.width, shape[axis] - 1))
      continue;
    if (!planner.ranges)
      planner.ranges.emplace(planner.function);
    if (!planner.ranges->proves(each, shape))
      unproved.push_back(each);
  }
  return unproved;
}

bool PlanBuilder::hasOnlyBounds(const Mask &mask) const {
  return mask.opaque.empty() &&
         llvm::all_of(mask.bounds, [&](const Bound &bound) {
           return llvm::is_contained(plan.bounds, bound.comparison);
         });
}

bool PlanBuilder::findBounds() {
  const Mask &own = members.front().run.mask;
  for (const Bound &bound : own.bounds) {
    Value operand = bound.comparison.value.getDefiningOp()->getOperand(0);
    if (!(bound.expr.getStride(axis) == IndexExpr(-1)) ||
        getElementTypeOrSelf(operand).getIntOrFloatBitWidth() < 32)
      return refuse("its mask is not of the form `lane < n`");
    if (!llvm::is_contained(plan.bounds, bound.comparison))
      plan.bounds.push_back(bound.comparison);
    llvm::append_range(plan.unproved, getUnproved(bound.conditions));
  }
  auto isLeaders = [&](const Mask &mask) {
    return hasOnlyBounds(mask) &&
           llvm::all_of(plan.bounds, [&](const View &it) {
             return llvm::any_of(mask.bounds, [&](const Bound &bound) {
               return bound.comparison == it;
             });
           });
  };
  for (const Member &each : members)
    if (!each.load && !isLeaders(each.run.mask))
      return refuse("its mask is not of the form `lane < n`");
  if (!plan.hasReductions() || plan.bounds.empty())
    return true;
  // A reduction also counts the lanes past the limit, where nothing may load.
  bool isOneMask =
      plan.bounds.size() == 1 && llvm::all_of(plan.loads, [&](const auto &it) {
        Value mask = BlockAccess::match(it.view.value.getDefiningOp())->mask;
        return isLeaders(widths.getVaryingMask(mask, axis, it.view.dims));
      });
  return isOneMask || refuse("its loads have different masks");
}

/// An offset must not wrap inside a vector. It cannot if it is aligned wherever
/// the address is.
void PlanBuilder::requireWholeVectors(const Member &member, int64_t lanes) {
  int64_t bytes = member.access.bytes;
  Conditions open;
  for (const NoWrap &each : member.run.address.conditions) {
    IndexExpr rest = member.run.address.expr - each.expr * bytes;
    if (rest.variesAlong(axis) || widths.axes.getDivisor(rest) < lanes * bytes)
      open.push_back(each);
  }
  llvm::append_range(plan.unproved, getUnproved(open));
}

/// Has the launch's arguments tested for whether `difference` is a multiple of
/// `unit` in every row. False if that is unlikely. It is likely where the rows
/// of two arrays have a stride each, since those are often equal.
bool PlanBuilder::addDifferences(const IndexExpr &difference, int64_t unit) {
  using Factors = SmallVector<Atom, 1>;
  SmallVector<std::pair<Factors, IndexExpr>, 0> parts;
  for (const IndexExpr::Term &term : difference.getTerms()) {
    Factors others;
    IndexExpr coefficient = term.coefficient;
    IndexExpr whole = term.coefficient;
    for (const Atom &factor : term.factors) {
      whole = whole * factor;
      if (isKernelArgument(factor))
        coefficient = coefficient * factor;
      else
        others.push_back(factor);
    }
    if (widths.axes.getDivisor(whole) >= unit)
      continue;
    auto *part = llvm::find_if(
        parts, [&](const auto &each) { return each.first == others; });
    if (part == parts.end())
      parts.emplace_back(others, coefficient);
    else
      part->second = part->second + coefficient;
  }
  if (llvm::any_of(parts, [](const auto &part) {
        return part.second.getTerms().size() < 2;
      }))
    return false;
  for (auto &[factors, coefficient] : parts)
    plan.differences.push_back({coefficient, unit});
  return true;
}

bool PlanBuilder::chooseWidths() {
  const Member &leader = members.front();
  int64_t rows = ShapedType::getNumElements(shape) / shape[axis];
  for (const Member &each : members) {
    int64_t bytes = each.access.bytes;
    int64_t full = std::min(plan.lanes, each.access.getFullWidth());
    // By how many lanes the two are apart, times both sizes.
    IndexExpr apart =
        each.run.start * plan.leaderBytes - leader.run.start * bytes;
    int64_t unit = bytes * plan.leaderBytes;
    int64_t lanes = std::min(widths.axes.getDivisor(apart) / unit, full);
    if (each.run.address.conditions.end() !=
        llvm::find_if(each.run.address.conditions,
                      [](const NoWrap &it) { return it.width < 8; }))
      return refuse("an offset is made from a flag");
    if (!each.load) {
      if (lanes < full)
        return refuse("its stores are misaligned differently");
      requireWholeVectors(each, full);
      continue;
    }
    LoadPlan &load = *each.load;
    if (!hasOnlyBounds(each.run.mask))
      continue;
    if (lanes < full && addDifferences(apart, unit * full)) {
      load.kind = Kind::WideIfAlike;
      load.lanes = full;
    } else if (lanes >= 2) {
      load.kind = Kind::Wide;
      load.lanes = lanes;
    } else if (bytes == 2 && plan.lanes == 8 && rows == 1 &&
               shape[axis] >= 8 * plan.lanes &&
               getUnproved(each.run.address.conditions).empty()) {
      load.kind = Kind::Realigned;
      plan.slack = plan.lanes;
    }
    if (load.lanes > 1)
      requireWholeVectors(each, load.lanes);
  }
  return true;
}

bool PlanBuilder::hoistBefore(Value value, Operation *point,
                              DominanceInfo &dominance) {
  Operation *op = value.getDefiningOp();
  if (dominance.properlyDominates(value, point) || plan.hoisted.contains(op))
    return true;
  if (!op || op->getBlock() != point->getBlock() || !isPure(op) ||
      op->getNumRegions() ||
      !llvm::all_of(op->getOperands(), [&](Value operand) {
        return hoistBefore(operand, point, dominance);
      }))
    return false;
  plan.hoisted.insert(op);
  return true;
}

void PlanBuilder::deferCachedLoads() {
  Slice needed(shape.size(), axis);
  bool passesReduction = false;
  Operation *late = plan.loadPoint;
  for (; !mayWrite(late) && late != plan.sinks.back();
       late = late->getNextNode()) {
    passesReduction |= isa<tt::ReduceOp>(late);
    if (llvm::is_contained(plan.sinks, late))
      needed.add(View::of(late->getOperand(0)));
  }
  for (const LoadPlan &load : plan.loads)
    if (!load.isCached)
      needed.add(load.view);
  for (LoadPlan &load : plan.loads) {
    bool waits =
        passesReduction && !llvm::is_contained(needed.loads, load.view);
    load.point = waits ? late : plan.loadPoint;
    if (waits)
      plan.latePoint = late;
  }
}

bool PlanBuilder::placeLoads() {
  Slice early(shape.size(), axis);
  early.add(plan.leader);
  for (const View &each : plan.bounds)
    early.add(each);
  if (!early.loads.empty())
    return refuse("its address or its mask is loaded");
  for (const View &step : plan.slice.steps)
    early.add(step);
  SmallVector<Operation *> points;
  for (const LoadPlan &load : plan.loads) {
    early.add(load.view);
    points.push_back(load.view.value.getDefiningOp());
  }
  auto comesFirst = [](Operation *a, Operation *b) {
    return a->isBeforeInBlock(b);
  };
  llvm::sort(points, comesFirst);
  Operation *firstSink = plan.sinks.front();
  Operation *first = points.empty() ? firstSink : points.front();
  Operation *last = points.empty() ? firstSink : points.back();
  points.insert(llvm::lower_bound(points, firstSink, comesFirst), firstSink);

  auto isBetween = [](Operation *from, Operation *to, OpTest test) {
    for (; from->isBeforeInBlock(to); from = from->getNextNode())
      if (test(from))
        return true;
    return false;
  };
  DominanceInfo dominance;
  for (Operation *point : points) {
    if (firstSink->isBeforeInBlock(point))
      break;
    if (isBetween(std::min(first, point, comesFirst),
                  std::max(last, point, comesFirst), mayWrite))
      return refuse("memory is written between its loads");
    plan.hoisted.clear();
    if (!isBetween(point, last, llvm::IsaPred<tt::AssertOp>) &&
        llvm::all_of(early.leaves, [&](Value leaf) {
          return hoistBefore(leaf, point, dominance);
        })) {
      plan.loadPoint = point;
      deferCachedLoads();
      return true;
    }
  }
  return refuse("its address is not known when it loads");
}

std::optional<Plan> Planner::plan(const Group &group) {
  refusal.clear();
  PlanBuilder builder(*this, group);
  if (!builder.build())
    return std::nullopt;
  if (!policy.always && !pays(builder.plan, *this)) {
    refusal = "no gain is expected";
    return std::nullopt;
  }
  return std::move(builder.plan);
}
