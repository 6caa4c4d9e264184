//===- PrintThreads.cpp - Which threads of a GPU make each access ---------===//
//
// Reads TTGIR, and prints one line of JSON for `_threads.py`: the kernel's
// steps in order, of which each is a loop's start or end, an access, or an op
// that may hold a barrier.
//
//===----------------------------------------------------------------------===//

#include "Check/CheckOps.h"
#include "Check/Companions.h"
#include "Prepare/Passes.h"

#include "graft/Analysis/IndexAnalysis.h"
#include "graft/Dialect/TTG/Ops.h"

namespace graft::cpu {

namespace json = llvm::json;

/// For each bit of a thread's number, the bit of the flat index of an element
/// that it sets, or 0 if threads that differ in it hold copies. The bits of the
/// lane come first. A scalar has no entries, and an unknown layout no answer.
static std::optional<SmallVector<int64_t>> getThreadBits(Value value) {
  SmallVector<int64_t> bits;
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (!type)
    return bits;
  std::optional<ttg::Distribution> spread = ttg::getDistribution(type);
  if (!spread)
    return std::nullopt;
  for (const auto *bases : {&spread->lane, &spread->warp}) {
    for (const auto &basis : *bases) {
      int64_t flat = 0;
      for (auto [step, extent] : llvm::zip(basis, type.getShape()))
        flat = flat * extent + step;
      if (flat & (flat - 1))
        return std::nullopt;
      bits.push_back(flat);
    }
  }
  return bits;
}

/// The bits of a thread's number in which threads differ whose copies of
/// `loaded` go into what the kernel writes.
static int64_t findUsedBits(Value loaded) {
  int64_t used = 0;
  auto addBitsOf = [&](Value value) {
    if (auto bits = getThreadBits(value))
      for (auto [i, bit] : llvm::enumerate(*bits))
        used |= int64_t{bit != 0} << i;
  };
  auto addWrites = [&](Operation *root) {
    root->walk([&](Operation *op) {
      if (isAccess(op) && !isa<tt::LoadOp>(op))
        addBitsOf(op->getOperand(0));
    });
  };
  SetVector<Value> values;
  values.insert(loaded);
  for (size_t next = 0; next < values.size(); ++next) {
    for (OpOperand &use : values[next].getUses()) {
      Operation *op = use.getOwner();
      if (auto passed = getDestinations(use); !passed.empty()) {
        values.insert_range(passed);
      } else if (op->hasTrait<OpTrait::IsTerminator>()) {
        addWrites(op->getParentOp());
      } else if (isa<tt::ReduceOp, tt::ScanOp, tt::DotOp>(op)) {
        addBitsOf(use.get());
      } else {
        addWrites(op);
        values.insert_range(op->getResults());
      }
    }
  }
  return used;
}

static void listSteps(Operation *op, json::Array &steps) {
  json::Object step{{"at", describeLocation(op->getLoc())}};
  if (isa<scf::ForOp, scf::WhileOp>(op)) {
    step["kind"] = "loop";
  } else if (isAccess(op)) {
    step["kind"] = isa<tt::LoadOp>(op)    ? "load"
                   : isa<tt::StoreOp>(op) ? "store"
                                          : "atomic";
    step["shape"] = json::Array(getShape(op->getOperand(0)));
    if (auto bits = getThreadBits(op->getOperand(0)))
      step["bits"] = json::Array(*bits);
    step["used"] = isa<tt::LoadOp>(op) ? findUsedBits(op->getResult(0)) : 0;
  } else if (!op->isRegistered() ||
             isa<tt::ReduceOp, tt::ScanOp, tt::DotOp, tt::GatherOp,
                 tt::HistogramOp, tt::BarrierOp, tt::CallOp,
                 tt::ElementwiseInlineAsmOp>(op) ||
             (!isMemoryEffectFree(op) && op->getNumRegions() == 0)) {
    step["kind"] = isa<tt::CallOp>(op) ? "call" : "exchange";
  }
  bool isLoop = step.getString("kind") == "loop";
  if (step.get("kind"))
    steps.push_back(std::move(step));
  for (Region &region : op->getRegions())
    for (Operation &inner : region.getOps())
      listSteps(&inner, steps);
  if (isLoop)
    steps.push_back(json::Object{{"kind", "end"}, {"at", json::Array()}});
}

#define GEN_PASS_DEF_PRINTTHREADS
#include "Passes.h.inc"

namespace {
struct PrintThreadsPass : impl::PrintThreadsBase<PrintThreadsPass> {
  void runOnOperation() override {
    json::Array steps;
    if (!getOperation().isPublic())
      return;
    listSteps(getOperation(), steps);
    llvm::outs() << json::Value(std::move(steps)) << "\n";
  }
};
} // namespace

} // namespace graft::cpu
