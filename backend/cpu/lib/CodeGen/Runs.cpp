//===- Runs.cpp - An access as a list of evenly spaced stretches ----------===//

#include "CodeGen/Runs.h"

#include "CodeGen/RunFinder.h"

namespace graft::cpu {

bool variesAlongRow(const Frame &frame, const View &view) {
  return isBlock(view.value) &&
         frame.k.indices.getIndex(view).expr.variesAlong(frame.dim);
}

bool hasRuns(const Frame &frame, const AccessPattern &access) {
  return access.isLinear() &&
         llvm::none_of(access.otherParts, [&](const View &part) {
           return variesAlongRow(frame, part);
         });
}

void forEachRun(const Frame &frame, const AccessPattern &access,
                int64_t longest, RunBody body) {
  Kernel &k = frame.k;
  auto &b = k.b;
  IndexEvaluator block(frame, frame.origin);
  block.emitTests(access.address.conditions);
  for (const Bound &bound : access.bounds)
    block.emitTests(bound.conditions);
  Reg length = b.index(frame.getRowLength());
  auto coverRow = [&](const Point &row) {
    Variable position = b.makeVariable(b.getInt64Ty());
    b.write(position, b.index(0));
    b.emitUntil([&] {
      Reg start = b.read(position);
      Point here = frame.at(row, start);
      RunFinder runs(frame, here, block);
      Reg on =
          b.min(b.min(b.CreateSub(length, start), b.index(longest)),
                runs.getRun(access.address.expr, access.address.conditions));
      Reg off = b.index(1);
      for (const Bound &bound : access.bounds) {
        auto [whileTrue, whileFalse] = runs.getRuns(bound);
        on = b.min(on, whileTrue);
        off = b.max(off, whileFalse);
      }
      Reg first = runs.evaluate(access.address.expr);
      Reg stride = runs.evaluate(*access.stride);
      Reg isRun = b.CreateICmpSGT(on, b.index(0));
      Variable address = b.makeVariable(b.getPtrTy());
      Variable count = b.makeVariable(b.getInt64Ty());
      b.write(address, b.CreateIntToPtr(first, b.getPtrTy()));
      b.write(count, on);
      auto takeOne = [&] {
        // The formulas may not hold here, as where an offset wraps.
        LaneEvaluator lane(k);
        Reg isOn =
            access.mask.value ? lane.get(access.mask, here) : b.getTrue();
        b.write(address, lane.get(access.pointer, here));
        b.write(count, b.CreateZExt(isOn, b.getInt64Ty()));
      };
      b.emitIf(isRun, [] {}, takeOne, /*isLikely=*/true);
      b.emitIf(b.CreateIsNotNull(b.read(count)),
               [&] { body(here, b.read(address), stride, b.read(count)); });
      Reg next = b.CreateAdd(start, b.CreateSelect(isRun, on, off));
      b.write(position, next);
      return b.CreateICmpSGE(next, length);
    });
  };
  frame.forEachRow([&](const Point &row) {
    LaneEvaluator lanes(k);
    Reg isOn = b.getTrue();
    for (const View &part : access.otherParts)
      isOn = b.CreateAnd(isOn, lanes.get(part, row));
    b.emitIf(isOn, [&] { coverRow(row); });
  });
}

} // namespace graft::cpu
