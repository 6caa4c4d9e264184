//===- LowerDescriptors.cpp - Descriptors and block pointers as masks -----===//

#include "Prepare/Builders.h"
#include "Prepare/Passes.h"
#include "Prepare/PreparedIR.h"

#include "KernelABI.h"

namespace graft::cpu {

static_assert(kStrides - kShape == kMaxDescriptorRank &&
              kOffsets * sizeof(int64_t) == sizeof(HostDescriptor));

using Builder = ImplicitLocOpBuilder;

static RankedTensorType getBlockType(Value record) {
  if (auto type = dyn_cast<tt::TensorDescType>(record.getType()))
    return type.getBlockType();
  return cast<RankedTensorType>(tt::getPointeeType(record.getType()));
}

static Type getSignlessElement(Value record) {
  Type type = getBlockType(record).getElementType();
  if (auto integer = dyn_cast<IntegerType>(type))
    return IntegerType::get(type.getContext(), integer.getWidth());
  return type;
}

static Value constant(Builder &b, int64_t value) {
  return arith::ConstantIntOp::create(b, value, 64);
}

static Value extend(Builder &b, Value value) {
  if (getElementTypeOrSelf(value).isInteger(64))
    return value;
  return arith::ExtSIOp::create(b, withElement(value.getType(), b.getI64Type()),
                                value);
}

/// Goes back from `record` through each `tt.advance`, and each finished loop
/// that only advances it.
static Value getUnadvanced(Value record) {
  if (auto advance = record.getDefiningOp<tt::AdvanceOp>())
    return getUnadvanced(advance.getPtr());
  auto loop = record.getDefiningOp<scf::ForOp>();
  if (!loop)
    return record;
  BlockArgument carried =
      loop.getRegionIterArg(cast<OpResult>(record).getResultNumber());
  if (getUnadvanced(loop.getTiedLoopYieldedValue(carried)->get()) != carried)
    return record;
  return getUnadvanced(loop.getTiedLoopInit(carried)->get());
}

/// As `getUnadvanced`, but also leaves the loops that `record` is inside.
static Value getOrigin(Value record) {
  record = getUnadvanced(record);
  auto carried = dyn_cast<BlockArgument>(record);
  auto loop = dyn_cast<scf::ForOp>(record.getParentBlock()->getParentOp());
  if (carried && loop &&
      getUnadvanced(loop.getTiedLoopYieldedValue(carried)->get()) == carried)
    return getOrigin(loop.getTiedLoopInit(carried)->get());
  return record;
}

/// Looks through to the op that made `record` if it can, so that constant
/// strides stay constant.
static Value getField(Builder &b, Value record, unsigned field) {
  if (field < kOffsets)
    record = getOrigin(record);
  auto pick = [&](ValueRange values, unsigned first) {
    return field - first < values.size() ? extend(b, values[field - first])
                                         : constant(b, 0);
  };
  auto common = [&](auto make) -> Value {
    if (field == kBase)
      return make.getBase();
    return field < kStrides ? pick(make.getShape(), kShape)
                            : pick(make.getStrides(), kStrides);
  };
  if (auto make = record.getDefiningOp<tt::MakeTensorDescOp>())
    return field == kPadWithNaN
               ? constant(b, make.getPadding() == tt::PaddingOption::PAD_NAN)
               : common(make);
  if (auto make = record.getDefiningOp<tt::MakeTensorPtrOp>())
    return field >= kOffsets ? pick(make.getOffsets(), kOffsets) : common(make);
  if (auto advance = record.getDefiningOp<tt::AdvanceOp>())
    return arith::AddIOp::create(b, getField(b, advance.getPtr(), field),
                                 pick(advance.getOffsets(), kOffsets));
  Type type = b.getI64Type();
  if (field == kBase)
    type = tt::PointerType::get(getSignlessElement(record));
  auto read = UnrealizedConversionCastOp::create(b, type, record);
  read->setAttr(kFieldAttr, b.getI32IntegerAttr(static_cast<int32_t>(field)));
  return read.getResult(0);
}

namespace {
struct Window {
  Value pointers;
  Value mask;
};
} // namespace

/// An entry of `starts` is the first position along its dimension, or a block
/// of all the positions.
static Window makeWindow(Builder &b, Value record, ValueRange starts,
                         ArrayRef<int64_t> shape, ArrayRef<int32_t> checked) {
  Window window{splat(b, getField(b, record, kBase), shape), nullptr};
  for (auto [dim, extent] : llvm::enumerate(shape)) {
    Value positions = extend(b, starts[dim]);
    if (!isBlock(positions)) {
      Value lanes = tt::MakeRangeOp::create(
          b, RankedTensorType::get(extent, b.getI32Type()), 0, extent);
      positions = arith::AddIOp::create(b, splat(b, positions, extent),
                                        extend(b, lanes));
    }
    SmallVector<int64_t> thin(shape.size(), 1);
    thin[dim] = extent;
    positions = tt::ReshapeOp::create(b, thin, positions);
    auto widen = [&](Value line) -> Value {
      return tt::BroadcastOp::create(
          b, RankedTensorType::get(shape, getElementTypeOrSelf(line)), line);
    };
    Value offsets = widen(positions);
    // A descriptor's last stride is 1 by contract.
    if (dim + 1 < shape.size() || !isa<tt::TensorDescType>(record.getType()))
      offsets = arith::MulIOp::create(
          b, offsets, splat(b, getField(b, record, kStrides + dim), shape));
    window.pointers = tt::AddPtrOp::create(b, window.pointers.getType(),
                                           window.pointers, offsets);
    if (!llvm::is_contained(checked, static_cast<int32_t>(dim)))
      continue;
    auto require = [&](arith::CmpIPredicate predicate, Value limit) {
      Value holds = widen(arith::CmpIOp::create(b, predicate, positions,
                                                splat(b, limit, thin)));
      window.mask =
          window.mask ? arith::AndIOp::create(b, window.mask, holds) : holds;
    };
    require(arith::CmpIPredicate::sge, constant(b, 0));
    require(arith::CmpIPredicate::slt, getField(b, record, kShape + dim));
  }
  return window;
}

static Window makeDescriptorWindow(Builder &b, Value descriptor,
                                   ValueRange starts, ArrayRef<int64_t> shape) {
  auto all = llvm::to_vector(llvm::seq(static_cast<int32_t>(shape.size())));
  return makeWindow(b, descriptor, starts, shape, all);
}

static Window makeBlockWindow(Builder &b, Value pointer,
                              ArrayRef<int32_t> checked) {
  ArrayRef<int64_t> shape = getBlockType(pointer).getShape();
  SmallVector<Value> starts;
  for (unsigned dim = 0; dim < shape.size(); ++dim)
    starts.push_back(getField(b, pointer, kOffsets + dim));
  return makeWindow(b, pointer, starts, shape, checked);
}

static Value isSet(Builder &b, Value flag) {
  return b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ne, flag,
                                       constant(b, 0));
}

