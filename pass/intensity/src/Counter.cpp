//===- Counter.cpp - Sums over lanes, trips and programs ------------------===//
//
// Variables are summed out one at a time, innermost first. A linear mask gives
// an interval, and a sum of those an arithmetic series; only what is neither
// becomes a sum that Python has to enumerate.
//
//===----------------------------------------------------------------------===//

#include "Intensity.h"

using namespace mlir;
using namespace graft;
using namespace graft::intensity;

/// With larger coefficients, the sums below could overflow one.
static constexpr unsigned kMaxCoefficientBits = 48;

static llvm::json::Array between(Node node, int64_t least, int64_t most) {
  return llvm::json::Array{node, least, most};
}

Counter::Counter(Translator &translator, Operation *op, ArrayRef<int64_t> shape)
    : translator(translator), formulas(translator.formulas) {
  translator.setShape(shape);
  for (unsigned dim : llvm::reverse(llvm::seq(shape.size())))
    variables.push_back(Atom::lane(dim));
  for (; !isa<triton::FuncOp>(op); op = op->getParentOp()) {
    Operation *parent = op->getParentOp();
    requireFlag(translator.reaches(op->getBlock()));
    if (auto branch = dyn_cast<scf::IfOp>(parent)) {
      View condition = View::of(branch.getCondition());
      if (op->getBlock() == branch.thenBlock())
        require(condition);
      else
        requireFlag(formulas.negate(translator.translate(condition)));
    } else if (auto loop = dyn_cast<scf::ForOp>(parent)) {
      enterLoop(loop);
    } else if (!isa<triton::FuncOp, scf::ExecuteRegionOp>(parent)) {
      isBounded = false;
    }
  }
  variables.append(translator.programIds);
}

void Counter::enterLoop(scf::ForOp loop) {
  variables.push_back(translator.analysis.getTrip(loop));
  Node trip = translator.getVariable(variables.back());
  isBounded &= !formulas.isUnknown(trip) && !loop.getUnsignedCmp();
  if (!isBounded)
    return;
  // A counter that does not rise, or that wraps, may go on for any time.
  int64_t most =
      llvm::maxIntN(loop.getStep().getType().getIntOrFloatBitWidth());
  Node step = translator.translate(View::of(loop.getStep()));
  loopConditions.push_back(between(step, 1, most));
  loopConditions.push_back(between(trip, 0, most));
  if (!translator.hasKnownTrips(loop))
    return requireUnknown();
  Node last = formulas.add(translator.translate(View::of(loop.getUpperBound())),
                           formulas.add(step, formulas.constant(-1)));
  loopConditions.push_back(between(last, INT64_MIN, most));
}

void Counter::requireFlag(Node flag) {
  if (formulas.isUnknown(flag))
    requireUnknown();
  else
    factors.push_back({flag});
}

bool Counter::addBound(const Index &index) {
  Conditions needed = index.conditions;
  IndexExpr expr = translator.overTrips(index.expr, needed);
  if (llvm::any_of(expr.getTerms(), [](const IndexExpr::Term &term) {
        return !llvm::isInt<kMaxCoefficientBits>(term.coefficient);
      }))
    return false;
  // Coefficients are modulo 2^64, so only a value in range is the true one.
  needed.push_back({expr, 63, /*isSigned=*/true});
  llvm::json::Array checks;
  for (const NoWrap &condition : needed) {
    Node value = translator.translate(condition.expr);
    // Going below zero is how an unsigned comparison tests both ends at once.
    if (formulas.isUnknown(value) || !condition.isSigned)
      return false;
    checks.push_back(between(value, llvm::minIntN(condition.width),
                             llvm::maxIntN(condition.width)));
  }
  bounds.push_back(expr);
  conditions.insert(conditions.end(), checks.begin(), checks.end());
  return true;
}

void Counter::requireNonNegative(const Index &index) {
  if (!addBound(index))
    requireUnknown();
}

void Counter::require(const View &view) {
  Mask mask = translator.analysis.getMask(view);
  for (const Bound &bound : mask.bounds)
    if (!addBound({bound.expr, bound.conditions}))
      mask.opaque.push_back(bound.comparison);
  for (const View &part : mask.opaque)
    requireFlag(translator.translate(part));
}

/// The coefficient of `atom`, if nothing else in `expr` varies with it.
std::optional<IndexExpr> Counter::slopeIn(const IndexExpr &expr,
                                          const Atom &atom) {
  Node variable = translator.getVariable(atom);
  if (expr.contains([&](const Atom &other) {
        return !(other == atom) &&
               formulas.uses(translator.translate(other), variable);
      }))
    return std::nullopt;
  return expr.getCoefficient(atom);
}

