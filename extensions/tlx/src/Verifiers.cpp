//===- Verifiers.cpp - What each op requires of its own operands ----------===//
//
// A kernel's author can break most of these rules, so the messages use the
// language's words.
//
//===----------------------------------------------------------------------===//

#include "Tlx.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/Support/InterleavedRange.h"

using namespace mlir;

namespace graft::tlx {

static constexpr int64_t kBulkGrain = 16;
static constexpr int64_t kMaxBarrierCount = (1 << 20) - 1;

static InFlightDiagnostic refuse(Operation *op) {
  return emitError(op->getLoc());
}

static std::string spell(ArrayRef<int64_t> shape) {
  return llvm::interleaved(shape, "x").str();
}

LogicalResult ViewType::verify(function_ref<InFlightDiagnostic()> emitError,
                               Type elementType, ArrayRef<int64_t> shape,
                               ArrayRef<int64_t> tile, bool transposed) {
  if (!elementType.isIntOrFloat() || elementType.getIntOrFloatBitWidth() % 8)
    return emitError() << "a view's elements must be whole bytes";
  if (shape.empty() || shape.size() != tile.size())
    return emitError() << "a view must have the rank of its tile, at least 1";
  int64_t bits = 0;
  for (auto [part, whole] : llvm::zip(shape, tile)) {
    if (part < 1 || !llvm::isPowerOf2_64(part) || !llvm::isPowerOf2_64(whole) ||
        part > whole)
      return emitError() << "a view's extents must be powers of two, and no "
                            "more than its tile's";
    bits += llvm::Log2_64(whole);
  }
  if (bits > 32)
    return emitError() << "a buffer of " << spell(tile) << " is far too large";
  if (transposed && shape.size() != 2)
    return emitError() << "only a matrix can be transposed";
  if (shape != tile && shape.size() > 2)
    return emitError() << "only a matrix or a vector can be sliced";
  return success();
}

//===----------------------------------------------------------------------===//
// Buffers
//===----------------------------------------------------------------------===//

LogicalResult AllocOp::verify() {
  if (getView().isSlice() || getView().getTransposed())
    return emitOpError("must allocate whole tiles");
  return success();
}

LogicalResult IndexOp::verify() {
  if (!llvm::isPowerOf2_64(getStride()))
    return emitOpError("needs a stride that is a power of two");
  return success();
}

LogicalResult SliceOp::verify() {
  ViewType view = getView();
  if (getOffsets().size() != view.getShape().size() || getOffsets().size() > 2)
    return refuse(*this) << "only a matrix or a vector can be sliced";
  for (auto [offset, size, whole] :
       llvm::zip(getOffsets(), view.getShape(), view.getTile()))
    if (offset < 0 || offset % size || offset + size > whole)
      return refuse(*this) << "a slice of " << size
                           << " must start at a multiple of that, within its "
                              "buffer, and not at "
                           << offset;
  return success();
}

static LogicalResult verifyBlock(Operation *op, ViewType view, Value block) {
  if (block.getType() != view.getBlockType())
    return op->emitOpError("needs a ")
           << view.getBlockType() << ", not a " << block.getType();
  return success();
}

LogicalResult LoadOp::verify() {
  return verifyBlock(*this, getView(), getBlock());
}

LogicalResult StoreOp::verify() {
  return verifyBlock(*this, getView(), getBlock());
}

LogicalResult AsyncLoadOp::verify() {
  return verifyBlock(*this, getView(), getBlock());
}

//===----------------------------------------------------------------------===//
// Bulk copies
//===----------------------------------------------------------------------===//

/// A block that is longer than a box takes several instructions, and each of
/// these fills one run of shared memory.
static LogicalResult verifyDescriptor(Operation *op, Value descriptor,
                                      ValueRange indices) {
  ArrayRef<int64_t> shape = getBlockType(descriptor).getShape();
  if (indices.size() != shape.size())
    return op->emitOpError("needs an index for each axis of the descriptor");
  bool isSwizzled = getBlockLayout(descriptor).getSwizzleBytes();
  ArrayRef<int64_t> axes =
      shape.drop_back(isSwizzled).drop_while([](int64_t extent) {
        return extent == 1;
      });
  if (!axes.empty() && llvm::any_of(axes.drop_front(), [](int64_t extent) {
        return extent > kMaxBoxExtent;
      }))
    return refuse(op)
           << "a block of " << spell(shape)
           << " cannot be copied, since an inner axis is longer than "
           << kMaxBoxExtent;
  return success();
}

static LogicalResult verifyCopy(Operation *op, Value descriptor,
                                ValueRange indices, ViewType view) {
  if (failed(verifyDescriptor(op, descriptor, indices)))
    return failure();
  TileLayout block = getBlockLayout(descriptor), tile = view.getLayout();
  if (block.elementBytes != tile.elementBytes)
    return op->emitOpError("needs a buffer of the descriptor's elements");
  if (view.getTransposed())
    return refuse(op) << "a descriptor cannot transpose; copy the buffer as it "
                         "is, and use local_trans where it is read";
  if (block.rows != view.getRows() || block.columns != view.getColumns())
    return refuse(op) << "the descriptor's block is "
                      << spell(getBlockType(descriptor).getShape())
                      << ", and the buffer is " << spell(view.getShape());
  if (block.getSwizzleBytes() != tile.getSwizzleBytes() ||
      (block.getStripColumns() != tile.getStripColumns() && block.rows > 1))
    return refuse(op) << "a descriptor cannot copy a " << spell(view.getShape())
                      << " slice of this " << spell(view.getTile())
                      << " buffer, since its rows do not lie together";
  return success();
}

LogicalResult DescriptorLoadOp::verify() {
  return verifyCopy(*this, getDescriptor(), getIndices(), getView());
}

LogicalResult DescriptorStoreOp::verify() {
  Type type = getView().getElementType();
  StringRef how = getReduce();
  bool isWide = type.isInteger(32) || type.isInteger(64);
  bool isHalf = type.isF16() || type.isBF16();
  bool isSignedLong = type.isInteger(64) && getIsSigned();
  bool isSupported = how.empty() || (isWide && !isSignedLong);
  if (how == "add")
    isSupported |= isHalf || type.isF32();
  else if (how == "min" || how == "max")
    isSupported = isHalf || isWide;
  if (!isSupported)
    return refuse(*this) << "a descriptor store cannot reduce "
                         << (isSignedLong ? "signed " : "") << type << " by '"
                         << how << "'";
  return verifyCopy(*this, getDescriptor(), getIndices(), getView());
}

LogicalResult DescriptorPrefetchOp::verify() {
  return verifyDescriptor(*this, getDescriptor(), getIndices());
}

static LogicalResult verifyBulk(Operation *op, ViewType view, Value bytes) {
  if (view.getShape().size() != 1)
    return refuse(op) << "a bulk copy takes a vector, and this buffer is "
                      << spell(view.getShape());
  std::optional<int64_t> size = getConstantIntValue(bytes);
  if (size && (*size < 0 || *size % kBulkGrain || *size > view.getBytes()))
    return refuse(op) << "a bulk copy's size must be a multiple of "
                      << kBulkGrain << " up to the buffer's " << view.getBytes()
                      << " bytes, and is " << *size;
  return success();
}

LogicalResult BulkLoadOp::verify() {
  return verifyBulk(*this, getView(), getBytes());
}

LogicalResult BulkStoreOp::verify() {
  return verifyBulk(*this, getView(), getBytes());
}

//===----------------------------------------------------------------------===//
// Barriers
//===----------------------------------------------------------------------===//

/// A GPU counts an arrival as that of a warp's threads.
static LogicalResult verifyArrivals(Operation *op, uint64_t arrivals) {
  if (arrivals > kMaxBarrierCount / kWarpThreads)
    return refuse(op) << "a barrier counts at most "
                      << kMaxBarrierCount / kWarpThreads << " arrivals";
  return success();
}

LogicalResult AllocBarriersOp::verify() {
  return verifyArrivals(*this, getArrivals());
}

LogicalResult BarrierArriveOp::verify() {
  return verifyArrivals(*this, getCount());
}

LogicalResult BarrierExpectOp::verify() {
  std::optional<int64_t> bytes = getConstantIntValue(getBytes());
  if (bytes && (*bytes < 0 || *bytes > kMaxBarrierCount || *bytes % kBulkGrain))
    return refuse(*this) << "no copies come to " << *bytes
                         << " bytes; a barrier can expect a multiple of "
                         << kBulkGrain << " up to " << kMaxBarrierCount;
  return success();
}

LogicalResult NamedBarrierOp::verify() {
  std::optional<int64_t> threads = getConstantIntValue(getThreads());
  if (threads && (*threads <= 0 || *threads % kWarpThreads))
    return refuse(*this) << "a named barrier counts the threads of whole "
                            "warps, so it cannot count to "
                         << *threads;
  return success();
}

//===----------------------------------------------------------------------===//
// Dots
//===----------------------------------------------------------------------===//

static bool isFloat8(Type type) {
  return isa<Float8E4M3FNType, Float8E5M2Type>(type);
}

static bool canMultiply(Type a, Type b, Type sum) {
  if (isFloat8(a) && isFloat8(b))
    return sum.isF32() || sum.isF16();
  if (a != b)
    return false;
  if (a.isInteger(8))
    return sum.isInteger(32);
  if (a.isF16())
    return sum.isF32() || sum.isF16();
  return (a.isBF16() || a.isF32()) && sum.isF32();
}

/// `isKMajor` says that the rows in memory run along the axis that is summed.
static LogicalResult verifyOperand(DotOp dot, StringRef name, ViewType view,
                                   bool isKMajor) {
  if (view.cutsSwizzle())
    return refuse(dot) << "the tensor cores read " << name
                       << "'s buffer in pieces of 8x"
                       << view.getLayout().getStripColumns()
                       << ", which this slice of " << spell(view.getShape())
                       << " cuts";
  if (!isKMajor && view.getLayout().elementBytes != 2)
    return refuse(dot) << "for " << view.getElementType()
                       << " the tensor cores need K contiguous in " << name
                       << "; "
                       << (name == "B" ? "hold B as NxK, and pass local_trans "
                                         "of it"
                                       : "hold A as MxK");
  return success();
}

LogicalResult DotOp::verify() {
  if (getAView().has_value() == isa<RankedTensorType>(getA().getType()))
    return emitOpError("needs an a_view if, and only if, `a` is a buffer");
  RankedTensorType a = getABlockType(), b = getBView().getBlockType();
  auto sum = cast<RankedTensorType>(getAcc().getType());
  if (a.getRank() != 2 || b.getRank() != 2 ||
      a.getDimSize(1) != b.getDimSize(0) ||
      sum.getShape() != ArrayRef{a.getDimSize(0), b.getDimSize(1)})
    return refuse(*this) << "a dot cannot multiply " << spell(a.getShape())
                         << " by " << spell(b.getShape()) << " into "
                         << spell(sum.getShape());
  if (!canMultiply(a.getElementType(), b.getElementType(),
                   sum.getElementType()))
    return refuse(*this) << "the tensor cores cannot multiply "
                         << a.getElementType() << " by " << b.getElementType()
                         << " into " << sum.getElementType();
  int64_t leastK = 256 / a.getElementTypeBitWidth();
  if (a.getDimSize(0) < 64 || b.getDimSize(1) < 16 || a.getDimSize(1) < leastK)
    return refuse(*this) << "a dot of " << a.getElementType()
                         << " needs M >= 64, N >= 16 and K >= " << leastK
                         << ", and this one multiplies " << spell(a.getShape())
                         << " by " << spell(b.getShape());
  if (std::optional<ViewType> view = getAView())
    if (failed(verifyOperand(*this, "A", *view, !view->getTransposed())))
      return failure();
  return verifyOperand(*this, "B", getBView(), getBView().getTransposed());
}

//===----------------------------------------------------------------------===//
// Tasks
//===----------------------------------------------------------------------===//

LogicalResult TasksOp::verify() {
  if ((*this)->getParentOfType<TasksOp>())
    return refuse(*this) << "async_tasks cannot be nested";
  return success();
}

LogicalResult TaskOp::verify() {
  if (!llvm::isPowerOf2_64(getWarps()))
    return emitOpError("needs a number of warps that is a power of two");
  if (getRegisters() % 8)
    return refuse(*this) << "a register budget must be a multiple of 8, and "
                            "this one is "
                         << static_cast<int64_t>(getRegisters());
  return success();
}

} // namespace graft::tlx
