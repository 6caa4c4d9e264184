//===- Foresight.cpp - Where a row that is looked up will be later --------===//

#include "CodeGen/Foresight.h"

#include "CodeGen/Access.h"
#include "CodeGen/Elementwise.h"
#include "CodeGen/Gather.h"
#include "graft/Analysis/Loops.h"

namespace graft::cpu {

/// About what memory delivers to a core while one access waits.
constexpr int64_t kBytesAhead = 8192;
constexpr int64_t kMaxBlocksAhead = 16;
constexpr int64_t kMaxBlockBytes = 64 * 1024;
/// An address that is computed from more values is not followed.
constexpr size_t kMaxSources = 100;

/// Whether one element of `value` can be computed afresh from its operands.
static bool isFollowed(Value value) {
  Operation *op = value.getDefiningOp();
  if (auto load = dyn_cast_if_present<tt::LoadOp>(op))
    return !load.getIsVolatile();
  return op && (isElementwise(op) || getViewSource(value) ||
                isa<tt::MakeRangeOp, arith::ConstantOp>(op));
}

static SetVector<Value> getSources(ValueRange values) {
  SetVector<Value> sources(values.begin(), values.end());
  for (size_t i = 0; i < sources.size() && i <= kMaxSources; ++i)
    if (isFollowed(sources[i]))
      sources.insert_range(sources[i].getDefiningOp()->getOperands());
  return sources;
}

static bool isLoadedBlock(Value value) {
  return isBlock(value) && value.getDefiningOp<tt::LoadOp>();
}

/// The loop whose trips change the scalar `value` by equal steps, or null.
static scf::ForOp getAdvancingLoop(Value value) {
  std::optional<Induction> induction = Induction::match(value);
  return induction && induction->hasInvariantStep() ? induction->loop
                                                    : getLoopOfCounter(value);
}

/// Whether `value` is what tells the trips of `loop` apart, or the programs
/// that run one after another if `loop` is null.
static bool advances(Value value, scf::ForOp loop) {
  if (loop)
    return !isBlock(value) && getAdvancingLoop(value) == loop;
  auto id = value.getDefiningOp<tt::GetProgramIdOp>();
  return id && id.getAxisAsInt() == 0;
}

namespace {
/// Computes single elements as they are now, or as they will be `distance`
/// trips or programs later and `shift` lanes further along the row.
class Future {
public:
  Future(Kernel &k, scf::ForOp loop, int64_t distance, Reg shift = nullptr)
      : k(k), b(k.b), loop(loop), distance(distance), shift(shift) {}
  Reg get(Value value, const Point &point, bool isLater);

private:
  struct Known {
    Value value;
    Point point;
    bool isLater;
    Reg result;
  };

  Reg compute(Value value, const Point &point, bool isLater);
  Reg advance(Value value);
  Reg peek(tt::LoadOp load, const Point &point);
  Reg now(Value scalar) { return k.values.scalars.at(scalar); }
  Reg times(Reg step) {
    return b.CreateMul(step, llvm::ConstantInt::get(step->getType(), distance));
  }

