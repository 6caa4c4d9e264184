//===- Window.cpp - A load of a matrix that need not be made --------------===//

#include "CodeGen/Window.h"

#include "CodeGen/RunFinder.h"

namespace graft::cpu {

static bool isVaryingElement(const Atom &atom) {
  return atom.kind == Atom::Kind::Element && isVarying(atom);
}

/// If `bound` holds up to some position along one dimension and nowhere after
/// it, that dimension and how much of the slack each position takes.
static std::optional<std::pair<unsigned, int64_t>>
findCutOff(const Bound &bound) {
  const IndexExpr &slack = bound.expr;
  unsigned dim = slack.variesAlong(1);
  if (slack.contains(isVaryingElement) || (dim == 1 && slack.variesAlong(0)))
    return std::nullopt;
  std::optional<int64_t> step = slack.getStride(dim).value_or(1).getConstant();
  if (!step || *step > 0 || !llvm::isInt<32>(*step))
    return std::nullopt;
  return std::pair(dim, -*step);
}

Reg emitIsPaddedWithZeros(Kernel &k, tt::LoadOp load, std::array<Reg, 2> read,
                          std::array<Reg, 2> needed) {
  auto &b = k.b;
  if (!load.getOther())
    return b.getTrue();
  Reg other =
      LaneEvaluator(k).get(load.getOther(), Point(2, Coord{b.index(0)}));
  other = b.CreateBitCast(
      other, b.getIntNTy(other->getType()->getPrimitiveSizeInBits()));
  return b.CreateOr(b.CreateIsNull(other),
                    b.CreateAnd(b.CreateICmpEQ(read[0], needed[0]),
                                b.CreateICmpEQ(read[1], needed[1])));
}

std::optional<Window> emitWindow(Kernel &k, tt::LoadOp load,
                                 std::array<Reg, 2> needed) {
  auto &b = k.b;
  Index address = k.indices.getIndex(load.getPtr());
  Mask mask = load.getMask() ? k.indices.getMask(load.getMask()) : Mask();
  auto isLinear = [&](const auto &index) {
    return k.indices.isLinearEverywhere(index.expr, index.conditions, 2);
  };
  auto isUniformView = [](const View &view) {
    return llvm::all_of(view.dims, [](int dim) { return dim < 0; });
  };
  if (!isLinear(address) || !llvm::all_of(mask.bounds, isLinear) ||
      !llvm::all_of(mask.opaque, isUniformView) ||
      !(k.indices.getStride(address.expr, 1) ==
        IndexExpr(getElementBytes(load.getType()))))
    return std::nullopt;

  k.values.unsettled.clear();
  Frame frame(k, getShape(load), 1);
  IndexEvaluator block(frame, frame.origin);
  LaneEvaluator lanes(k);
  Window window{b.getTrue(),
                b.CreateIntToPtr(block.evaluate(address.expr), b.getPtrTy()),
                block.evaluate(*k.indices.getStride(address.expr, 0)), needed};
  auto require = [&](Reg flag) {
    window.isValid = b.CreateAnd(window.isValid, flag);
  };
  auto requireAll = [&](const Conditions &conditions) {
    block.emitTests(conditions);
    require(block.holdsEverywhere(conditions));
  };
  auto cut = [&](unsigned dim, Reg isOn, Reg extent) {
    window.extents[dim] =
        b.CreateSelect(isOn, b.min(window.extents[dim], extent), b.index(0));
  };

  for (const View &part : mask.opaque)
    cut(0, lanes.get(part, frame.origin), needed[0]);
  for (const Bound &bound : mask.bounds) {
    requireAll(bound.conditions);
    if (auto cutOff = findCutOff(bound)) {
      auto [dim, step] = *cutOff;
      Reg slack = block.evaluate(bound.expr);
      // The limit keeps the sum from wrapping.
      Reg last = step ? b.min(b.CreateUDiv(slack, b.index(step)), needed[dim])
                      : needed[dim];
      cut(dim, b.CreateIsNotNeg(slack), b.CreateAdd(last, b.index(1)));
    } else {
      Range slack = block.getRange(bound.expr);
      require(b.CreateAnd(slack.isValid, b.CreateIsNotNeg(slack.least)));
    }
  }
  require(emitIsPaddedWithZeros(k, load, window.extents, needed));

  // Rows that are taken modulo their number wrap only where none is needed.
  requireAll(address.conditions);
  if (address.expr.contains([](const Atom &atom) {
        return isVaryingElement(atom) && atom.variesAlong(0) &&
               atom.variesAlong(1);
      })) {
    require(block.getRange(address.expr).isValid);
    return window;
  }
  for (unsigned dim : {0, 1}) {
    Frame along = frame;
    along.dim = dim;
    require(b.CreateICmpSGE(
        RunFinder(along, along.origin, block).getRun(address.expr, {}),
        window.extents[dim]));
  }
  return window;
}

} // namespace graft::cpu
