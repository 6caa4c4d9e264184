//===- PeelCost.cpp - Estimates whether peeling pays ----------------------===//
//
// Costs are for one element, in about the time of one simple instruction. They
// were fitted to the benchmarks on a Hopper GPU.
//
//===----------------------------------------------------------------------===//

#include "Peel.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace graft;
using namespace graft::align;

/// One access of a thread, however wide.
static constexpr double kLoad = 6;
static constexpr double kStore = 8;
/// A narrow load where each thread has several neighbours.
static constexpr double kScattered = 7;
static constexpr double kRealigned = 4;
/// Working out the two frames, once for each thread.
static constexpr double kFrames = 15;
/// The shuffles that reduce the ends.
static constexpr double kEndsReduction = 30;

static double getCost(Operation *op) {
  if (isa<tt::ExternElementwiseOp, arith::DivFOp, tt::PreciseDivFOp,
          tt::PreciseSqrtOp>(op) ||
      op->getName().getDialectNamespace() == "math")
    return 5;
  // Addresses and masks mostly fold into the accesses.
  if (isa<tt::AddPtrOp, arith::ConstantOp, tt::MakeRangeOp, tt::BitcastOp>(
          op) ||
      getViewSource(op->getResult(0)))
    return 0;
  return isa<FloatType>(getElementTypeOrSelf(op->getResult(0))) ? 1 : 0.5;
}

static double getCost(const LoadPlan &load) {
  if (load.kind == LoadPlan::Kind::Realigned)
    return kRealigned;
  if (load.kind == LoadPlan::Kind::Narrow)
    return kScattered;
  return kLoad / static_cast<double>(load.lanes);
}

bool align::pays(const Plan &plan, Planner &planner) {
  double gain = 0;
  double ends = 0;
  for (Operation *sink : plan.sinks) {
    std::optional<BlockAccess> store = BlockAccess::match(sink);
    if (!store) {
      ends += kEndsReduction;
      continue;
    }
    Widths &widths = planner.widths;
    Run run = *widths.getRun(*store, plan.axis);
    int64_t before = std::min(widths.getAlignedLanes(run, store->bytes),
                              widths.getMaskLanes(run, plan.axis, true));
    gain += kStore / static_cast<double>(before) -
            kStore / static_cast<double>(plan.lanes);
    ends += 3;
  }
  for (const LoadPlan &load : plan.loads) {
    // Triton gives such a load a layout of its own, and converts its result.
    if (!load.lanesBefore)
      return false;
    if (!plan.kept.contains(load.view.value.getDefiningOp()))
      gain += kLoad / static_cast<double>(load.lanesBefore);
    gain -= getCost(load);
    ends += 3;
  }
  for (Operation *op : plan.slice.ops) {
    if (isa<tt::LoadOp>(op))
      continue;
    ends += getCost(op);
    if (plan.kept.contains(op))
      gain -= getCost(op);
  }
  auto size = static_cast<double>(ShapedType::getNumElements(plan.getShape()));
  auto threads = static_cast<double>(planner.policy.threads);
  double rows = size / static_cast<double>(plan.getShape()[plan.axis]);
  double endLanes = rows * static_cast<double>(2 * (plan.lanes + plan.slack));
  return gain * size > (ends + kFrames) * std::max(threads, endLanes);
}