  Kernel &k;
  CodeBuilder &b;
  scf::ForOp loop;
  int64_t distance;
  Reg shift;
  SmallVector<Known, 0> known;
};
} // namespace

Reg Future::get(Value value, const Point &point, bool isLater) {
  const Point where = isBlock(value) ? point : Point();
  for (const Known &entry : known)
    if (entry.value == value && entry.point == where &&
        entry.isLater == isLater)
      return entry.result;
  Reg result = compute(value, where, isLater);
  known.push_back({value, where, isLater, result});
  return result;
}

Reg Future::advance(Value value) {
  std::optional<Induction> induction = Induction::match(value);
  if (!induction)
    return b.CreateAdd(now(value),
                       times(loop ? now(loop.getStep()) : b.getInt32(1)));
  Reg result = now(value);
  for (const Increment &increment : induction->increments)
    result = emitElementwise(k, increment.op,
                             {result, times(now(increment.amount))});
  return result;
}

Reg Future::peek(tt::LoadOp load, const Point &point) {
  Reg later = get(load.getPtr(), point, /*isLater=*/true);
  Reg current = get(load.getPtr(), point, /*isLater=*/false);
  if (later == current && !isBlock(load))
    return now(load);
  Reg isSafe = isInPageOf(b, current, later, getElementBytes(load.getType()));
  Value mask = load.getMask();
  return emitScalarLoad(k, load, b.CreateSelect(isSafe, later, current),
                        mask ? get(mask, point, /*isLater=*/false) : nullptr,
                        nullptr);
}

Reg Future::compute(Value value, const Point &point, bool isLater) {
  if (isLater && distance && advances(value, loop))
    return advance(value);
  if (!isBlock(value) && (!isLater || !isFollowed(value)))
    return now(value);
  Operation *op = value.getDefiningOp();
  LaneEvaluator lanes(k);
  if (std::optional<View> source = getViewSource(value))
    return get(source->value, lanes.locate(*source, point), isLater);
  if (isa<tt::MakeRangeOp>(op) && isLater && !point[0].isUniform())
    return lanes.compute(value, {Coord{b.CreateAdd(point[0].base, shift)}});
  if (isa<tt::MakeRangeOp>(op))
    return lanes.compute(value, getFirstLane(point));
  if (isa<arith::ConstantOp>(op))
    return isBlock(value) ? lanes.compute(value, point) : now(value);
  if (auto load = dyn_cast<tt::LoadOp>(op))
    return peek(load, point);
  auto operands = llvm::map_to_vector(
      op->getOperands(), [&](Value x) { return get(x, point, isLater); });
  bool isSame = !isBlock(value) &&
                llvm::all_of_zip(op->getOperands(), operands,
                                 [&](Value x, Reg y) { return now(x) == y; });
  return isSame ? now(value) : emitElementwise(k, op, operands);
}

/// The loads that `pointer` is computed from. Empty if it cannot be foreseen.
static SmallVector<tt::LoadOp> getLookUps(Value pointer) {
  SetVector<Value> sources = getSources(pointer);
  if (sources.size() > kMaxSources)
    return {};
  SmallVector<tt::LoadOp> loads;
  for (Value source : sources) {
    if (isBlock(source) && !isFollowed(source))
      return {};
    auto load = source.getDefiningOp<tt::LoadOp>();
    if (!load)
      continue;
    // The address that is known to be safe must not be read from memory again.
    if (llvm::any_of(getSources(load->getOperands()), isLoadedBlock))
      return {};
    loads.push_back(load);
  }
  return loads;
}

Reg foreseeRow(const Frame &frame, const AccessPattern &access,
               const Point &row) {
  int64_t bytes = llvm::product_of(frame.shape) * access.bytes;
  if (!access.isContiguous() || bytes > kMaxBlockBytes)
    return nullptr;
  auto loop = access.op->getParentOfType<scf::ForOp>();
  if (llvm::none_of(getLookUps(access.pointer.value), [&](tt::LoadOp load) {
        return llvm::any_of(getSources(load.getPtr()),
                            [&](Value x) { return advances(x, loop); });
      }))
    return nullptr;
  Kernel &k = frame.k;
  Point start = LaneEvaluator(k).locate(access.pointer, getFirstLane(row));
  return Future(k, loop,
                std::clamp<int64_t>(kBytesAhead / bytes, 1, kMaxBlocksAhead))
      .get(access.pointer.value, start, /*isLater=*/true);
}

Reg foreseeLane(const Frame &frame, const AccessPattern &access,
                const Point &point, Reg lanes) {
  Kernel &k = frame.k;
  bool hasRows = access.address.expr.contains([&](const Atom &atom) {
    return access.address.expr.getCoefficient(atom) ==
               IndexExpr(access.bytes) &&
           k.indices.getStride(IndexExpr(atom), frame.dim) == IndexExpr(1);
  });
  if (!hasRows || llvm::none_of(getLookUps(access.pointer.value),
                                [](tt::LoadOp load) { return isBlock(load); }))
    return nullptr;
  return Future(k, nullptr, 0, lanes)
      .get(access.pointer.value, LaneEvaluator(k).locate(access.pointer, point),
           /*isLater=*/true);
}

} // namespace graft::cpu
