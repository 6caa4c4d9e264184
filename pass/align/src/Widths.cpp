//===- Widths.cpp - How many lanes Triton moves at once, and why no more --===//

#include "Widths.h"

#include "graft/Analysis/Loops.h"

using namespace mlir;
using namespace graft;
using namespace graft::align;

static constexpr StringLiteral kHints[] = {"tt.contiguity", "tt.constancy",
                                           "tt.divisibility"};

static int64_t getPointeeBytes(Value pointer) {
  return getElementBytes(tt::getPointeeType(pointer.getType()));
}

std::optional<BlockAccess> BlockAccess::match(Operation *op) {
  if (!isa<tt::LoadOp, tt::StoreOp>(op) || getShape(op->getOperand(0)).empty())
    return std::nullopt;
  auto load = dyn_cast<tt::LoadOp>(op);
  Value mask = load ? Value(load.getMask()) : cast<tt::StoreOp>(op).getMask();
  return BlockAccess{op, op->getOperand(0), mask,
                     getPointeeBytes(op->getOperand(0))};
}

SmallVector<BlockAccess, 0> BlockAccess::findAll(Operation *root) {
  SmallVector<BlockAccess, 0> all;
  root->walk([&](Operation *op) {
    if (std::optional<BlockAccess> access = match(op))
      all.push_back(*access);
  });
  return all;
}

// Looking through an op would lose its hints.
Widths::Widths()
    : indices([](Value value) { return hasHints(value.getDefiningOp()); }) {}

std::optional<unsigned> Widths::getAxis(const BlockAccess &access) {
  IndexExpr address = indices.getIndex(access.pointer).expr;
  ArrayRef<int64_t> shape = getShape(access.pointer);
  for (unsigned dim : llvm::reverse(llvm::seq<unsigned>(shape.size())))
    if (indices.getStride(address, dim) == IndexExpr(access.bytes))
      return dim;
  return std::nullopt;
}

Mask Widths::getVaryingMask(Value mask, unsigned axis, ArrayRef<int> dims) {
  if (!mask)
    return {};
  Mask parts = indices.getMask(View{mask, SmallVector<int, 4>(dims)});
  llvm::erase_if(parts.bounds, [&](const Bound &bound) {
    return !bound.expr.variesAlong(axis) &&
           llvm::none_of(bound.conditions, [&](const NoWrap &condition) {
             return condition.expr.variesAlong(axis);
           });
  });
  llvm::erase_if(parts.opaque, [&](const View &part) {
    return !llvm::is_contained(part.dims, static_cast<int>(axis));
  });
  return parts;
}

std::optional<Run> Widths::getRun(const BlockAccess &access, unsigned axis,
                                  ArrayRef<int> dims) {
  Index address =
      indices.getIndex(View{access.pointer, SmallVector<int, 4>(dims)});
  if (!(address.expr.getStride(axis) == IndexExpr(access.bytes)))
    return std::nullopt;
  return Run{address, address.expr.substitute(Atom::lane(axis), 0),
             getVaryingMask(access.mask, axis, dims)};
}

bool align::isKernelArgument(const Atom &atom) {
  auto argument = dyn_cast_or_null<BlockArgument>(atom.view.value);
  return argument && argument.getOwner()->isEntryBlock() &&
         isa<tt::FuncOp>(argument.getOwner()->getParentOp());
}

int64_t Widths::getAlignedLanes(const Run &run, int64_t bytes,
                                bool ignoreBase) {
  IndexExpr start = run.start.substitute([&](const Atom &atom) -> IndexExpr {
    if (ignoreBase && isKernelArgument(atom) &&
        isa<tt::PointerType>(atom.view.value.getType()))
      return 0;
    return atom;
  });
  return std::clamp(axes.getDivisor(start), bytes, kVectorBytes) / bytes;
}

int64_t Widths::getMaskLanes(const Run &run, unsigned axis, bool afterSplit) {
  int64_t lanes = run.mask.opaque.empty() ? kVectorBytes : 1;
  for (const Bound &bound : run.mask.bounds) {
    bool moves = bound.expr.contains([](const Atom &atom) {
      Value value = atom.view.value;
      return value && (getLoopOfCounter(value) ||
                       value.getDefiningOp<tt::GetProgramIdOp>());
    });
    if (!afterSplit || !moves)
      lanes = std::min(lanes, axes.getAgreeingLanes(bound.expr, axis));
  }
  return lanes;
}

bool align::isBlockAccess(Operation *op) {
  return isa<tt::LoadOp, tt::StoreOp, tt::AtomicRMWOp, tt::AtomicCASOp>(op) &&
         !getShape(op->getOperand(0)).empty();
}

bool align::hasSpillingOther(tt::LoadOp load) {
  auto other = dyn_cast_or_null<IntegerAttr>(
      load.getOther() ? getUniformConstant(load.getOther()) : nullptr);
  return other && other.getValue().getBitWidth() < 32 &&
         other.getValue().slt(-1);
}

Value align::getScalar(Value block) {
  while (std::optional<View> source = getViewSource(block))
    block = source->value;
  return getShape(block).empty() ? block : nullptr;
}

bool align::hasHints(Operation *op) {
  return op && llvm::any_of(kHints, [&](StringRef hint) {
           return op->getDiscardableAttr(hint);
         });
}

void align::dropHints(Operation *op) {
  for (StringRef hint : kHints)
    op->removeDiscardableAttr(hint);
}

void align::setHint(Operation *op, StringRef name, unsigned axis,
                    int64_t along) {
  SmallVector<int32_t> values(getShape(op->getResult(0)).size(), 1);
  values[axis] = static_cast<int32_t>(along);
  op->setDiscardableAttr(name, Builder(op).getI32TensorAttr(values));
}

Value align::hintVectors(OpBuilder &builder, Value pointer, unsigned axis,
                         int64_t lanes) {
  Operation *copy = builder.clone(*pointer.getDefiningOp());
  if (lanes > 1)
    setHint(copy, "tt.contiguity", axis, lanes);
  setHint(copy, "tt.divisibility", axis, lanes * getPointeeBytes(pointer));
  return copy->getResult(0);
}
