//===- IntensityPass.cpp - Finds the work in a kernel, and publishes it ---===//

#include "Intensity.h"

#include "graft/Plugin.h"
#include "graft/Support/Report.h"
#include "mlir/Pass/Pass.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::triton;
namespace json = llvm::json;

namespace graft::intensity {

#define GEN_PASS_DECL
#define GEN_PASS_DEF_INTENSITY
#define GEN_PASS_REGISTRATION
#include "Passes.h.inc"

static int64_t countElements(Value value) {
  return ShapedType::getNumElements(getShape(value));
}

static int64_t countFlops(Operation *op);

static int64_t countFlopsInside(Operation *op) {
  int64_t flops = 0;
  op->getRegion(0).walk([&](Operation *inner) { flops += countFlops(inner); });
  return flops;
}

/// Whether the op's region touches no memory, and has no FLOPs under a branch.
static bool isPlainInside(Operation *op) {
  Block *first = &op->getRegion(0).front();
  WalkResult result = op->getRegion(0).walk([&](Operation *inner) {
    bool isPlain = !mightHaveEffect<MemoryEffects::Read>(inner) &&
                   !mightHaveEffect<MemoryEffects::Write>(inner);
    isPlain |=
        inner->hasTrait<OpTrait::IsTerminator>() || inner->getNumRegions() > 0;
    return isPlain && (inner->getBlock() == first || countFlops(inner) == 0)
               ? WalkResult::advance()
               : WalkResult::interrupt();
  });
  return !result.wasInterrupted();
}

/// Conversions, comparisons and selects are not FLOPs, and a function is one.
static int64_t countFlops(Operation *op) {
  if (op->getNumResults() == 0)
    return 0;
  int64_t elements = countElements(op->getResult(0));
  if (isa<ReduceOp, ScanOp>(op)) {
    Value source = op->getOperand(0);
    int64_t axis = op->getAttrOfType<IntegerAttr>("axis").getInt();
    int64_t lines = countElements(source) / getShape(source)[axis];
    return (countElements(source) - lines) * countFlopsInside(op);
  }
  if (auto map = dyn_cast<MapElementwiseOp>(op))
    return elements / map.getPack() * countFlopsInside(op);
  if (!isa<FloatType>(getElementTypeOrSelf(op->getResult(0))) ||
      !op->hasTrait<OpTrait::Elementwise>() ||
      isa<CastOpInterface, arith::SelectOp, FpToFpOp, BitcastOp>(op))
    return 0;
  return isa<math::FmaOp, ClampFOp>(op) ? 2 * elements : elements;
}

namespace {
/// A block pointer or descriptor, and where in its tensor the block starts.
struct Window {
  SmallVector<Value> sizes;
  SmallVector<IndexExpr, 0> offsets;
  /// Under which the offsets have not wrapped.
  Conditions conditions = {};
};

class Census {
public:
  explicit Census(FuncOp kernel) : kernel(kernel), translator(kernel) {}

  json::Object take() {
    kernel.walk<WalkOrder::PreOrder>([&](Operation *op) {
      visit(op);
      return isa<ReduceOp, ScanOp, MapElementwiseOp>(op)
                 ? WalkResult::skip()
                 : WalkResult::advance();
    });
    for (auto [op, flops] : llvm::make_second_range(flopsByBlock))
      record("flops", flops, {}, Counter(translator, op, {}).finish());
    return json::Object{{"nodes", translator.formulas.toJson()},
                        {"sites", std::move(sites)}};
  }

private:
  void record(StringRef kind, int64_t weight, Value pointer,
              json::Object site) {
    site["kind"] = kind;
    site["weight"] = weight;
    if (pointer)
      if (auto origins = getPointerOrigins(pointer);
          origins.size() == 1 && origins[0])
        site["pointer"] = origins[0].getArgNumber();
    sites.push_back(std::move(site));
  }

  IndexExpr exact(Value value, Conditions &conditions) {
    Index index = translator.analysis.getExact(View::of(value));
    conditions.append(index.conditions);
    return index.expr;
  }

