//===- ReplicatedAsm.cpp - Side effects repeat with their element ---------===//
//
// The cure moves the operands into a layout in which each element is held once.
// If there are more threads than packs of elements, the block gets a first
// dimension that numbers the copies. Only copy 0 runs the text, and a reduction
// gives its results to the others.
//
//===----------------------------------------------------------------------===//

#include "InlineAssembly.h"

#include "graft/Dialect/TTG/Ops.h"

namespace errata {
namespace {

using Assembly = tt::ElementwiseInlineAsmOp;

/// Builds the version of one piece of assembly that runs once for an element.
class RunOnce {
public:
  RunOnce(Assembly assembly, int64_t warps, int64_t lanes);

  /// How many threads there are for each pack of elements.
  int64_t getCopies() const { return shape.front(); }
  void replace();

private:
  RankedTensorType getType(Type element) const {
    return RankedTensorType::get(shape, element, layout);
  }
  Attribute getSlice(Attribute parent, int64_t dim);
  Value spread(Value operand);
  Value numberCopies();
  Value takeFirstCopy(Value block, Value copy, Type type);
  void skipOtherCopies(Assembly guarded);

  Assembly assembly;
  ImplicitLocOpBuilder b;
  /// With the dimension of copies first.
  SmallVector<int64_t> shape;
  Attribute layout;
};

} // namespace

RunOnce::RunOnce(Assembly assembly, int64_t warps, int64_t lanes)
    : assembly(assembly), b(assembly.getLoc(), assembly), shape{1} {
  llvm::append_range(shape, getShape(assembly.getResult().front()));
  SmallVector<int64_t> left = shape;
  auto share = [&](int64_t count, bool makesCopies) {
    SmallVector<int64_t> shares(shape.size(), 1);
    for (size_t dim = shape.size() - 1; dim > 0; --dim) {
      shares[dim] = std::min(count, left[dim]);
      left[dim] /= shares[dim];
      count /= shares[dim];
    }
    shares.front() = makesCopies ? count : 1;
    shape.front() *= shares.front();
    return shares;
  };
  SmallVector<int64_t> registers = share(assembly.getPackedElement(), false);
  SmallVector<int64_t> threads = share(lanes, true);
  auto order = llvm::to_vector(llvm::reverse(llvm::seq<int64_t>(shape.size())));
  layout = ttg::Layout::blocked(b.getContext(), registers, threads,
                                share(warps, true), order)
               .getAttribute();
}

Attribute RunOnce::getSlice(Attribute parent, int64_t dim) {
  DictionaryAttr fields =
      b.getDictionaryAttr({b.getNamedAttr("dim", b.getI64IntegerAttr(dim)),
                           b.getNamedAttr("parent", parent)});
  return ttg::Layout{"slice", fields}.getAttribute();
}

Value RunOnce::spread(Value operand) {
  RankedTensorType type = getType(elementOf(operand));
  if (!isa<RankedTensorType>(operand.getType()))
    return tt::SplatOp::create(b, type, operand);
  SmallVector<int64_t> one = shape;
  one.front() = 1;
  operand = ttg::convertLayout(b, b.getLoc(), operand, getSlice(layout, 0));
  operand = tt::ExpandDimsOp::create(b, type.clone(one), operand, 0);
  return b.createOrFold<tt::BroadcastOp>(type, operand);
}

Value RunOnce::numberCopies() {
  SmallVector<Attribute> layouts{layout};
  for (size_t dim = shape.size() - 1; dim > 0; --dim)
    layouts.push_back(getSlice(layouts.back(), dim));
  SmallVector<int64_t> extents{getCopies()};
  auto nextType = [&] {
    return RankedTensorType::get(extents, b.getI32Type(),
                                 layouts.pop_back_val());
  };
  Value copy = tt::MakeRangeOp::create(b, nextType(), 0, getCopies());
  while (!layouts.empty()) {
    extents.push_back(1);
    copy = tt::ExpandDimsOp::create(b, nextType(), copy, extents.size() - 1);
  }
  return b.createOrFold<tt::BroadcastOp>(getType(b.getI32Type()), copy);
}

Value RunOnce::takeFirstCopy(Value block, Value copy, Type type) {
  Type element = elementOf(block);
  Type bits = b.getIntegerType(element.getIntOrFloatBitWidth());
  Value isFirst = arith::CmpIOp::create(b, arith::CmpIPredicate::eq, copy,
                                        createInteger(b, copy.getType(), 0));
  block = b.createOrFold<tt::BitcastOp>(getType(bits), block);
  block = arith::SelectOp::create(b, isFirst, block,
                                  createInteger(b, block.getType(), 0));
  auto wanted = dyn_cast<RankedTensorType>(type);
  Type reduced = wanted ? Type(RankedTensorType::get(wanted.getShape(), bits,
                                                     getSlice(layout, 0)))
                        : bits;
  Value result = b.createOrFold<tt::BitcastOp>(withElement(reduced, element),
                                               mergeRows(b, reduced, block));
  return wanted
             ? ttg::convertLayout(b, b.getLoc(), result, wanted.getEncoding())
             : result;
}

/// The copy's number is the last operand.
void RunOnce::skipOtherCopies(Assembly guarded) {
  SmallVector<StringRef> constraints;
  assembly.getConstraints().split(constraints, ',', -1, /*KeepEmpty=*/false);
  auto *clobbers = llvm::find_if(
      constraints, [](StringRef each) { return each.trim().starts_with("~"); });
  size_t number = clobbers - constraints.begin();
  constraints.insert(clobbers, assembly.getPackedElement(), "r");
  guarded.setConstraints(llvm::join(constraints, ","));
  guarded.setAsmString(
      ("{\n.reg .pred graft_is_copy;\nsetp.ne.u32 graft_is_copy, $" +
       Twine(number) + ", 0;\n@graft_is_copy bra graft_done;\n{\n" +
       assembly.getAsmString() + "\n}\ngraft_done:\n}")
          .str());
}

void RunOnce::replace() {
  // Each thread used to wait, or to publish its writes, for itself.
  static const llvm::Regex orders("acquire|release|acq_rel|fence|membar|bra");
  bool needsBarriers = getCopies() > 1 && orders.match(assembly.getAsmString());
  SmallVector<Value> operands;
  for (Value operand : assembly.getArgs())
    operands.push_back(spread(operand));
  Value copy = numberCopies();
  if (getCopies() > 1)
    operands.push_back(copy);
  if (needsBarriers)
    tt::BarrierOp::create(b);
  auto once = cast<Assembly>(b.clone(*assembly));
  once.getArgsMutable().assign(operands);
  if (getCopies() > 1)
    skipOtherCopies(once);
  if (needsBarriers)
    tt::BarrierOp::create(b);
  for (auto [old, result] : llvm::zip(assembly.getResult(), once.getResult())) {
    result.setType(getType(elementOf(old)));
    if (!old.use_empty())
      old.replaceAllUsesWith(takeFirstCopy(result, copy, old.getType()));
  }
  assembly.erase();
}

static bool mayBeReplicated(Value value, int64_t blocks) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  std::optional<ttg::Layout> layout;
  if (type)
    layout = ttg::Layout::read(type.getEncoding());
  // Converting from any other layout is cheaper than knowing it.
  if (!layout || layout->kind != "blocked")
    return true;
  int64_t tile = blocks;
  for (auto [extent, size, lane, warp] :
       llvm::zip(type.getShape(), layout->getIntegers("sizePerThread"),
                 layout->getIntegers("threadsPerWarp"),
                 layout->getIntegers("warpsPerCTA"))) {
    if (size * lane * warp > extent)
      return true;
    tile *= size * lane * warp;
  }
  return tile > type.getNumElements();
}