static Value load(Builder &b, const Window &window, Value padWithNaN) {
  Type element =
      getElementTypeOrSelf(tt::getPointeeType(window.pointers.getType()));
  Value other = arith::ConstantOp::create(b, b.getZeroAttr(element));
  if (auto type = dyn_cast<FloatType>(element)) {
    Value nan = arith::ConstantFloatOp::create(
        b, type, APFloat::getNaN(type.getFloatSemantics()));
    other = arith::SelectOp::create(b, isSet(b, padWithNaN), nan, other);
  }
  other = window.mask ? splat(b, other, getShape(window.pointers)) : nullptr;
  return tt::LoadOp::create(b, window.pointers, window.mask, other,
                            tt::CacheModifier::NONE, tt::EvictionPolicy::NORMAL,
                            false);
}

static Value roundToTF32(Builder &b, Value value, Value wanted) {
  auto type = cast<RankedTensorType>(value.getType());
  auto word = [&](int32_t bits) {
    return splat(b, arith::ConstantIntOp::create(b, bits, 32), type.getShape());
  };
  Value bits = tt::BitcastOp::create(b, type.clone(b.getI32Type()), value);
  Value odd = arith::AndIOp::create(
      b, arith::ShRUIOp::create(b, bits, word(13)), word(1));
  Value half = arith::AddIOp::create(b, odd, word(0xFFF));
  bits = arith::AndIOp::create(b, arith::AddIOp::create(b, bits, half),
                               word(~0x1FFF));
  Value isNumber =
      arith::CmpFOp::create(b, arith::CmpFPredicate::ORD, value, value);
  Value rounded = arith::SelectOp::create(
      b, isNumber, tt::BitcastOp::create(b, type, bits), value);
  return arith::SelectOp::create(b, isSet(b, wanted), rounded, value);
}

static Value loadDescriptor(Builder &b, Value descriptor, ValueRange starts,
                            ArrayRef<int64_t> shape) {
  Value value = load(b, makeDescriptorWindow(b, descriptor, starts, shape),
                     getField(b, descriptor, kPadWithNaN));
  if (!getElementTypeOrSelf(value).isF32())
    return value;
  return roundToTF32(b, value, getField(b, descriptor, kRoundToTF32));
}

static Value reshape(Builder &b, Value value, ArrayRef<int64_t> shape) {
  return b.createOrFold<tt::ReshapeOp>(shape, value);
}

static void store(Builder &b, const Window &window, Value value) {
  tt::StoreOp::create(b, window.pointers,
                      reshape(b, value, getShape(window.pointers)), window.mask,
                      tt::CacheModifier::NONE, tt::EvictionPolicy::NORMAL);
}