Counter::Factor Counter::countInterval(const Atom &atom,
                                       ArrayRef<IndexExpr> limits) {
  Node extent = formulas.getExtent(translator.getVariable(atom));
  Node zero = formulas.constant(0);
  Node begin = zero;
  Node end = extent;
  for (const IndexExpr &limit : limits) {
    int64_t slope = limit.getCoefficient(atom)->getConstant().value_or(1);
    IndexExpr rest = limit.substitute(atom, 0);
    std::optional<int64_t> height = formulas.getConstant(extent);
    if (limits.size() == 1 && std::abs(slope) == 1 && height) {
      IndexExpr ramp = rest + (slope < 0 ? 1 : *height);
      return {formulas.make("clamp", {translator.translate(ramp), extent}),
              ramp, *height};
    }
    Node size = formulas.constant(std::abs(slope));
    if (slope < 0)
      end = formulas.make(
          "min",
          {end, formulas.make("floordiv",
                              {translator.translate(rest - slope), size})});
    else
      begin = formulas.make(
          "max",
          {begin, formulas.make("floordiv", {translator.translate(
                                                 IndexExpr(slope - 1) - rest),
                                             size})});
  }
  return {formulas.make("max", {formulas.sub(end, begin), zero})};
}

Counter::Factor Counter::sumRamp(const Atom &atom, const Factor &factor,
                                 const IndexExpr &slope) {
  Node count = formulas.getExtent(translator.getVariable(atom));
  Node first = translator.translate(factor.ramp->substitute(atom, 0));
  Node height = formulas.constant(factor.height);
  // Blocks that lie end to end make one long block.
  if (slope == IndexExpr(-factor.height))
    return {formulas.make("clamp", {first, formulas.mul(height, count)})};
  return {formulas.make("series",
                        {first, translator.translate(slope), count, height})};
}

void Counter::eliminate(const Atom &atom) {
  Node variable = translator.getVariable(atom);
  SmallVector<IndexExpr, 0> limits;
  llvm::erase_if(bounds, [&](const IndexExpr &bound) {
    bool varies = formulas.uses(translator.translate(bound), variable);
    if (varies)
      limits.push_back(bound);
    return varies;
  });
  SmallVector<Factor, 0> varying;
  llvm::erase_if(factors, [&](const Factor &factor) {
    bool varies = formulas.uses(factor.node, variable);
    if (varies)
      varying.push_back(factor);
    return varies;
  });

  if (limits.empty() && varying.empty())
    return factors.push_back({formulas.getExtent(variable)});
  if (varying.empty() && llvm::all_of(limits, [&](const IndexExpr &limit) {
        std::optional<IndexExpr> slope = slopeIn(limit, atom);
        return slope && slope->getConstant();
      }))
    return factors.push_back(countInterval(atom, limits));
  if (limits.empty() && varying.size() == 1 && varying[0].ramp)
    if (std::optional<IndexExpr> slope = slopeIn(*varying[0].ramp, atom))
      return factors.push_back(sumRamp(atom, varying[0], *slope));

  Node body = formulas.constant(1);
  for (const Factor &factor : varying)
    body = formulas.mul(body, factor.node);
  for (const IndexExpr &limit : limits)
    body =
        formulas.mul(body, formulas.make("le", {formulas.constant(0),
                                                translator.translate(limit)}));
  factors.push_back({formulas.sum(variable, body)});
}

Node Counter::eliminateAll() {
  for (const Atom &atom : variables)
    eliminate(atom);
  Node product = formulas.constant(1);
  for (const Factor &factor : factors)
    product = formulas.mul(product, factor.node);
  for (const IndexExpr &bound : bounds)
    product = formulas.mul(product,
                           formulas.make("le", {formulas.constant(0),
                                                translator.translate(bound)}));
  factors.clear();
  bounds.clear();
  return product;
}

llvm::json::Object Counter::finish() {
  if (!isBounded)
    return llvm::json::Object{{"unbounded", true}};
  Node count = eliminateAll();
  Node ceiling = eliminateAll();
  return llvm::json::Object{{"count", count},
                            {"exact", isExact},
                            {"conditions", std::move(conditions)},
                            {"loop_conditions", std::move(loopConditions)},
                            {"ceiling", ceiling}};
}
