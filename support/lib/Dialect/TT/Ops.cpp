//===- Ops.cpp - Builders, verifiers and folds of tt ops ------------------===//

#include "graft/Dialect/TT/Utils.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/FunctionImplementation.h"

using namespace mlir;
using namespace mlir::triton;

using Shape = SmallVector<int64_t>;

/// A copy, which the caller may change.
static Shape shapeOf(Value value) { return Shape(graft::getShape(value)); }

/// Builders that infer a type give it no layout, so they are for TTIR.
static Type withShape(Value like, ArrayRef<int64_t> shape) {
  return RankedTensorType::get(shape, getElementTypeOrSelf(like));
}

static LogicalResult expectShape(Operation *op, ArrayRef<int64_t> expected) {
  for (Value result : op->getResults())
    if (shapeOf(result) != Shape(expected))
      return op->emitOpError("result must have the shape [") << expected << "]";
  return success();
}

static LogicalResult expectAxis(Operation *op, uint32_t axis, size_t count) {
  if (axis < count)
    return success();
  return op->emitOpError("axis ") << axis << " must be below " << count;
}

/// Folds an op that only rearranges `source`, if that is a splat constant.
static OpFoldResult foldRearranged(Attribute source, RankedTensorType type) {
  if (auto splat = dyn_cast_or_null<SplatElementsAttr>(source))
    return splat.resizeSplat(type);
  return {};
}

LogicalResult MakeRangeOp::verify() {
  return expectShape(*this, getEndAttr().getInt() - getStartAttr().getInt());
}

OpFoldResult SplatOp::fold(FoldAdaptor adaptor) {
  if (!isa_and_nonnull<IntegerAttr, FloatAttr>(adaptor.getSrc()))
    return {};
  return SplatElementsAttr::get(getType(), adaptor.getSrc());
}

LogicalResult UnsplatOp::verify() {
  if (getSrc().getType().getNumElements() != 1)
    return emitOpError("source must have one element");
  return success();
}

LogicalResult BroadcastOp::verify() {
  Shape from = shapeOf(getSrc()), to = shapeOf(getResult());
  if (!llvm::equal(from, to, [](auto a, auto b) { return a == b || a == 1; }))
    return emitOpError("may only stretch axes of size 1");
  return success();
}

OpFoldResult BroadcastOp::fold(FoldAdaptor adaptor) {
  if (getSrc().getType() == getType())
    return getSrc();
  return foldRearranged(adaptor.getSrc(), getType());
}

static Shape expandedShape(Value source, unsigned axis) {
  Shape shape = shapeOf(source);
  shape.insert(shape.begin() + axis, 1);
  return shape;
}

void ExpandDimsOp::build(OpBuilder &builder, OperationState &state, Value src,
                         int axis) {
  build(builder, state, withShape(src, expandedShape(src, axis)), src, axis);
}

LogicalResult ExpandDimsOp::verify() {
  if (failed(expectAxis(*this, getAxis(), shapeOf(getSrc()).size() + 1)))
    return failure();
  return expectShape(*this, expandedShape(getSrc(), getAxis()));
}

OpFoldResult ExpandDimsOp::fold(FoldAdaptor adaptor) {
  return foldRearranged(adaptor.getSrc(), getType());
}

void ReshapeOp::build(OpBuilder &builder, OperationState &state,
                      ArrayRef<int64_t> shape, Value src, bool allowReorder) {
  build(builder, state, withShape(src, shape), src, allowReorder);
}

LogicalResult ReshapeOp::verify() {
  if (getSrc().getType().getNumElements() != getType().getNumElements())
    return emitOpError("must keep the number of elements");
  return success();
}

OpFoldResult ReshapeOp::fold(FoldAdaptor adaptor) {
  if (getSrc().getType() == getType() && !getAllowReorder())
    return getSrc();
  return foldRearranged(adaptor.getSrc(), getType());
}

void TransOp::build(OpBuilder &builder, OperationState &state, Value src,
                    ArrayRef<int32_t> order) {
  Shape shape = applyPermutation(shapeOf(src), Shape(order));
  build(builder, state, withShape(src, shape), src, order);
}

LogicalResult TransOp::verify() {
  Shape from = shapeOf(getSrc()), order(getOrder());
  if (!llvm::equal(llvm::seq<int64_t>(from.size()), [&] {
        Shape sorted = order;
        llvm::sort(sorted);
        return sorted;
      }()))
    return emitOpError("order must be a permutation of the axes");
  return expectShape(*this, applyPermutation(from, order));
}

OpFoldResult TransOp::fold(FoldAdaptor adaptor) {
  if (llvm::is_sorted(getOrder()) && getSrc().getType() == getType())
    return getSrc();
  return foldRearranged(adaptor.getSrc(), getType());
}

static Shape joinedShape(Value half) {
  Shape shape = shapeOf(half);
  shape.push_back(2);
  return shape;
}

void JoinOp::build(OpBuilder &builder, OperationState &state, Value lhs,
                   Value rhs) {
  build(builder, state, withShape(lhs, joinedShape(lhs)), lhs, rhs);
}

LogicalResult JoinOp::verify() {
  return expectShape(*this, joinedShape(getLhs()));
}

void SplitOp::build(OpBuilder &builder, OperationState &state, Value src) {
  Type half = withShape(src, ArrayRef(shapeOf(src)).drop_back());
  build(builder, state, half, half, src);
}