static std::optional<tt::RMWOp> getUpdate(tt::DescriptorReduceOp reduce) {
  using Kind = tt::DescriptorReduceKind;
  Type element = getBlockType(reduce.getDesc()).getElementType();
  bool isUnsigned = element.isUnsignedInteger();
  switch (reduce.getKind()) {
  case Kind::ADD:
    return isa<FloatType>(element) ? tt::RMWOp::FADD : tt::RMWOp::ADD;
  case Kind::MIN:
    return isUnsigned ? tt::RMWOp::UMIN : tt::RMWOp::MIN;
  case Kind::MAX:
    return isUnsigned ? tt::RMWOp::UMAX : tt::RMWOp::MAX;
  case Kind::AND:
    return tt::RMWOp::AND;
  case Kind::OR:
    return tt::RMWOp::OR;
  case Kind::XOR:
    return tt::RMWOp::XOR;
  default:
    return std::nullopt;
  }
}

static LogicalResult lowerAccess(Operation *op) {
  Builder b(op->getLoc(), op);
  Value record = op->getOperand(0);
  ArrayRef<int64_t> shape = getBlockType(record).getShape();
  Value result;
  if (auto read = dyn_cast<tt::LoadOp>(op)) {
    result = load(b, makeBlockWindow(b, record, read.getBoundaryCheck()),
                  constant(b, read.getPadding() == tt::PaddingOption::PAD_NAN));
  } else if (auto write = dyn_cast<tt::StoreOp>(op)) {
    store(b, makeBlockWindow(b, record, write.getBoundaryCheck()),
          write.getValue());
  } else if (auto read = dyn_cast<tt::DescriptorLoadOp>(op)) {
    result = reshape(b, loadDescriptor(b, record, read.getIndices(), shape),
                     getShape(read));
  } else if (auto write = dyn_cast<tt::DescriptorStoreOp>(op)) {
    store(b, makeDescriptorWindow(b, record, write.getIndices(), shape),
          write.getSrc());
  } else if (auto gather = dyn_cast<tt::DescriptorGatherOp>(op)) {
    result =
        loadDescriptor(b, record, {gather.getXOffsets(), gather.getYOffset()},
                       getShape(gather));
  } else if (auto scatter = dyn_cast<tt::DescriptorScatterOp>(op)) {
    store(b,
          makeDescriptorWindow(b, record,
                               {scatter.getXOffsets(), scatter.getYOffset()},
                               getShape(scatter.getSrc())),
          scatter.getSrc());
  } else {
    auto reduce = cast<tt::DescriptorReduceOp>(op);
    std::optional<tt::RMWOp> update = getUpdate(reduce);
    if (!update)
      return op->emitError("the CPU back end has no descriptor reduction ")
             << stringifyEnum(reduce.getKind());
    Window window = makeDescriptorWindow(b, record, reduce.getIndices(), shape);
    Value value = reshape(b, reduce.getSrc(), shape);
    tt::AtomicRMWOp::create(b, value.getType(), *update, window.pointers, value,
                            window.mask, tt::MemSemantic::RELAXED,
                            tt::MemSyncScope::GPU);
  }
  if (result)
    op->getResult(0).replaceAllUsesWith(result);
  op->erase();
  return success();
}

static LogicalResult lowerDescriptors(tt::FuncOp kernel) {
  SmallVector<Operation *> accesses;
  SmallVector<Operation *> makers;
  kernel.walk([&](Operation *op) {
    if (isa<tt::MakeTensorDescOp, tt::MakeTensorPtrOp, tt::AdvanceOp>(op))
      makers.push_back(op);
    else if (isa<tt::DescriptorLoadOp, tt::DescriptorStoreOp,
                 tt::DescriptorGatherOp, tt::DescriptorScatterOp,
                 tt::DescriptorReduceOp>(op) ||
             (isa<tt::LoadOp, tt::StoreOp>(op) &&
              tt::isTensorPointerType(op->getOperand(0).getType())))
      accesses.push_back(op);
  });
  for (Operation *op : accesses) {
    if (getBlockType(op->getOperand(0)).getRank() > kMaxDescriptorRank)
      return op->emitError("a descriptor or block pointer may have at most ")
             << kMaxDescriptorRank << " dimensions";
    if (failed(lowerAccess(op)))
      return failure();
  }
  // getField looks into the makers, so erase none until all have been read.
  SmallVector<Operation *> records;
  for (Operation *op : makers) {
    Builder b(op->getLoc(), op);
    SmallVector<Value> fields;
    for (unsigned field = 0; field < kFieldCount; ++field)
      fields.push_back(getField(b, op->getResult(0), field));
    records.push_back(
        UnrealizedConversionCastOp::create(b, op->getResultTypes(), fields));
  }
  for (auto [op, record] : llvm::zip(makers, records)) {
    op->replaceAllUsesWith(record);
    op->erase();
  }
  return success();
}

#define GEN_PASS_DEF_LOWERDESCRIPTORS
#include "Passes.h.inc"

namespace {
struct LowerDescriptorsPass : impl::LowerDescriptorsBase<LowerDescriptorsPass> {
  void runOnOperation() override {
    if (failed(lowerDescriptors(getOperation())))
      signalPassFailure();
  }
};
} // namespace

} // namespace graft::cpu
