//===- Overlap.cpp - Whether a store can share a loop with loads ----------===//

#include "CodeGen/Overlap.h"

namespace graft::cpu {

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
  if (access.hasOnlyStrides(frame.shape.size())) {
    range = tile.getRange(access.address.expr);
    range.isValid = b.CreateAnd(
        range.isValid, tile.holdsEverywhere(access.address.conditions));
  } else if (frame.k.strides.isBounded(access.address.expr,
                                       access.address.conditions)) {
    tile.hoist(access.address.conditions);
    range = tile.getHull(access.address.expr);
    range.isValid = b.CreateAnd(
        range.isValid, tile.holdsEverywhere(access.address.conditions));
  } else {
    range = walkExtent(frame, tile, access.address);
  }
  range.greatest = b.CreateAdd(range.greatest, frame.k.index(access.bytes));
  return range;
}

/// Whether two blocks that start `shift` bytes apart have the same strides, and
/// either coincide or interleave, without two different lanes meeting.
static Reg fitTogether(const Frame &frame, Probe &tile, const Access &first,
                       const Access &second, Reg shift) {
  Kernel &k = frame.k;
  auto &b = k.b;
  unsigned rank = frame.shape.size();
  if (first.bytes != second.bytes || !first.hasOnlyStrides(rank) ||
      !second.hasOnlyStrides(rank))
    return b.getFalse();
  shift = b.CreateBinaryIntrinsic(llvm::Intrinsic::abs, shift, b.getFalse());
  // Lanes are apart if each stride clears all that the later dimensions cover.
  // The shift is one more dimension, of extent 2, at any place among them.
  Reg areEqual = b.getTrue();
  Reg fitsAlone = b.getTrue();
  Reg fitsShifted = b.getFalse();
  Reg covered = k.index(first.bytes);
  for (unsigned dim = rank; dim-- > 0;) {
    if (frame.shape[dim] == 1)
      continue;
    auto getStride = [&](const Access &access) {
      return tile.evaluate(access.address.expr.getStride(dim).value_or(0));
    };
    Reg stride = getStride(first);
    areEqual = b.CreateAnd(areEqual, b.CreateICmpEQ(getStride(second), stride));
    fitsShifted = b.CreateOr(
        fitsShifted, b.CreateAnd(fitsAlone, b.CreateICmpSGE(shift, covered)));
    fitsShifted = b.CreateAnd(
        fitsShifted, b.CreateICmpSGE(stride, b.CreateAdd(covered, shift)));
    fitsAlone = b.CreateAnd(fitsAlone, b.CreateICmpSGE(stride, covered));
    covered = b.CreateAdd(covered,
                          b.CreateMul(stride, k.index(frame.shape[dim] - 1)));
  }
  return b.CreateAnd(
      areEqual,
      b.CreateOr(fitsShifted, b.CreateAnd(fitsAlone, b.CreateIsNull(shift))));
}

bool hasExtent(Kernel &k, const Access &access) {
  return (access.isLinear() && access.repeat == 1) ||
         (!k.options.general &&
          k.strides.isBounded(access.address.expr, access.address.conditions));
}

Overlap findOverlap(const Frame &frame, Probe &tile, ArrayRef<Access> accesses,
                    size_t loads) {
  auto &b = frame.k.b;
  Reg isSafe = b.getTrue();
  Reg isNone = b.getTrue();
  SmallVector<Range> extents;
  for (auto [position, access] : llvm::enumerate(accesses)) {
    Range own = getExtent(frame, tile, access);
    isSafe = b.CreateAnd(isSafe, own.isValid);
    for (size_t i = 0; position >= loads && i < position; ++i) {
      const Range &other = extents[i];
      Reg fit = fitTogether(frame, tile, access, accesses[i],
                            b.CreateSub(own.least, other.least));
      Reg isApart = b.CreateOr(b.CreateICmpSLE(other.greatest, own.least),
                               b.CreateICmpSLE(own.greatest, other.least));
      isSafe = b.CreateAnd(isSafe, b.CreateOr(fit, isApart));
      isNone = b.CreateAnd(isNone, isApart);
    }
    extents.push_back(own);
  }
  return {b.CreateNot(isSafe), b.CreateAnd(isSafe, isNone)};
}

} // namespace graft::cpu
