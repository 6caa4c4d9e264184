//===- Segments.cpp - Flat indices taken apart with `//` and `%` ----------===//

#include "CodeGen/Segments.h"

namespace graft::cpu {

void Segments::emitTests(IndexEvaluator &block) const {
  for (const Division &division : divisions)
    if (std::optional<Periodic> periodic =
            frame.k.indices.getPeriodic(division.atom))
      block.emitTests(periodic->dividend.conditions);
}

void Segments::resume(RunFinder &runs, const Point &point) {
  startPosition = point[frame.dim].base;
  firsts.clear();
  for (const Division &division : divisions)
    firsts.push_back(runs.evaluate(division.atom));
}

Reg Segments::start(RunFinder &runs, const Point &point) {
  resume(runs, point);
  IndexExpr all;
  for (const Division &division : divisions)
    all = all + division.atom;
  return runs.getRun(all, {});
}

void Segments::assume(LaneEvaluator &lanes, const Point &point) const {
  if (divisions.empty())
    return;
  Kernel &k = lanes.k;
  Reg distance = k.b.CreateSub(point[frame.dim].base, startPosition);
  for (auto [division, first] : llvm::zip(divisions, firsts)) {
    const auto &[atom, stride] = division;
    Coord ramp = point[frame.dim];
    ramp.base =
        k.b.CreateAdd(first, k.b.CreateMul(distance, k.b.index(stride)));
    for (int64_t &step : ramp.steps)
      step *= stride;
    Value block = atom.view.value;
    lanes.set(block, lanes.locate(atom.view, point),
              lanes.getPositions(ramp, getRegisterType(k.b, block.getType())));
  }
}

} // namespace graft::cpu