LogicalResult SplitOp::verify() {
  if (shapeOf(getSrc()) != joinedShape(getOutLHS()))
    return emitOpError("must remove a last axis of size 2");
  return success();
}

void GatherOp::build(OpBuilder &builder, OperationState &state, Value src,
                     Value indices, int axis) {
  build(builder, state, withShape(src, shapeOf(indices)), src, indices, axis);
}

LogicalResult GatherOp::verify() {
  Shape expected = shapeOf(getSrc());
  if (failed(expectAxis(*this, getAxis(), expected.size())))
    return failure();
  if (expected.size() == shapeOf(getIndices()).size())
    expected[getAxis()] = getType().getDimSize(getAxis());
  return expectShape(*this, expected);
}

LogicalResult DotOp::verify() {
  Shape a = shapeOf(getA()), b = shapeOf(getB());
  if (a.size() < 2 || a.size() != b.size() || a.back() != b[b.size() - 2])
    return emitOpError("operands must be matrices with a common inner size");
  a.back() = b.back();
  return expectShape(*this, a);
}

static Shape reducedShape(Value source, unsigned axis) {
  Shape shape = shapeOf(source);
  shape.erase(shape.begin() + axis);
  return shape;
}

static LogicalResult verifyCombiner(Operation *op, uint32_t axis) {
  if (op->getNumOperands() == 0 || op->getNumOperands() != op->getNumResults())
    return op->emitOpError("needs one result for each operand");
  if (failed(expectAxis(op, axis, shapeOf(op->getOperand(0)).size())))
    return failure();
  auto elements = llvm::map_to_vector(
      op->getOperands(), [](Value v) { return getElementTypeOrSelf(v); });
  Block &body = op->getRegion(0).front();
  if (!llvm::equal(body.getArgumentTypes(),
                   llvm::concat<Type>(elements, elements)) ||
      !llvm::equal(body.getTerminator()->getOperandTypes(), elements))
    return op->emitOpError("combiner must map two sets of elements to one");
  return success();
}

void ReduceOp::build(OpBuilder &builder, OperationState &state, ValueRange srcs,
                     int axis) {
  SmallVector<Type> types;
  for (Value src : srcs) {
    Shape shape = reducedShape(src, axis);
    types.push_back(shape.empty() ? getElementTypeOrSelf(src)
                                  : withShape(src, shape));
  }
  build(builder, state, types, srcs, axis);
}

LogicalResult ReduceOp::verifyRegions() {
  if (failed(verifyCombiner(*this, getAxis())))
    return failure();
  return expectShape(*this, reducedShape(getOperand(0), getAxis()));
}

Operation *ReduceOp::getSingleCombiner() {
  Block *body = getBody();
  Operation *combiner = &body->front();
  if (getNumOperands() != 1 || body->getOperations().size() != 2 ||
      !llvm::equal(body->back().getOperands(), combiner->getResults()) ||
      !llvm::equal(combiner->getOperands(), body->getArguments()))
    return nullptr;
  return combiner;
}

LogicalResult ScanOp::verifyRegions() {
  return verifyCombiner(*this, getAxis());
}

OpFoldResult AddPtrOp::fold(FoldAdaptor adaptor) {
  if (matchPattern(adaptor.getOffset(), m_Zero()))
    return getPtr();
  return {};
}

void LoadOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  effects.emplace_back(MemoryEffects::Read::get(), &getPtrMutable(),
                       GlobalMemory::get());
  if (getIsVolatile())
    effects.emplace_back(MemoryEffects::Write::get());
}

ParseResult FuncOp::parse(OpAsmParser &parser, OperationState &result) {
  return function_interface_impl::parseFunctionOp(
      parser, result, /*allowVariadic=*/false,
      getFunctionTypeAttrName(result.name),
      [](Builder &builder, ArrayRef<Type> inputs, ArrayRef<Type> results,
         function_interface_impl::VariadicFlag,
         std::string &) { return builder.getFunctionType(inputs, results); },
      getArgAttrsAttrName(result.name), getResAttrsAttrName(result.name));
}

void FuncOp::print(OpAsmPrinter &printer) {
  function_interface_impl::printFunctionOp(
      printer, *this, /*isVariadic=*/false, getFunctionTypeAttrName(),
      getArgAttrsAttrName(), getResAttrsAttrName());
}

Operation *CallOp::resolveCallable() { return resolveCallableInTable(nullptr); }

Operation *CallOp::resolveCallableInTable(SymbolTableCollection *symbols) {
  Operation *table = (*this)->getParentWithTrait<OpTrait::SymbolTable>();
  if (!table)
    return nullptr;
  return symbols ? symbols->lookupSymbolIn(table, getCalleeAttr())
                 : SymbolTable::lookupSymbolIn(table, getCalleeAttr());
}

LogicalResult CallOp::verifySymbolUses(SymbolTableCollection &symbols) {
  Operation *callee = resolveCallableInTable(&symbols);
  if (!callee)
    return emitOpError("calls ") << getCalleeAttr() << ", which is not defined";
  auto func = dyn_cast<FuncOp>(callee);
  if (func && (getOperandTypes() != TypeRange(func.getArgumentTypes()) ||
               getResultTypes() != TypeRange(func.getResultTypes())))
    return emitOpError("must have the callee's type ")
           << func.getFunctionType();
  return success();
}

LogicalResult ReturnOp::verify() {
  if (getOperandTypes() != TypeRange(getParentOp().getResultTypes()))
    return emitOpError("must return the function's result types");
  return success();
}
