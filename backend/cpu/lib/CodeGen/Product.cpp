//===- Product.cpp - Calls of the launcher's matrix products --------------===//

#include "CodeGen/IndexEvaluator.h"
#include "CodeGen/Nest.h"
#include "CodeGen/Ops.h"
#include "CodeGen/Prefetch.h"
#include "CodeGen/Window.h"
#include "Prepare/Builders.h"
#include "Products/ProductOps.h"

#include "mlir/IR/Dominance.h"
#include "llvm/IR/Module.h"

namespace graft::cpu {

static Reg getAddress(Kernel &k, const Buffer &buffer) {
  return k.runtime.getAddress(buffer, k.b.index(0));
}

static Reg getStrideBytes(Kernel &k, const Buffer &buffer) {
  return k.b.index(buffer.strides[0] * getElementBytes(buffer.element));
}

static Reg getCount(Kernel &k, Value scalar) {
  return k.b.CreateZExt(k.values.scalars.at(scalar), k.b.getInt64Ty());
}

static void emitSums(Kernel &k, Operation *op) {
  Buffer sums = k.values.buffers.at(op->getResult(0));
  for (Value addend : op->getOperands())
    if (!k.plan.isStored(addend) ||
        k.values.buffers.at(addend).offset != sums.offset)
      emitNest(k, Task{Task::Kind::Copy, nullptr, addend, sums});
}

static void emitBegin(Kernel &k, Operation *op) {
  auto &b = k.b;
  llvm::Constant *fields = llvm::ConstantDataArray::get(
      b.getContext(),
      op->getAttrOfType<DenseI32ArrayAttr>(kTypeAttr).asArrayRef());
  // Its address tells this product's packed factors from another's.
  Reg type = new llvm::GlobalVariable(
      *b.getFunction().getParent(), fields->getType(), /*isConstant=*/true,
      llvm::GlobalValue::PrivateLinkage, fields, "product");
  Value sums = op->getOperand(0);
  const Buffer &buffer = k.values.buffers.at(sums);
  k.runtime.call("graft_begin_product",
                 {getAddress(k, k.values.buffers.at(op->getResult(0))), type,
                  getAddress(k, buffer), getStrideBytes(k, buffer),
                  getCount(k, op->getOperand(1)),
                  getCount(k, op->getOperand(2)),
                  b.getInt32(sums.getDefiningOp()->getNumOperands() == 0)});
}

/// The store that `sums` reach through elementwise ops, if its rows are evenly
/// spaced and their place is known before `op`.
static std::optional<IndexExpr> findStore(Kernel &k, Value sums, Operation *op,
                                          int64_t &elementBytes) {
  DominanceInfo dominance;
  auto isUnknown = [&](const Atom &atom) {
    return atom.kind != Atom::Kind::Lane &&
           (!atom.view.value || isBlock(atom.view.value) ||
            !dominance.properlyDominates(atom.view.value, op));
  };
  SetVector<Operation *> users;
  users.insert_range(sums.getUsers());
  for (size_t i = 0; i < users.size(); ++i) {
    if (isElementwise(users[i]))
      users.insert_range(users[i]->getUsers());
    auto store = dyn_cast<tt::StoreOp>(users[i]);
    if (!store)
      continue;
    IndexExpr address = k.indices.getIndex(store.getPtr()).expr;
    elementBytes = getElementBytes(getPointee(store));
    if (!address.contains(isUnknown) && address.getStride(0) &&
        address.getStride(1) == IndexExpr(elementBytes))
      return address;
  }
  return std::nullopt;
}

/// `sums` is null if their store is not worth fetching.
static void emitFinish(Kernel &k, Operation *op, Value product, Value sums) {
  auto &b = k.b;
  Reg first = b.index(0);
  Reg stride = first;
  int64_t elementBytes = 0;
  if (auto address =
          sums ? findStore(k, sums, op, elementBytes) : std::nullopt) {
    k.values.unsettled.clear();
    Frame frame(k, getShape(sums), 1);
    IndexEvaluator block(frame, frame.origin);
    first = block.evaluate(*address);
    stride = block.evaluate(*address->getStride(0));
  }
  k.runtime.call("graft_finish_product",
                 {getAddress(k, k.values.buffers.at(product)),
                  b.CreateIntToPtr(first, b.getPtrTy()), stride,
                  b.index(elementBytes)});
}

namespace {
/// Emits a `kFactorsOp`.
class FactorsEmitter {
public:
  FactorsEmitter(Kernel &k, Operation *op)
      : k(k), b(k.b), op(op),
        type(getProductType(op->getOperand(kProduct).getDefiningOp())),
        pair(b.makeVariable(
                  llvm::ArrayType::get(b.getInt8Ty(), 2 * sizeof(Factor)))
                 .address) {
    pair->setAlignment(llvm::Align::Of<Factor>());
  }
  void emit();

private:
  /// Returns whether it may be read where it is in memory.
  bool emitFactor(Side side);
  std::optional<Window> findWindow(tt::LoadOp load, std::array<Reg, 2> needed);
  void write(Side side, const Window &window, Lifetime lifetime);

