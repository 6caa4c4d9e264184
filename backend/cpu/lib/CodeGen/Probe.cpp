//===- Probe.cpp - Tests, at run time, what the index analysis assumes ----===//

#include "CodeGen/Probe.h"

namespace graft::cpu {

/// More lanes than a row has.
constexpr int64_t kEndless = int64_t{1} << 32;
/// Within these limits, a stride times an extent added to a value is exact.
constexpr int64_t kMaxStride = int64_t{1} << 38;
constexpr int64_t kMaxValue = int64_t{1} << 61;

static Reg isWithin(Kernel &k, Reg value, int64_t least, int64_t greatest) {
  return k.b.CreateICmpULE(k.b.CreateSub(value, k.index(least)),
                           k.index(greatest - least));
}

static SmallVector<Periodic> getPeriodics(Kernel &k, const IndexExpr &expr) {
  SmallVector<Periodic> found;
  for (const IndexExpr::Term &term : expr.getTerms())
    for (const Atom &atom : llvm::make_filter_range(term.factors, isVarying))
      if (std::optional<Periodic> periodic = k.strides.getPeriodic(atom))
        found.push_back(*periodic);
  return found;
}

Reg Probe::evaluateAtom(const Atom &atom) {
  if (atom.kind == Atom::Kind::Lane)
    return point[atom.id].base;
  Reg value = lanes.get(atom.view, point);
  if (value->getType()->isPointerTy())
    return k.b.CreatePtrToInt(value, k.b.getInt64Ty());
  return k.b.CreateSExtOrTrunc(value, k.b.getInt64Ty());
}

Reg Probe::evaluate(const IndexExpr &expr) {
  for (auto &[known, value] : values)
    if (known == expr)
      return value;
  // Terms that change more often come later, so the others can leave the loops.
  std::array<Reg, 3> sums{k.index(0), k.index(0), k.index(0)};
  for (const IndexExpr::Term &term : expr.getTerms()) {
    Reg product = k.index(term.coefficient);
    unsigned level = 0;
    for (const Atom &atom : term.factors) {
      product = k.b.CreateMul(evaluateAtom(atom), product);
      level =
          std::max(level, atom.variesAlong(frame.dim) ? 2U : isVarying(atom));
    }
    sums[level] = k.b.CreateAdd(sums[level], product);
  }
  Reg value = k.b.CreateAdd(k.b.CreateAdd(sums[0], sums[1]), sums[2]);
  return values.emplace_back(expr, value).second;
}

/// Takes in `count` more lanes along `dim`.
void Probe::extend(Range &range, const IndexExpr &expr, unsigned dim,
                   Reg count) {
  auto &b = k.b;
  Reg stride = evaluate(k.strides.getStride(expr, dim).value_or(0));
  Reg reach = b.CreateMul(stride, count);
  range.least = b.CreateAdd(range.least, k.min(reach, k.index(0)));
  range.greatest = b.CreateAdd(range.greatest, k.max(reach, k.index(0)));
  range.isValid =
      b.CreateAnd(range.isValid, isWithin(k, stride, -kMaxStride, kMaxStride));
}

Reg Probe::fits(const Range &range, const NoWrap &condition) {
  int64_t size = int64_t{1} << condition.width;
  int64_t least = condition.isSigned ? -size / 2 : 0;
  return k.b.CreateAnd({range.isValid,
                        isWithin(k, range.least, least, least + size - 1),
                        isWithin(k, range.greatest, least, least + size - 1)});
}

Range Probe::getRange(const IndexExpr &expr) {
  auto &b = k.b;
  Reg start = evaluate(expr);
  Range range{start, start, b.getTrue()};
  for (auto [dim, extent] : llvm::enumerate(frame.shape))
    extend(range, expr, dim, k.index(extent - 1));
  for (const Periodic &periodic : getPeriodics(k, expr)) {
    Range dividend = getRange(periodic.dividend.expr);
    Reg period = evaluate(periodic.period.expr);
    Reg phase = b.CreateURem(dividend.least, k.max(period, k.index(1)));
    Reg reach = b.CreateSub(dividend.greatest, dividend.least);
    range.isValid =
        b.CreateAnd({range.isValid, dividend.isValid,
                     holdsEverywhere(periodic.dividend.conditions),
                     isWithin(k, dividend.least, 0, kMaxValue),
                     b.CreateICmpSLT(b.CreateAdd(phase, reach), period)});
  }
  return range;
}

Range Probe::getAtomHull(const Atom &atom) {
  auto &b = k.b;
  if (atom.kind == Atom::Kind::Lane)
    return {k.index(0), k.index(frame.shape[atom.id] - 1), b.getTrue()};
  for (auto &[known, hull] : hulls)
    if (known == atom)
      return hull;
  std::optional<Periodic> periodic = k.strides.getPeriodic(atom);
  if (!periodic)
    return {k.index(0), k.index(0), b.getFalse()};
  hoist(periodic->dividend.conditions);
  Range hull = getHull(periodic->dividend.expr);
  Reg period = evaluate(periodic->period.expr);
  Reg isNegative = b.CreateIsNeg(hull.least);
  hull.isValid = b.CreateAnd(
      {hull.isValid, holdsEverywhere(periodic->dividend.conditions),
       isWithin(k, period, 1, kMaxValue),
       periodic->isUnsigned ? b.CreateNot(isNegative) : b.getTrue()});
  period = k.max(period, k.index(1));
  if (periodic->isRemainder) {
    hull.least = b.CreateSelect(isNegative, b.CreateNeg(period), k.index(0));
    hull.greatest = b.CreateSub(period, k.index(1));
  } else {
    hull.least = b.CreateSelect(isNegative, hull.least,
                                b.CreateUDiv(hull.least, period));
    hull.greatest = b.CreateUDiv(k.max(hull.greatest, k.index(0)), period);
  }
  return hulls.emplace_back(atom, hull).second;
}

Range Probe::getHull(const IndexExpr &expr) {
  auto &b = k.b;
  // The uniform terms, and the uniform factor of each product that varies.
  IndexExpr uniform;
  SmallVector<std::pair<SmallVector<Atom>, IndexExpr>> products;
  for (const IndexExpr::Term &term : expr.getTerms()) {
    IndexExpr factor = term.coefficient;
    SmallVector<Atom> varying;
    for (const Atom &atom : term.factors) {
      if (isVarying(atom))
        varying.push_back(atom);
      else
        factor = factor * atom;
    }
    auto *same = llvm::find_if(
        products, [&](const auto &other) { return other.first == varying; });
    IndexExpr &sum = varying.empty() ? uniform
                     : same != products.end()
                         ? same->second
                         : products.emplace_back(varying, 0).second;
    sum = sum + factor;
  }

  Range hull{evaluate(uniform), evaluate(uniform), b.getTrue()};
  auto exactly = [&](llvm::Intrinsic::ID id, Reg x, Reg y) {
    Reg pair = b.CreateBinaryIntrinsic(id, x, y);
    hull.isValid =
        b.CreateAnd(hull.isValid, b.CreateNot(b.CreateExtractValue(pair, 1)));
    return b.CreateExtractValue(pair, 0);
  };
  for (auto &[atoms, factor] : products) {
    SmallVector<Reg, 2> ends{evaluate(factor)};
    for (const Atom &atom : atoms) {
      Range range = getAtomHull(atom);
      hull.isValid = b.CreateAnd(hull.isValid, range.isValid);
      Reg least = k.index(INT64_MAX);
      Reg greatest = k.index(INT64_MIN);
      for (Reg x : ends) {
        for (Reg y : {range.least, range.greatest}) {
          Reg corner = exactly(llvm::Intrinsic::smul_with_overflow, x, y);
          least = k.min(least, corner);
          greatest = k.max(greatest, corner);
        }
      }
      ends = {least, greatest};
    }
    hull.least =
        exactly(llvm::Intrinsic::sadd_with_overflow, hull.least, ends[0]);
    hull.greatest =
        exactly(llvm::Intrinsic::sadd_with_overflow, hull.greatest, ends[1]);
  }
  return hull;
}

Reg Probe::holdsEverywhere(const Conditions &conditions) {
  Reg all = k.b.getTrue();
  for (const NoWrap &condition : conditions) {
    // The probe's own arithmetic wraps as 64-bit values do.
    if (condition.width == 64)
      continue;
    auto *known = llvm::find_if(
        hoisted, [&](const auto &entry) { return entry.first == condition; });
    all = k.b.CreateAnd(all, known != hoisted.end()
                                 ? known->second
                                 : fits(getRange(condition.expr), condition));
  }
  return all;
}

void Probe::hoist(const Conditions &conditions) {
  for (const NoWrap &condition : conditions) {
    if (llvm::is_contained(llvm::make_first_range(hoisted), condition))
      continue;
    SmallVector<Periodic> periodics = getPeriodics(k, condition.expr);
    for (const Periodic &periodic : periodics)
      hoist(periodic.dividend.conditions);
    Reg holds = nullptr;
    if (periodics.empty() &&
        k.strides.isLinearEverywhere(condition.expr, {}, frame.shape.size()))
      holds = holdsEverywhere({condition});
    else if (k.strides.isBounded(condition.expr, {}))
      holds = condition.width == 64 ? k.b.getTrue()
                                    : fits(getHull(condition.expr), condition);
    if (holds)
      hoisted.emplace_back(condition, holds);
  }
}

Range Probe::getRowRange(const IndexExpr &expr, Reg count) {
  Reg start = evaluate(expr);
  Range range{start, start, k.b.getTrue()};
  extend(range, expr, frame.dim, k.b.CreateSub(count, k.index(1)));
  return range;
}

Reg Probe::getRun(const Atom &atom, const Periodic &periodic,
                  std::optional<int64_t> grain) {
  auto &b = k.b;
  const Index &dividend = periodic.dividend;
  Reg run = getRun(dividend.expr, dividend.conditions);
  int64_t step = k.strides.getStride(dividend.expr, frame.dim)
                     .value_or(0)
                     .getConstant()
                     .value_or(0);
  if (step == 0)
    return run;
  Reg start = evaluate(dividend.expr);
  Reg period = evaluate(periodic.period.expr);
  Reg phase = evaluate(atom);
  if (!periodic.isRemainder)
    phase = b.CreateSub(start, b.CreateMul(phase, period));
  Reg left = b.CreateSub(period, phase);
  left = b.CreateUDiv(b.CreateAdd(left, k.index(step - 1)), k.index(step));
  if (grain) {
    Reg isAligned =
        b.CreateIsNull(b.CreateAnd(b.CreateOr(start, period), *grain - 1));
    left = b.CreateSelect(isAligned, run, left);
  }
  Reg isRegular = b.CreateAnd(isWithin(k, start, 0, kMaxValue),
                              isWithin(k, period, 1, kMaxValue));
  return b.CreateSelect(isRegular, k.min(run, left), k.index(0));
}

Reg Probe::getRun(const IndexExpr &expr, const Conditions &conditions,
                  ArrayRef<Atom> tracked, int64_t grain) {
  auto &b = k.b;
  Reg run = k.index(kEndless);
  Reg holds = b.getTrue();
  SmallVector<Atom> limits;
  auto limitBy = [&](const IndexExpr &part, ArrayRef<Atom> free) {
    for (const IndexExpr::Term &term : part.getTerms()) {
      for (const Atom &atom : term.factors) {
        if (!atom.variesAlong(frame.dim) || llvm::is_contained(limits, atom))
          continue;
        bool isTracked = llvm::is_contained(free, atom);
        if (!isTracked)
          limits.push_back(atom);
        if (std::optional<Periodic> periodic = k.strides.getPeriodic(atom))
          run = k.min(run,
                      getRun(atom, *periodic,
                             isTracked ? std::optional(grain) : std::nullopt));
      }
    }
  };
  limitBy(expr, tracked);
  for (const NoWrap &condition : conditions) {
    auto *known = llvm::find_if(tile->hoisted, [&](const auto &entry) {
      return entry.first == condition;
    });
    if (known != tile->hoisted.end()) {
      holds = b.CreateAnd(holds, known->second);
    } else if (condition.width < 64) {
      limitBy(condition.expr, {});
      Reg rest =
          b.CreateSub(k.index(frame.shape[frame.dim]), point[frame.dim].base);
      holds = b.CreateAnd(holds,
                          fits(getRowRange(condition.expr, rest), condition));
    }
  }
  return b.CreateSelect(holds, run, k.index(0));
}

std::pair<Reg, Reg> Probe::getRuns(const Bound &bound) {
  auto &b = k.b;
  Reg run = getRun(bound.expr, bound.conditions);
  Reg slack = evaluate(bound.expr);
  int64_t step = k.strides.getStride(bound.expr, frame.dim)
                     .value_or(0)
                     .getConstant()
                     .value_or(0);
  auto until = [&](Reg distance, int64_t speed) {
    if (speed <= 0)
      return run;
    return k.min(
        run, b.CreateAdd(b.CreateUDiv(distance, k.index(speed)), k.index(1)));
  };
  Reg isTrue = b.CreateIsNotNeg(slack);
  return {b.CreateSelect(isTrue, until(slack, -step), k.index(0)),
          b.CreateSelect(isTrue, k.index(0), until(b.CreateNot(slack), step))};
}

} // namespace graft::cpu
