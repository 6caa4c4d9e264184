//===- ErrataPass.cpp - Runs detectors and publishes findings -------------===//

#include "Erratum.h"
#include "Passes.h"

#include "graft/Analysis/AxisFacts.h"
#include "graft/Analysis/ValueFlow.h"
#include "graft/Plugin.h"
#include "graft/Support/Report.h"
#include "graft/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

namespace errata {
#define GEN_PASS_DEF_ERRATA
#define GEN_PASS_DEF_ERRATAAXES
#define GEN_PASS_REGISTRATION
#include "Passes.h.inc"

static llvm::StringMap<void (*)(Search &)> &getDetectors() {
  static llvm::StringMap<void (*)(Search &)> detectors;
  return detectors;
}

Detector::Detector(StringRef id, void (*detect)(Search &)) {
  getDetectors()[id] = detect;
}

bool Search::hit(Operation *op) {
  findings.push_back(
      llvm::json::Object{{"where", graft::describeLocation(op->getLoc())}});
  return shouldCure;
}

void Search::refuse(Operation *op, StringRef reason) {
  hit(op);
  (*findings.back().getAsObject())["refusal"] = reason.str();
}

/// Whether `value` is made from an 8- or 16-bit result that may have wrapped.
static bool mayHaveWrapped(Value value, ModuleOp module) {
  std::optional<graft::RangeAnalysis> certain;
  llvm::SetVector<Value> sources;
  sources.insert(value);
  for (size_t next = 0; next < sources.size(); ++next) {
    Value each = sources[next];
    sources.insert_range(graft::getIncomingInFunction(each));
    Operation *op = each.getDefiningOp();
    if (!op || !isPure(op) || isa<arith::ExtUIOp>(op))
      continue;
    sources.insert_range(op->getOperands());
    if (!isa<arith::TruncIOp, arith::AddIOp, arith::MulIOp, arith::ShLIOp>(
            op) ||
        !(elementOf(each).isInteger(8) || elementOf(each).isInteger(16)))
      continue;
    if (!certain)
      certain.emplace(module);
    if (!certain->isNonNegative(each))
      return true;
  }
  return false;
}

bool Search::isNonNegative(Value value) {
  if (!ranges)
    ranges = std::make_unique<graft::RangeAnalysis>(
        module, graft::RangeAssumptions{/*noOverflow=*/true,
                                        /*positiveDivisors=*/true});
  return ranges->isNonNegative(value) && !mayHaveWrapped(value, module);
}

OwningOpRef<ModuleOp> Search::inlinedCopy() {
  OwningOpRef<ModuleOp> copy = module.clone();
  PassManager passes(module.getContext());
  passes.addPass(graft::createInlinePass());
  passes.addPass(createCanonicalizerPass());
  if (failed(passes.run(*copy)))
    module.emitWarning("could not inline the kernel; a fault may be missed");
  return copy;
}

namespace {
struct ErrataPass : impl::ErrataBase<ErrataPass> {
  using ErrataBase::ErrataBase;

  void runOnOperation() override {
    llvm::json::Object found;
    for (const std::string &id : ids) {
      auto detect = getDetectors().lookup(id);
      if (!detect) {
        getOperation().emitError("there is no detector for ") << id;
        return signalPassFailure();
      }
      Search search{
          getOperation(), numWarps, std::max<int>(numWarps, mostWarps),
          numStages,      warpSize, cure,
          overlap,        {},       {}};
      search.release = release;
      detect(search);
      if (!search.pairs.empty())
        graft::publish("pairs", std::move(search.pairs));
      if (!search.findings.empty())
        found[id] = std::move(search.findings);
    }
    if (!found.empty())
      graft::publish("found", std::move(found));
  }
};

struct ErrataAxesPass : impl::ErrataAxesBase<ErrataAxesPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    graft::RangeAnalysis ranges(module);
    auto truth = graft::AxisAnalysis::prove(
        module, graft::AxisAnalysis::predict(module, {}),
        [&](Value value) { return ranges.isNonNegative(value); });
    llvm::json::Array stores;
    module.walk([&](tt::StoreOp store) {
      llvm::json::Array dims;
      for (graft::AxisFact fact : truth.get(store.getValue()))
        dims.push_back(llvm::json::Array{fact.contiguity, fact.divisibility,
                                         fact.constancy});
      stores.push_back(std::move(dims));
    });
    graft::publish("axes", std::move(stores));
  }
};
} // namespace
} // namespace errata

GRAFT_PASS_PLUGIN(errata) { errata::registerPasses(); }