  Kernel &k;
  CodeBuilder &b;
  Operation *op;
  const ProductType type;
  llvm::AllocaInst *pair;
  SmallVector<Buffer> temporaries;
};
} // namespace

void FactorsEmitter::write(Side side, const Window &window, Lifetime lifetime) {
  auto set = [&](size_t field, Reg value) {
    b.CreateStore(
        value, b.CreatePtrAdd(pair, b.getInt64(side * sizeof(Factor) + field)));
  };
  set(offsetof(Factor, base), window.base);
  set(offsetof(Factor, stride), window.stride);
  set(offsetof(Factor, table),
      window.table ? window.table : llvm::Constant::getNullValue(b.getPtrTy()));
  set(offsetof(Factor, breadth), window.extents[!type.isAlongDepth[side]]);
  set(offsetof(Factor, depth), window.extents[type.isAlongDepth[side]]);
  set(offsetof(Factor, lifetime), b.index(static_cast<int64_t>(lifetime)));
}

std::optional<Window> FactorsEmitter::findWindow(tt::LoadOp load,
                                                 std::array<Reg, 2> needed) {
  if (load.getOther() && !isUniform(load.getOther()))
    return std::nullopt;
  if (std::optional<Window> window = emitWindow(k, load, needed))
    return window;
  temporaries.push_back(k.scratch.allocate(
      IntegerType::get(op->getContext(), 64), getShape(load)[0]));
  return emitSurvey(k, load, needed, temporaries.back());
}

bool FactorsEmitter::emitFactor(Side side) {
  Value block = op->getOperand(side);
  std::array<Reg, 2> needed{b.index(type.depth), b.index(type.depth)};
  needed[!type.isAlongDepth[side]] = getCount(k, op->getOperand(kRows + side));
  auto writeBuffer = [&](const Buffer &buffer) {
    write(side,
          {nullptr, getAddress(k, buffer), getStrideBytes(k, buffer), needed},
          type.isLong ? Lifetime::Call : Lifetime::Product);
  };
  if (k.plan.isStored(block)) {
    writeBuffer(k.values.buffers.at(block));
    return false;
  }

  auto load = block.getDefiningOp<tt::LoadOp>();
  std::optional<Window> window = findWindow(load, needed);
  if (window && !window->table && !type.isLong)
    if (std::optional<Buffer> state = k.streams.takeState(load))
      recordStream(k, *state, b.CreatePtrToInt(window->base, b.getInt64Ty()),
                   window->stride);
  auto lifetimes = op->getAttrOfType<DenseI64ArrayAttr>(kLifetimesAttr);
  b.emitIf(
      window ? window->isValid : b.getFalse(),
      [&] { write(side, *window, static_cast<Lifetime>(lifetimes[side])); },
      [&] {
        temporaries.push_back(k.scratch.allocate(
            getElementTypeOrSelf(block), getShape(block), /*padded=*/true));
        emitNest(k, Task{Task::Kind::Copy, nullptr, block, temporaries.back()});
        writeBuffer(temporaries.back());
      },
      /*isLikely=*/true);
  return window.has_value();
}

void FactorsEmitter::emit() {
  bool isLeftInPlace = emitFactor(kLeft);
  bool isRightInPlace = emitFactor(kRight);
  Reg product = getAddress(k, k.values.buffers.at(op->getOperand(kProduct)));
  k.runtime.call("graft_add_factors", {product, pair});
  if (!type.isLong)
    emitFinish(k, op, op->getOperand(kProduct), /*sums=*/nullptr);
  for (const Buffer &buffer : temporaries)
    k.scratch.release(buffer);

  constexpr StringLiteral kUnits[] = {"", "AVX2", "AVX-512", "AMX", "NEON"};
  constexpr StringLiteral kWords[] = {"fp32", "fp16", "bf16", "int8"};
  auto describe = [&](Side side, bool isInPlace) {
    return std::string(isInPlace ? "from memory" : "from scratch") +
           (op->getOperand(kRows + side).getDefiningOp<arith::ConstantOp>()
                ? ""
                : ", trimmed");
  };
  llvm::raw_string_ostream(k.summary)
      << "dot " << type.height << "x" << type.width << "x" << type.depth
      << " in " << kWords[static_cast<int>(type.word)] << " by "
      << kUnits[static_cast<int>(type.unit)]
      << (type.isLong ? ", over the loop" : "") << ":\n  left "
      << describe(kLeft, isLeftInPlace) << "\n  right "
      << describe(kRight, isRightInPlace) << "\n";
}

static void emitNoteStore(Kernel &k, Operation *op) {
  auto &b = k.b;
  Value pointer = op->getOperand(0);
  Reg bytes = b.index(getElementBytes(getPointee(op)) - 1);
  Reg first = b.index(0);
  Reg last = b.index(-1);
  if (!isBlock(pointer)) {
    first = b.CreatePtrToInt(k.values.scalars.at(pointer), b.getInt64Ty());
    last = b.CreateAdd(first, bytes);
  } else if (Index address = k.indices.getIndex(pointer);
             k.indices.isBounded(address.expr, address.conditions)) {
    k.values.unsettled.clear();
    Frame frame(k, getShape(pointer), 1);
    IndexEvaluator block(frame, frame.origin);
    block.emitTests(address.conditions);
    Range hull = block.getHull(address.expr);
    Reg isKnown = b.CreateAnd({hull.isValid, b.CreateIsNotNeg(hull.least),
                               block.holdsEverywhere(address.conditions)});
    first = b.CreateSelect(isKnown, hull.least, first);
    last = b.CreateSelect(isKnown, b.CreateAdd(hull.greatest, bytes), last);
  }
  k.runtime.call("graft_note_store", {first, last});
}

void emitProductOp(Kernel &k, Operation *op) {
  if (isNamed(op, kSumsOp))
    emitSums(k, op);
  else if (isNamed(op, kBeginOp))
    emitBegin(k, op);
  else if (isNamed(op, kFactorsOp))
    FactorsEmitter(k, op).emit();
  else if (isNamed(op, kNoteStoreOp))
    emitNoteStore(k, op);
  else
    emitFinish(k, op, op->getOperand(0), op->getOperand(1));
}

} // namespace graft::cpu