static int64_t countWarps(Operation *op, int64_t ofKernel) {
  for (; Operation *parent = op->getParentOp(); op = parent) {
    if (graft::isNamed(parent, "ttg.warp_specialize.partitions"))
      return cast<ttg::WarpSpecializeOp>(parent->getParentOp())
          .getWarps()[op->getParentRegion()->getRegionNumber()];
    if (auto warps = parent->getAttrOfType<IntegerAttr>("ttg.num-warps"))
      return warps.getInt();
  }
  return ofKernel;
}

/// Why the text cannot be made to run once. Empty if it can.
static StringRef findObstacle(Assembly assembly, ModuleOp module,
                              int64_t blocks, int64_t copies) {
  auto target = module->getAttrOfType<StringAttr>("ttg.target");
  if (blocks > 1)
    return "num_ctas is above 1";
  if (llvm::any_of(assembly.getResult(), [](Value result) {
        return !elementOf(result).isIntOrFloat();
      }))
    return "it gives pointers";
  if (copies > 1 && target && !target.getValue().starts_with("cuda"))
    return "it is not PTX";
  if (copies > 1 && getCollectivePattern().match(assembly.getAsmString()))
    return "it also has an instruction that all threads must run";
  return "";
}

static Detector replicatedAsm("replicated-asm", [](Search &search) {
  int64_t blocks = search.countCTAs();
  for (Assembly assembly : search.all<Assembly>()) {
    if (assembly.getPure() || !accumulates(assembly) ||
        !mayBeReplicated(assembly.getResult().front(), blocks) ||
        picksThreads(search.module))
      continue;
    RunOnce once(assembly, countWarps(assembly, search.numWarps),
                 search.warpSize);
    StringRef obstacle =
        findObstacle(assembly, search.module, blocks, once.getCopies());
    if (!obstacle.empty())
      search.refuse(assembly,
                    ("several threads would run this assembly for one element, "
                     "and that cannot be cured because " +
                     obstacle +
                     "; give it an element for each thread, or have "
                     "it test %tid")
                        .str());
    else if (search.hit(assembly))
      once.replace();
  }
});

} // namespace errata
