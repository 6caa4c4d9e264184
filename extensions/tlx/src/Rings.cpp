//===- Rings.cpp - Gives the descriptors that loops make enough places ----===//
//
// A descriptor's age is the number of descriptors that its op has made since.
// In a ring of n places, it is overwritten at the age of n.
//
//===----------------------------------------------------------------------===//

#include "Rings.h"

#include "ForwardFlow.h"
#include "Origins.h"

using namespace mlir;

namespace graft::tlx {
namespace {

/// Stands for any greater age too. Each place takes global memory in every
/// program of the grid.
constexpr int64_t kTooOld = 128;
/// Leaves room for trips that start no copy.
constexpr int64_t kLeastPlaces = 8;

struct Age {
  int64_t newer;

  bool isWorseThan(Age other) const { return newer > other.newer; }
};

/// Finds how the descriptors of one op are used.
class Uses : public ForwardFlow<Age> {
public:
  explicit Uses(tt::MakeTensorDescOp make) : make(make) {}

  int64_t greatestAge = 0;
  Operation *latest = nullptr;
  bool hasCopies = false;

private:
  void noteUse(OpOperand &use, const Age &age) final {
    hasCopies |= isa<DescriptorLoadOp, DescriptorStoreOp>(use.getOwner());
    if (age.newer > greatestAge) {
      greatestAge = age.newer;
      latest = use.getOwner();
    }
  }

  /// What a trip leaves behind would only grow older, and delay the end.
  void endTrip(Block &body, State &state) final {
    Operation *loop = body.getParentOp();
    for (Value value : llvm::to_vector(llvm::make_first_range(state)))
      if (Operation *holder = value.getParentBlock()->getParentOp();
          holder == loop ? isa<OpResult>(value) : loop->isAncestor(holder))
        state.erase(value);
  }

  uint64_t getMostTrips(scf::ForOp loop) final {
    std::optional<APInt> trips = loop.getStaticTripCount();
    return trips ? trips->getLimitedValue() : UINT64_MAX;
  }

  State visit(Operation *op, State state) final {
    if (op == make) {
      for (auto &[value, age] : state)
        age.newer = std::min(age.newer + 1, kTooOld);
      state[make] = {0};
      return state;
    }
    if (auto select = dyn_cast<arith::SelectOp>(op)) {
      State either = passOn(state, select.getTrueValue(), op->getResults());
      join(either, passOn(state, select.getFalseValue(), op->getResults()));
      return either;
    }
    return ForwardFlow::visit(op, std::move(state));
  }

  tt::MakeTensorDescOp make;
};

} // namespace

bool isVarying(tt::MakeTensorDescOp make) {
  Operation *outermost = nullptr;
  for (Operation *op = make; op; op = op->getParentOp())
    if (isa<LoopLikeOpInterface>(op))
      outermost = op;
  SetVector<Value> sources;
  sources.insert_range(make->getOperands());
  for (size_t index = 0; outermost && index < sources.size(); ++index) {
    Value source = sources[index];
    if (!outermost->isAncestor(source.getParentBlock()->getParentOp()))
      continue;
    Operation *op = source.getDefiningOp();
    if (!op || op->getNumRegions() || !isMemoryEffectFree(op))
      return true;
    sources.insert_range(op->getOperands());
  }
  return false;
}

/// A pipeline has at most one unfinished copy for each of these.
static int64_t countCopiedBuffers(tt::FuncOp kernel) {
  int64_t count = 0;
  for (const auto &[alloc, usage] : getUsages(kernel, /*isInCluster=*/false)) {
    int64_t most = 0;
    for (const Access &access : usage.accesses)
      if (isa<DescriptorLoadOp, DescriptorStoreOp>(access.buffer->getOwner()))
        most = std::max(most, usage.bytes / access.view.getBytes());
    count += most;
  }
  return count;
}

static LogicalResult assignRing(tt::FuncOp kernel, tt::MakeTensorDescOp make) {
  Uses uses(make);
  uses.visitRegion(kernel.getBody());
  int64_t age = isVarying(make) ? uses.greatestAge : 0;
  if (age == kTooOld) {
    InFlightDiagnostic error = emitError(make.getLoc());
    error << "this descriptor may be used";
    if (auto use = uses.latest->getLoc()->findInstanceOf<FileLineColLoc>())
      error << " at " << use.getFilename().strref() << ":" << use.getLine();
    error << " after its loop has made " << kTooOld
          << " or more newer ones, which would overwrite it; make it only on "
             "the trips that keep it, or name its place with "
             "allocate_tensor_descriptor";
    return failure();
  }
  if (age || uses.hasCopies) {
    int64_t places =
        std::max(age + 1, kLeastPlaces) + countCopiedBuffers(kernel);
    // A power of two divides the range of a counter that wraps.
    ImplicitLocOpBuilder b(make.getLoc(), make->getNextNode());
    DescriptorSlotOp::create(b, make, Value(), llvm::PowerOf2Ceil(places));
  }
  return success();
}

LogicalResult assignRings(tt::FuncOp kernel) {
  WalkResult walk = kernel.walk([&](tt::MakeTensorDescOp make) -> WalkResult {
    if (!make->getParentOfType<LoopLikeOpInterface>() ||
        llvm::any_of(make->getUsers(), llvm::IsaPred<DescriptorSlotOp>))
      return success();
    return assignRing(kernel, make);
  });
  return failure(walk.wasInterrupted());
}

} // namespace graft::tlx
