//===- ErrataPass.cpp - Runs detectors and publishes findings -------------===//

#include "Erratum.h"
#include "Passes.h"

#include "graft/Analysis/AxisFacts.h"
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
  // Triton drops the location of an op that it hoists, so a user stands for it.
  while (isa<UnknownLoc>(op->getLoc()) && !op->use_empty())
    op = *op->user_begin();
  findings.push_back(
      llvm::json::Object{{"where", graft::describeLocation(op->getLoc())}});
  return shouldCure;
}

void Search::refuse(Operation *op, StringRef reason) {
  hit(op);
  (*findings.back().getAsObject())["refusal"] = reason.str();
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
      search.isOnTTGIR = ttgir;
      search.copiesLastTrips = lastTrips;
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
