//===- WarpSpecializeUnproven.cpp - What Hopper's specialiser can split ---===//
//
// The pass gives the loads of dots to one group of warps, and runs the rest of
// the function in two more, each on half of every dot. It halves only what it
// reaches from a dot, and orders nothing between the groups.
//
//===----------------------------------------------------------------------===//

#include "Effects.h"

#include "graft/Analysis/ValueFlow.h"

namespace errata {

namespace {
class Specialised {
public:
  explicit Specialised(tt::FuncOp function) {
    function.walk([&](tt::DotOp dot) {
      splitsRows &= getShape(dot).size() == 2 && getShape(dot)[0] >= 128;
      fromDots.insert(dot);
    });
    function.walk(
        [&](tt::DescriptorLoadOp load) { read.push_back(load.getDesc()); });
    for (size_t next = 0; next < fromDots.size(); ++next)
      for (OpOperand &use : fromDots[next].getUses()) {
        fromDots.insert_range(graft::getOutgoing(use));
        if (use.getOwner()->getNumRegions() == 0 ||
            isa<tt::ReduceOp>(use.getOwner()))
          fromDots.insert_range(use.getOwner()->getResults());
      }
  }

  bool canSplit(Operation *op) {
    if (auto load = dyn_cast<tt::LoadOp>(op))
      return getShape(load).empty() && !load.getIsVolatile();
    if (auto load = dyn_cast<tt::DescriptorLoadOp>(op))
      return feedsOnlyDots(op) && areDistinct(load.getIndices());
    if (auto store = dyn_cast<tt::DescriptorStoreOp>(op);
        store && !areDistinct(store.getIndices()))
      return false;
    if (isa<tt::StoreOp, tt::DescriptorStoreOp>(op))
      return fromDots.contains(op->getOperand(1)) &&
             !getShape(op->getOperand(1)).empty() &&
             llvm::none_of(read, [&](Value descriptor) {
               return shareOrigin(descriptor, op->getOperand(0));
             });
    if (auto reduce = dyn_cast<tt::ReduceOp>(op))
      return splitsRows && reduce.getAxis() == 1;
    if (isa<scf::ForOp, scf::YieldOp, tt::FuncOp, tt::ReturnOp, tt::AssumeOp,
            tt::ReduceReturnOp, tt::DotOp, tt::TransOp, tt::SplatOp,
            tt::BroadcastOp, tt::ExpandDimsOp, tt::MakeRangeOp,
            arith::ConstantOp>(op))
      return true;
    return isPure(op) && op->getNumRegions() == 0 &&
           (op->hasTrait<OpTrait::Elementwise>() ||
            llvm::none_of(op->getOperandTypes(), llvm::IsaPred<ShapedType>));
  }

private:
  /// The second half's offset is added to every position that is the same
  /// value.
  static bool areDistinct(ValueRange positions) {
    return llvm::SmallDenseSet<Value>(llvm::from_range, positions).size() ==
           positions.size();
  }

  static bool feedsOnlyDots(Operation *op) {
    return llvm::all_of(op->getUses(), [](OpOperand &use) {
      Operation *user = use.getOwner();
      return isa<tt::DotOp>(user)
                 ? use.getOperandNumber() < 2
                 : isa<tt::TransOp>(user) && feedsOnlyDots(user);
    });
  }

  llvm::SetVector<Value> fromDots;
  SmallVector<Value> read;
  bool splitsRows = true;
};
} // namespace

static Detector
    specializeUnproven("warp-specialize-unproven", [](Search &search) {
      if (search.numWarps != 4)
        return;
      for (auto function : search.all<tt::FuncOp>()) {
        SmallVector<scf::ForOp> loops;
        function.walk([&](scf::ForOp loop) {
          if (loop->hasAttr("tt.warp_specialize"))
            loops.push_back(loop);
        });
        if (loops.empty())
          continue;
        Specialised specialised(function);
        Operation *doubtful = nullptr;
        function.walk([&](Operation *op) {
          if (!doubtful && !specialised.canSplit(op))
            doubtful = op;
        });
        if (doubtful && search.hit(doubtful))
          for (scf::ForOp loop : loops)
            loop->removeAttr("tt.warp_specialize");
      }
    });

} // namespace errata
