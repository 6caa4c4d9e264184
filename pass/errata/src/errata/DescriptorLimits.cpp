//===- DescriptorLimits.cpp - Legal accesses that TMA cannot make ---------===//

#include "Descriptors.h"

#include "graft/Analysis/AxisFacts.h"

namespace errata {

/// TMA writes this many bytes at a time.
static constexpr int64_t kGranule = 16;

static bool hasWholeGranules(tt::MakeTensorDescOp make,
                             const graft::AxisAnalysis &facts) {
  Value length = make.getShape().back();
  // Each stride but the last must be a number of granules.
  if (llvm::any_of(make.getStrides().drop_back(), [&](Value stride) {
        return matchPattern(stride,
                            m_Op<arith::ExtSIOp>(matchers::m_Val(length)));
      }))
    return true;
  int64_t divisor =
      facts.get(length).empty() ? 1 : facts.get(length).front().divisibility;
  Type element = tt::getPointeeType(make.getBase().getType());
  return divisor >= kGranule / graft::getElementBytes(element);
}

static SmallVector<Operation *> getTileWrites(Search &search) {
  return llvm::filter_to_vector(search.all<Operation *>(), isDescriptorWrite);
}

/// A write of Gluon's or of tlx's, whose descriptor and offsets are not traced.
static bool isOwnTileWrite(Operation *op) {
  auto isAddressOfDescriptor = [](Value operand) {
    Operation *cast = operand.getDefiningOp();
    return cast && llvm::any_of(cast->getOperands(), isDescriptor);
  };
  if (auto assembly = dyn_cast<tt::ElementwiseInlineAsmOp>(op))
    return assembly.getAsmString().contains("d.global.shared::cta") &&
           llvm::any_of(op->getOperands(), isAddressOfDescriptor);
  return graft::isNamed(op, "ttng.async_tma_copy_local_to_global") ||
         graft::isNamed(op, "ttng.async_tma_scatter") ||
         graft::isNamed(op, "ttng.async_tma_reduce");
}

// These three only choose the kernels. Their cure is an edit of the PTX.
static Detector descriptorOverrun("descriptor-overrun", [](Search &search) {
  for (Operation *op : search.all<Operation *>())
    if (isOwnTileWrite(op))
      search.hit(op);
  SmallVector<Operation *> writes = getTileWrites(search);
  if (writes.empty())
    return;
  auto facts = graft::AxisAnalysis::prove(
      search.module, graft::AxisAnalysis::predict(search.module, {}),
      [](Value) { return false; });
  for (Operation *write : writes) {
    Makers made(write->getOperand(0));
    if (!made.isTraceable || !llvm::all_of(made.ops, [&](Operation *op) {
          return hasWholeGranules(cast<tt::MakeTensorDescOp>(op), facts);
        }))
      search.hit(write);
  }
});

static Detector descriptorUnderrun("descriptor-underrun", [](Search &search) {
  for (Operation *write : getTileWrites(search))
    if (!llvm::all_of(getStarts(write), [&](OpOperand &start) {
          return search.isNonNegativeInTiles(start.get());
        }))
      search.hit(write);
});

static Detector descriptorLogic("descriptor-int64-logic", [](Search &search) {
  using Kind = tt::DescriptorReduceKind;
  for (auto reduce : search.all<tt::DescriptorReduceOp>()) {
    Type element = reduce.getDesc().getType().getBlockType().getElementType();
    if (element.isInteger(64) && !element.isUnsignedInteger() &&
        llvm::is_contained({Kind::AND, Kind::OR, Kind::XOR}, reduce.getKind()))
      search.hit(reduce);
  }
});

static Value isEmpty(ImplicitLocOpBuilder &b, ValueRange extents) {
  Value least = extents.front();
  for (Value extent : extents.drop_front())
    least = b.createOrFold<arith::MinSIOp>(least, extent);
  return arith::CmpIOp::create(b, arith::CmpIPredicate::sle, least,
                               createInteger(b, least.getType(), 0));
}

// An empty descriptor gets one column, and its accesses start beyond that.
static Detector descriptorEmpty("descriptor-empty", [](Search &search) {
  if (search.all<tt::MakeTensorDescOp>().empty())
    return;
  graft::RangeAnalysis ranges(search.module);
  // A mark outlasts the rewrites that carry the extents.
  constexpr StringLiteral kMark = "errata.may_be_empty";
  for (auto make : search.all<tt::MakeTensorDescOp>())
    if (llvm::any_of(make.getShape(), [&](Value extent) {
          return ranges.getRange(extent).value_or(graft::Interval{}).min < 1;
        }))
      make->setAttr(kMark, UnitAttr::get(make.getContext()));
  bool canCure = visitExtents(
      search, [&](tt::MakeTensorDescOp make) { return make->hasAttr(kMark); },
      [](Operation *access, ValueRange extents) {
        ImplicitLocOpBuilder b(access->getLoc(), access);
        OpOperand &column = getStarts(access).back();
        column.set(arith::SelectOp::create(
            b, isEmpty(b, extents), createInteger(b, b.getI32Type(), kGranule),
            column.get()));
      });
  for (auto make : search.all<tt::MakeTensorDescOp>()) {
    if (!make->removeAttr(kMark) || !canCure || !search.hit(make))
      continue;
    ImplicitLocOpBuilder b(make.getLoc(), make);
    Value empty = isEmpty(b, make.getShape());
    Value one = createInteger(b, b.getI32Type(), 1);
    for (OpOperand &extent : make.getShapeMutable())
      extent.set(arith::SelectOp::create(b, empty, one, extent.get()));
  }
});

/// Which elements of what `read` gives are within the extents.
static Value isInside(ImplicitLocOpBuilder &b, Operation *read,
                      ValueRange extents) {
  SmallVector<int64_t> shape(getShape(read->getResult(0)));
  // Triton drops leading dimensions of one element from the result.
  shape.insert(shape.begin(), extents.size() - shape.size(), 1);
  auto maskType = RankedTensorType::get(shape, b.getI1Type());
  Value inside = createInteger(b, maskType, 1);
  for (auto [dim, start, extent] : llvm::enumerate(getStarts(read), extents)) {
    auto line = RankedTensorType::get(shape[dim], b.getI32Type());
    Value places = start.get();
    if (getShape(places).empty())
      places = arith::AddIOp::create(
          b, tt::SplatOp::create(b, line, places),
          tt::MakeRangeOp::create(b, line, 0, shape[dim]));
    else if (places.getType() != line)
      places = arith::ExtSIOp::create(b, line, places);
    Value length =
        arith::MaxSIOp::create(b, extent, createInteger(b, b.getI32Type(), 0));
    Value fits = arith::CmpIOp::create(b, arith::CmpIPredicate::ult, places,
                                       tt::SplatOp::create(b, line, length));
    SmallVector<int64_t> thin(shape.size(), 1);
    thin[dim] = shape[dim];
    inside = arith::AndIOp::create(
        b, inside,
        tt::BroadcastOp::create(b, maskType,
                                tt::ReshapeOp::create(b, thin, fits)));
  }
  return b.createOrFold<tt::ReshapeOp>(getShape(read->getResult(0)), inside);
}

static Detector descriptorFp8Nan("descriptor-fp8-nan", [](Search &search) {
  auto isChosen = [](tt::MakeTensorDescOp make) {
    return make.getPadding() == tt::PaddingOption::PAD_NAN &&
           isFp8(tt::getPointeeType(make.getBase().getType()));
  };
  auto pad = [](Operation *access, ValueRange extents) {
    if (!isDescriptorRead(access))
      return;
    ImplicitLocOpBuilder b(access->getLoc(), access->getNextNode());
    Value tile = access->getResult(0);
    Type bytes = withElement(tile.getType(), b.getI8Type());
    APFloat nan =
        APFloat::getNaN(cast<FloatType>(elementOf(tile)).getFloatSemantics());
    auto bits = tt::BitcastOp::create(b, bytes, tile);
    Value padded = arith::SelectOp::create(
        b, isInside(b, access, extents), bits,
        createInteger(b, bytes, nan.bitcastToAPInt().getSExtValue()));
    tile.replaceAllUsesExcept(tt::BitcastOp::create(b, tile.getType(), padded),
                              bits);
  };
  if (llvm::none_of(search.all<tt::MakeTensorDescOp>(), isChosen))
    return;
  bool canCure = visitExtents(search, isChosen, pad);
  for (auto make :
       llvm::filter_to_vector(search.all<tt::MakeTensorDescOp>(), isChosen)) {
    if (!canCure)
      search.refuse(
          make,
          "TMA cannot pad fp8 with NaN; make this descriptor where it is used");
    else if (search.hit(make))
      make.setPadding(tt::PaddingOption::PAD_ZERO);
  }
});

} // namespace errata