  std::optional<Window> followBlockPointer(Value pointer, Value stop = {}) {
    if (pointer == stop) {
      size_t rank = getShape(getPointeeType(pointer.getType())).size();
      return Window{{}, SmallVector<IndexExpr, 0>(rank, IndexExpr(0))};
    }
    if (auto make = pointer.getDefiningOp<MakeTensorPtrOp>()) {
      Window window{make.getShape(), {}};
      for (Value offset : make.getOffsets())
        window.offsets.push_back(exact(offset, window.conditions));
      return window;
    }
    if (auto advance = pointer.getDefiningOp<AdvanceOp>()) {
      std::optional<Window> window = followBlockPointer(advance.getPtr(), stop);
      if (window)
        for (auto [at, by] : llvm::zip(window->offsets, advance.getOffsets()))
          at = at + exact(by, window->conditions);
      return window;
    }
    auto carried = dyn_cast<BlockArgument>(pointer);
    auto loop = carried
                    ? dyn_cast<scf::ForOp>(carried.getOwner()->getParentOp())
                    : nullptr;
    if (!loop || stop)
      return std::nullopt;
    auto window = followBlockPointer(loop.getTiedLoopInit(carried)->get());
    auto step = followBlockPointer(loop.getTiedLoopYieldedValue(carried)->get(),
                                   carried);
    if (!window || !step || !step->sizes.empty())
      return std::nullopt;
    for (auto [at, by] : llvm::zip(window->offsets, step->offsets)) {
      if (!by.isInvariantIn(loop))
        return std::nullopt;
      at = at + by * translator.analysis.getTrip(loop);
    }
    window->conditions.append(step->conditions);
    return window;
  }

  void requireInside(Counter &counter, Index position, Value size) {
    counter.requireNonNegative(position);
    IndexExpr room = exact(size, position.conditions) - 1 - position.expr;
    counter.requireNonNegative({room, position.conditions});
  }

  void visitAccess(Operation *op, ArrayRef<StringRef> kinds, Value pointer,
                   Value mask, ArrayRef<int32_t> checkedDims = {}) {
    Type block = getPointeeType(pointer.getType());
    Counter counter(translator, op, getShape(block));
    if (mask)
      counter.require(View::of(mask));
    for (int32_t dim : checkedDims) {
      if (std::optional<Window> window = followBlockPointer(pointer))
        requireInside(
            counter,
            {window->offsets[dim] + Atom::lane(dim), window->conditions},
            window->sizes[dim]);
      else
        counter.requireUnknown();
    }
    json::Object site = counter.finish();
    for (StringRef kind : kinds)
      record(kind, kind == "flops" ? 1 : getElementBytes(block), pointer, site);
  }

  /// A descriptor from the host is followed by its sizes, where it has any.
  SmallVector<Value> getSizes(Value descriptor, size_t rank) {
    if (auto make = descriptor.getDefiningOp<MakeTensorDescOp>())
      return make.getShape();
    auto arguments = kernel.getArguments();
    const auto *at = llvm::find(arguments, descriptor);
    if (arguments.end() - at <= static_cast<ptrdiff_t>(2 * rank) ||
        !at[rank].getType().isInteger(32) ||
        !at[rank + 1].getType().isInteger(64))
      return {};
    return SmallVector<Value>(at + 1, at + 1 + rank);
  }

  /// `rows`, if given, is the position along the first of two dimensions.
  void visitDescriptor(Operation *op, ArrayRef<StringRef> kinds,
                       ValueRange offsets, Value rows = {}) {
    Value descriptor = op->getOperand(0);
    RankedTensorType block =
        cast<TensorDescType>(descriptor.getType()).getBlockType();
    SmallVector<int64_t> shape(block.getShape());
    if (rows)
      shape.front() = countElements(rows);
    Counter counter(translator, op, shape);
    SmallVector<Value> sizes = getSizes(descriptor, shape.size());
    if (sizes.empty())
      counter.requireUnknown();
    for (auto [dim, size] : llvm::enumerate(sizes)) {
      Index position;
      position.expr = rows && dim == 0 ? exact(rows, position.conditions)
                                       : exact(offsets[rows ? 0 : dim],
                                               position.conditions) +
                                             Atom::lane(dim);
      requireInside(counter, position, size);
    }
    json::Object site = counter.finish();
    for (StringRef kind : kinds)
      record(kind, getElementBytes(block), descriptor, site);
  }

  void visitDot(Operation *op, int64_t inner, Type element) {
    json::Object site = Counter(translator, op, {}).finish();
    site["bits"] = getElementTypeOrSelf(element).getIntOrFloatBitWidth();
    record("dot_flops", 2 * countElements(op->getResult(0)) * inner, {}, site);
  }

  void visitBulkCopy(Operation *op, StringRef kind) {
    auto bytes =
        dyn_cast_or_null<IntegerAttr>(getUniformConstant(op->getOperand(2)));
    if (!bytes)
      return record(kind, 0, {}, json::Object{{"unbounded", true}});
    record(kind, bytes.getInt(), op->getOperand(0),
           Counter(translator, op, {}).finish());
  }

