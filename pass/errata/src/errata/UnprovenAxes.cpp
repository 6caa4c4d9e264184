//===- UnprovenAxes.cpp - Holds AxisInfo's claims against the truth -------===//

#include "Axes.h"
#include "Foresight.h"

#include "graft/Analysis/ValueFlow.h"

namespace errata {

using graft::AxisAnalysis;
using graft::AxisFact;
using graft::AxisFacts;

graft::AxisFlaws getAxisFlaws(int release, bool stopsAtReshape) {
  graft::AxisFlaws flaws;
  flaws.inMeets = release <= 305;
  flaws.inSums = flaws.inSelects = release <= 307;
  flaws.stopsAtReshape = stopsAtReshape;
  return flaws;
}

/// The elements that one instruction moves.
static int64_t getAccessWidth(const AxisFact &fact, int64_t unit) {
  return std::min({fact.contiguity,
                   std::max<int64_t>(1, fact.divisibility / unit),
                   std::max<int64_t>(1, 16 / unit)});
}

namespace {
struct AxisAudit {
  AxisAnalysis claims, truth;

  // `signed-division` has dealt with negative dividends, or was switched off.
  AxisAudit(ModuleOp module, const graft::AxisFlaws &flaws)
      : claims(AxisAnalysis::predict(module, flaws)),
        truth(AxisAnalysis::prove(module, claims, [](Value) { return true; })) {
  }

  /// Whether Triton would act on a claim about `op` that is not proven: by
  /// computing one element for several, or by moving several at once.
  bool isMisled(Operation *op) const {
    auto exceeds = [&](Value value, auto measure) {
      return llvm::any_of(
          llvm::zip(claims.get(value), truth.get(value)), [&](auto pair) {
            return measure(std::get<0>(pair)) > measure(std::get<1>(pair));
          });
    };
    for (Value value : op->getResults())
      if (exceeds(value, [](AxisFact fact) { return fact.constancy; }))
        return true;
    if (op->getNumRegions() > 0 || isMemoryEffectFree(op))
      return false;
    return llvm::any_of(op->getOperands(), [&](Value address) {
      return isa<tt::PointerType>(elementOf(address)) &&
             exceeds(address, [&](AxisFact fact) {
               return getAccessWidth(fact, AxisAnalysis::getUnit(address));
             });
    });
  }

  Operation *findMisled(ModuleOp module) const {
    Operation *found = nullptr;
    holds(*module, [&](Operation *op) {
      found = isMisled(op) ? op : nullptr;
      return found;
    });
    return found;
  }

  /// As much of the claim about `value` as is proven.
  AxisFacts getConfirmed(Value value) const {
    AxisFacts facts = claims.get(value), proven = truth.get(value);
    for (auto [fact, limit] : llvm::zip(facts, proven))
      fact = fact.meet(limit, AxisAnalysis::getUnit(value));
    return facts;
  }
};
} // namespace

/// Hints speak for ops only, so control flow is overruled at what it passes on.
static void overrule(Value value, const AxisFacts &facts,
                     DenseMap<Value, AxisFacts> &hints) {
  auto [entry, isNew] = hints.try_emplace(value, facts);
  AxisFacts both = entry->second;
  for (auto [mine, theirs] : llvm::zip(both, facts))
    mine = mine.meet(theirs, AxisAnalysis::getUnit(value));
  if (!isNew && both == entry->second)
    return;
  entry->second = both;
  for (Value each : graft::getIncomingInFunction(value))
    overrule(each, both, hints);
}

static void setAxisHints(Operation *op, const AxisFacts &facts) {
  auto set = [&](StringRef name, int64_t AxisFact::*field) {
    op->setAttr(name, Builder(op).getI32TensorAttr(
                          llvm::map_to_vector(facts, [&](const AxisFact &fact) {
                            return int32_t(fact.*field);
                          })));
  };
  set("tt.contiguity", &AxisFact::contiguity);
  set("tt.divisibility", &AxisFact::divisibility);
  set("tt.constancy", &AxisFact::constancy);
}

static bool takesHints(Value value, const AxisAudit &audit) {
  Operation *op = value.getDefiningOp();
  return op && op->getNumResults() == 1 && op->getNumRegions() == 0 &&
         !audit.claims.get(value).empty();
}

// Every unproven claim gets hints, not just the first of a chain, since Triton
// drops the hints of an op that it rebuilds.
static void auditAxes(Search &search, const graft::AxisFlaws &flaws) {
  AxisAudit audit(search.module, flaws);
  Operation *misled = audit.findMisled(search.module);
  if (!misled || !search.hit(misled))
    return;
  DenseMap<Value, AxisFacts> hints;
  for (Operation *op : search.all<Operation *>())
    for (Value value : op->getOperands())
      if (AxisFacts facts = audit.getConfirmed(value);
          facts != audit.claims.get(value))
        overrule(value, facts, hints);
  for (auto &[value, facts] : hints)
    if (takesHints(value, audit))
      setAxisHints(value.getDefiningOp(), facts);
}

/// Gives every block of indices hints of what is proven now, so that Triton
/// concludes no more from a later form of the code.
static void pinAxes(Search &search, const graft::AxisFlaws &flaws) {
  AxisAudit audit(search.module, flaws);
  for (Operation *op : search.all<Operation *>())
    for (Value value : op->getResults())
      if (takesHints(value, audit) && !getShape(value).empty() &&
          isa<IntegerType, tt::PointerType>(elementOf(value)) &&
          !matchPattern(value, m_Constant()))
        setAxisHints(op, audit.getConfirmed(value));
}

static Detector unprovenAxes("unproven-axes", [](Search &search) {
  SmallVector<graft::AxisFlaws> models;
  bool reshapes = !search.all<tt::ReshapeOp>().empty();
  if (search.release <= 307 && reshapes)
    models.push_back(getAxisFlaws(search.release, /*stopsAtReshape=*/true));
  if (search.release >= 307 || !reshapes)
    models.push_back(getAxisFlaws(search.release, /*stopsAtReshape=*/false));
  for (const graft::AxisFlaws &flaws : models)
    auditAxes(search, flaws);

  OwningOpRef<ModuleOp> later = foresee(search);
  for (const graft::AxisFlaws &flaws : models)
    if (Operation *misled = AxisAudit(*later, flaws).findMisled(*later);
        misled && search.hit(misled))
      pinAxes(search, flaws);
});

} // namespace errata
