//===- Divisions.cpp - Flat indices taken apart with `//` and `%` ---------===//

#include "CodeGen/Divisions.h"

namespace graft::cpu {

Divisions::Divisions(Kernel &k, ArrayRef<View> candidates, unsigned dim,
                     int64_t width, bool hasPeriodicMask)
    : dim(dim) {
  for (const View &view : candidates) {
    IndexExpr expr = k.strides.getIndex(view).expr;
    const Atom *atom = expr.getAtom();
    if (!atom || !atom->variesAlong(dim))
      continue;
    std::optional<IndexExpr> stride = k.strides.getStride(expr, dim);
    auto periods = k.strides.getPeriods(expr, dim);
    if (stride && stride->getConstant() && !periods.empty() &&
        llvm::all_of(periods, [&](std::optional<int64_t> period) {
          return !period || *period >= width;
        }))
      divisions.push_back({*atom, *stride->getConstant()});
  }
  if (!hasPeriodicMask &&
      llvm::all_of(divisions, [&](const Division &division) {
        return isPowerOfTwo(
            k.strides.getCountedPeriod(division.atom, dim).value_or(0));
      }))
    divisions.clear();
}

void Divisions::hoist(Kernel &k, Probe &tile) const {
  for (const Division &division : divisions)
    if (std::optional<Periodic> periodic = k.strides.getPeriodic(division.atom))
      tile.hoist(periodic->dividend.conditions);
}

Reg Divisions::start(Probe &probe, const Point &point) {
  startPosition = point[dim].base;
  IndexExpr all;
  for (Division &division : divisions) {
    division.first = probe.evaluate(division.atom);
    all = all + division.atom;
  }
  return probe.getRun(all, {});
}

void Divisions::assume(Lanes &lanes, const Point &point) const {
  if (empty())
    return;
  Kernel &k = lanes.k;
  Reg distance = k.b.CreateSub(point[dim].base, startPosition);
  for (const auto &[atom, stride, first] : divisions) {
    Coord ramp = point[dim];
    ramp.base = k.b.CreateAdd(first, k.b.CreateMul(distance, k.index(stride)));
    for (int64_t &step : ramp.steps)
      step *= stride;
    Value block = atom.view.value;
    lanes.set(block, lanes.locate(atom.view, point),
              lanes.getPositions(ramp, k.getType(block.getType())));
  }
}

} // namespace graft::cpu