  /// Its other ops stay within shared memory, or start from a `tt.load`.
  void visitTlx(Operation *op, StringRef name) {
    if (name == "descriptor_load") {
      visitDescriptor(op, {"bytes_loaded"}, op->getOperands().drop_front(5));
    } else if (name == "descriptor_store") {
      SmallVector<StringRef> kinds{"bytes_stored"};
      if (!op->getAttrOfType<StringAttr>("reduce").empty())
        kinds.push_back("bytes_loaded");
      visitDescriptor(op, kinds, op->getOperands().drop_front(2));
    } else if (name == "bulk_load" || name == "bulk_store") {
      visitBulkCopy(op, name == "bulk_load" ? "bytes_loaded" : "bytes_stored");
    } else if (name == "dot") {
      TlxView b = readTlxView(op, "b_view");
      visitDot(op, b.elements / getShape(op->getResult(0)).back(),
               b.elementType);
    }
  }

  void visit(Operation *op) {
    if (op->getName().getDialectNamespace() == "tlx")
      return visitTlx(op, op->getName().stripDialect());
    StringRef load = "bytes_loaded";
    StringRef store = "bytes_stored";
    llvm::TypeSwitch<Operation *>(op)
        .Case([&](LoadOp x) {
          visitAccess(x, load, x.getPtr(), x.getMask(), x.getBoundaryCheck());
        })
        .Case([&](StoreOp x) {
          visitAccess(x, store, x.getPtr(), x.getMask(), x.getBoundaryCheck());
        })
        .Case([&](AtomicRMWOp x) {
          SmallVector<StringRef> kinds{load, store};
          if (x.getAtomicRmwOp() == RMWOp::FADD)
            kinds.push_back("flops");
          visitAccess(x, kinds, x.getPtr(), x.getMask());
        })
        .Case([&](AtomicCASOp x) {
          visitAccess(x, {load, store}, x.getPtr(), {});
        })
        .Case([&](AtomicLoadOp x) {
          visitAccess(x, load, x.getPtr(), x.getMask());
        })
        .Case([&](AtomicStoreOp x) {
          visitAccess(x, store, x.getPtr(), x.getMask());
        })
        .Case([&](DescriptorLoadOp x) {
          visitDescriptor(x, load, x.getIndices());
        })
        .Case([&](DescriptorStoreOp x) {
          visitDescriptor(x, store, x.getIndices());
        })
        .Case([&](DescriptorReduceOp x) {
          visitDescriptor(x, {load, store}, x.getIndices());
        })
        .Case([&](DescriptorGatherOp x) {
          visitDescriptor(x, load, x.getYOffset(), x.getXOffsets());
        })
        .Case([&](DescriptorScatterOp x) {
          visitDescriptor(x, store, x.getYOffset(), x.getXOffsets());
        })
        .Case([&](DotOp x) {
          visitDot(x, x.getA().getType().getShape().back(), x.getA().getType());
        })
        .Case([&](DotScaledOp x) {
          bool isPacked =
              x.getAElemType() == ScaleDotElemType::E2M1 && x.getLhsKPack();
          visitDot(x, x.getA().getType().getShape().back() << isPacked,
                   x.getA().getType());
        })
        .Default([&](Operation *) { visitOther(op); });
  }

  void visitOther(Operation *op) {
    // What these run for an element is counted once, so it must be straight.
    if (isa<ReduceOp, ScanOp, MapElementwiseOp>(op) && !isPlainInside(op))
      return record("flops", 0, {}, json::Object{{"unbounded", true}});
    if (int64_t flops = countFlops(op))
      flopsByBlock.try_emplace(op->getBlock(), op, 0).first->second.second +=
          flops;
    // There is no telling what these move.
    bool isForeign =
        !llvm::is_contained({"arith", "cf", "math", "scf", "tt", "ub"},
                            op->getName().getDialectNamespace());
    if (!op->isRegistered() || isa<AtomicPollOp>(op) ||
        ((isForeign || isa<ElementwiseInlineAsmOp>(op)) &&
         !isMemoryEffectFree(op)))
      record("bytes_loaded", 0, {}, json::Object{{"unbounded", true}});
  }

  FuncOp kernel;
  Translator translator;
  json::Array sites;
  llvm::MapVector<Block *, std::pair<Operation *, int64_t>> flopsByBlock;
};

struct IntensityPass : impl::IntensityBase<IntensityPass> {
  using IntensityBase::IntensityBase;

  void runOnOperation() final {
    OwningOpRef<ModuleOp> copy = getOperation().clone();
    if (FuncOp kernel = normalize(*copy, cluster))
      publish("model", Census(kernel).take());
    markAllAnalysesPreserved();
  }
};
} // namespace
} // namespace graft::intensity

GRAFT_PASS_PLUGIN(intensity) { graft::intensity::registerPasses(); }
