//===- Overlap.cpp - Whether a store can share a loop with loads ----------===//

#include "CodeGen/Overlap.h"

namespace graft::cpu {

static bool hasOnlyStrides(const Access &access, const Frame &frame) {
  const Index &address = access.address;
  return frame.k.strides.isLinearEverywhere(address.expr, address.conditions,
                                            frame.shape.size()) &&
         !address.expr.contains([](const Atom &atom) {
           return atom.kind == Atom::Kind::Element && isVarying(atom);
         });
}

/// Goes through the rows, and through each period of a row.
static Range walkExtent(const Frame &frame, Probe &tile, const Index &address) {
  Kernel &k = frame.k;
  auto &b = k.b;
  auto makeVariable = [&](Reg initial) {
    Variable variable = k.makeVariable(initial->getType());
    k.write(variable, initial);
    return variable;
  };
  Variable least = makeVariable(k.index(INT64_MAX));
  Variable greatest = makeVariable(k.index(INT64_MIN));
  Variable isValid = makeVariable(b.getTrue());
  Reg length = k.index(frame.shape[frame.dim]);
  frame.forEachRow([&](const Point &row) {
    Variable position = makeVariable(k.index(0));
    k.emitUntil([&] {
      Reg start = k.read(position);
      Probe probe(frame, frame.at(row, start), &tile);
      Reg run = k.min(probe.getRun(address.expr, address.conditions),
                      b.CreateSub(length, start));
      Range range = probe.getRowRange(address.expr, run);
      Reg advances = b.CreateICmpSGT(run, k.index(0));
      k.write(least, k.min(k.read(least), range.least));
      k.write(greatest, k.max(k.read(greatest), range.greatest));
      k.write(isValid, b.CreateAnd({k.read(isValid), range.isValid, advances}));
      Reg next = b.CreateAdd(start, run);
      k.write(position, next);
      return b.CreateNot(b.CreateAnd(advances, b.CreateICmpSLT(next, length)));
    });
  });
  return {k.read(least), k.read(greatest), k.read(isValid)};
}

/// From the first byte to just past the last.
static Range getExtent(const Frame &frame, Probe &tile, const Access &access) {
  auto &b = frame.k.b;
  Range range;
  if (hasOnlyStrides(access, frame)) {
    range = tile.getRange(access.address.expr);
    range.isValid = b.CreateAnd(
        range.isValid, tile.holdsEverywhere(access.address.conditions));
  } else {
    range = walkExtent(frame, tile, access.address);
  }
  range.greatest = b.CreateAdd(range.greatest, frame.k.index(access.bytes));
  return range;
}

/// Whether the two have the same strides, and these keep all lanes apart.
static Reg haveOneLayout(const Frame &frame, Probe &tile, const Access &load,
                         const Access &store) {
  Kernel &k = frame.k;
  auto &b = k.b;
  if (load.bytes != store.bytes || !hasOnlyStrides(load, frame) ||
      !hasOnlyStrides(store, frame))
    return b.getFalse();
  Reg result = b.getTrue();
  Reg covered = k.index(store.bytes);
  for (unsigned dim = frame.shape.size(); dim-- > 0;) {
    if (frame.shape[dim] == 1)
      continue;
    auto getStride = [&](const Access &access) {
      return tile.evaluate(
          k.strides.getStride(access.address.expr, dim).value_or(0));
    };
    Reg stride = getStride(store);
    result = b.CreateAnd({result, b.CreateICmpEQ(getStride(load), stride),
                          b.CreateICmpSGE(stride, covered)});
    covered =
        b.CreateAdd(covered, b.CreateMul(stride, k.index(frame.shape[dim] - 1)));
  }
  return result;
}

Reg mayOverlap(const Frame &frame, Probe &tile, ArrayRef<Access> loads,
               const Access &store) {
  auto &b = frame.k.b;
  Range written = getExtent(frame, tile, store);
  Reg isSafe = written.isValid;
  for (const Access &load : loads) {
    Range read = getExtent(frame, tile, load);
    Reg isSame = b.CreateAnd(haveOneLayout(frame, tile, load, store),
                             b.CreateICmpEQ(read.least, written.least));
    isSafe = b.CreateAnd(
        {isSafe, read.isValid,
         b.CreateOr({isSame, b.CreateICmpSLE(read.greatest, written.least),
                     b.CreateICmpSLE(written.greatest, read.least)})});
  }
  return b.CreateNot(isSafe);
}

} // namespace graft::cpu
