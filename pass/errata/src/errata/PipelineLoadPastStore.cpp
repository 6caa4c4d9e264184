//===- PipelineLoadPastStore.cpp - A prefetch overtakes a store -----------===//

#include "Disjoint.h"
#include "Pipelining.h"

#include "graft/Analysis/IndexAnalysis.h"

namespace errata {

using graft::Atom;
using graft::IndexExpr;

namespace {
enum class Answer : uint8_t { No, DependsOnStrides, Maybe };

/// Decides whether a load that is issued early may miss a store of its loop.
struct Overtaking {
  scf::ForOp loop;
  int stages;
  graft::IndexAnalysis analysis;

  /// How far `address` moves on each trip, if that is the same for all.
  std::optional<IndexExpr> getAdvance(const IndexExpr &address) {
    Atom counter = analysis.getAtom(loop.getInductionVar());
    Atom trip = analysis.getTrip(loop);
    IndexExpr step = analysis.getIndex(loop.getStep()).expr;
    IndexExpr next = address.substitute(counter, step + counter)
                         .substitute(trip, IndexExpr(1) + trip);
    if (address.contains([&](const Atom &atom) {
          return !(atom == counter || atom == trip || atom.isInvariantIn(loop));
        }))
      return std::nullopt;
    return next - address;
  }

  /// Whether the tiles at `address` on nearby trips meet.
  Answer meetsItself(const IndexExpr &address, const IndexExpr &advance,
                     ArrayRef<int64_t> shape) const {
    bool isKnown = advance.getConstant().has_value();
    SmallVector<std::pair<int64_t, int64_t>> axes;
    if (isKnown)
      axes.emplace_back(std::abs(*advance.getConstant()), stages);
    for (auto [dim, extent] : llvm::enumerate(shape)) {
      std::optional<IndexExpr> stride = address.getStride(dim);
      // A step of one row of the same array, where the tile has several.
      if (!stride || (extent > 1 && *stride == advance))
        return Answer::Maybe;
      if (!stride->getConstant())
        isKnown = false;
      else if (*stride->getConstant() != 0)
        axes.emplace_back(std::abs(*stride->getConstant()), extent);
    }
    llvm::sort(axes);
    int64_t span = 0;
    for (auto [stride, extent] : axes) {
      if (stride <= span)
        return Answer::Maybe;
      span += stride * (extent - 1);
    }
    return isKnown ? Answer::No : Answer::DependsOnStrides;
  }

  Answer misses(Operation *load, Operation *store, Value to) {
    Value from = load->getOperand(0);
    Block *body = loop.getBody();
    bool storeIsFirst = body->findAncestorOpInBlock(*store)->isBeforeInBlock(
        body->findAncestorOpInBlock(*load));
    if (!isa<tt::PointerType>(elementOf(from)) ||
        !isa<tt::PointerType>(elementOf(to)))
      return storeIsFirst || !isSameMovingTile(load, store) ? Answer::Maybe
                                                            : Answer::No;
    IndexExpr read = analysis.getIndex(from).expr;
    IndexExpr written = analysis.getIndex(to).expr;
    std::optional<IndexExpr> advance = getAdvance(read);
    if (!advance || !(advance == getAdvance(written)))
      return Answer::Maybe;
    if (read == written && getShape(from) == getShape(to))
      return storeIsFirst ? Answer::Maybe
                          : meetsItself(read, *advance, getShape(from));
    auto reads = read.getExtremes(getShape(from));
    auto writes = written.getExtremes(getShape(to));
    if (!reads || !writes)
      return Answer::Maybe;
    auto isBelow = [](const IndexExpr &last, const IndexExpr &first) {
      return (first - last).getConstant().value_or(0) > 0;
    };
    for (int ahead = storeIsFirst ? 0 : 1; ahead < stages; ++ahead) {
      IndexExpr shift = *advance * ahead;
      if (!isBelow(writes->second, reads->first + shift) &&
          !isBelow(reads->second + shift, writes->first))
        return Answer::Maybe;
    }
    return Answer::No;
  }

  /// Whether both go through one descriptor, at a place that moves by a tile.
  bool isSameMovingTile(Operation *load, Operation *store) {
    auto read = dyn_cast<tt::DescriptorLoadOp>(load);
    auto write = dyn_cast<tt::DescriptorStoreOp>(store);
    if (!read || !write || read.getDesc() != write.getDesc() ||
        !llvm::equal(read.getIndices(), write.getIndices()))
      return false;
    ArrayRef<int64_t> shape = getShape(read);
    for (auto [index, extent] :
         llvm::zip(read.getIndices().take_back(shape.size()), shape))
      if (auto advance = getAdvance(analysis.getIndex(index).expr))
        if (std::abs(advance->getConstant().value_or(0)) >= extent)
          return true;
    return false;
  }
};
} // namespace

/// The writes of `loop`, each with its pointer or descriptor.
static SmallVector<std::pair<Operation *, Value>> getWrites(scf::ForOp loop) {
  SmallVector<std::pair<Operation *, Value>> writes;
  loop.getBody()->walk([&](MemoryEffectOpInterface op) {
    SmallVector<MemoryEffects::EffectInstance> effects;
    op.getEffects(effects);
    for (const MemoryEffects::EffectInstance &effect : effects)
      if (isa<MemoryEffects::Write>(effect.getEffect()) && effect.getValue())
        writes.emplace_back(op, effect.getValue());
  });
  return writes;
}

/// Where a launch's argument is among the pointers and descriptors. Nothing for
/// an address that was loaded, or that a call passed in.
static std::optional<int64_t> getPlace(BlockArgument origin) {
  if (!origin || !cast<tt::FuncOp>(origin.getOwner()->getParentOp()).isPublic())
    return std::nullopt;
  auto before =
      origin.getOwner()->getArguments().take_front(origin.getArgNumber());
  if (!isa<tt::PointerType, tt::TensorDescType>(origin.getType()))
    return std::nullopt;
  return llvm::count_if(before, [](Value argument) {
    return isa<tt::PointerType, tt::TensorDescType>(argument.getType());
  });
}

namespace {
/// The ways in which the early loads of one loop could miss its writes.
struct Hazards {
  /// Loads that could do so through the array that they read.
  llvm::SetVector<Operation *> withinArray;
  /// Those that could if the strides of a tile that is updated in place are
  /// odd.
  llvm::SetVector<Operation *> inPlace;
  /// Those that could if two arrays share memory, with the addresses.
  llvm::SetVector<Operation *> acrossArrays;
  llvm::SetVector<std::pair<Value, Value>> addresses;
  /// The arrays of the latter, which a launch can compare if all are arguments.
  llvm::SetVector<std::pair<int64_t, int64_t>> pairs;
  bool hasUnknownArray = false;

  Hazards(scf::ForOp loop, int stages) {
    Overtaking overtaking{loop, stages, graft::IndexAnalysis()};
    auto writes = getWrites(loop);
    for (Operation *load : getPrefetchedLoads(loop))
      for (auto [store, to] : writes)
        for (BlockArgument read : graft::getPointerOrigins(load->getOperand(0)))
          for (BlockArgument written : graft::getPointerOrigins(to)) {
            if (read != written)
              addAcross(load, to, read, written);
            else
              addWithin(load, overtaking.misses(load, store, to));
          }
  }

  void addWithin(Operation *load, Answer answer) {
    if (answer != Answer::No)
      (answer == Answer::Maybe ? withinArray : inPlace).insert(load);
  }

  void addAcross(Operation *load, Value to, BlockArgument read,
                 BlockArgument written) {
    acrossArrays.insert(load);
    addresses.insert({load->getOperand(0), to});
    std::optional<int64_t> first = getPlace(read), second = getPlace(written);
    if (first && second)
      pairs.insert({*first, *second});
    else
      hasUnknownArray = true;
  }
};
} // namespace

static bool hitAll(Search &search, ArrayRef<Operation *> loads) {
  for (Operation *load : loads)
    search.hit(load);
  return search.shouldCure;
}

static Detector loadPastStore("pipeline-load-past-store", [](Search &search) {
  for (auto [loop, stages] :
       getPipelinedLoops(search.module, search.numStages)) {
    Hazards hazards(loop, stages);
    if (!hazards.withinArray.empty()) {
      if (hitAll(search, hazards.withinArray.getArrayRef()))
        stopPrefetching(loop);
      continue;
    }
    if (!hazards.hasUnknownArray) {
      for (auto [first, second] : hazards.pairs)
        search.pairs.push_back(llvm::json::Array{first, second});
      if (!search.argumentsMayOverlap) {
        hazards.acrossArrays.clear();
        hazards.addresses.clear();
      }
    }
    llvm::SetVector<Operation *> loads = hazards.inPlace;
    loads.insert_range(hazards.acrossArrays);
    if (loads.empty() || !hitAll(search, loads.getArrayRef()))
      continue;
    // Views of one allocation are often apart, and most strides are ordinary,
    // so the kernel finds out.
    auto moving = llvm::map_to_vector(
        hazards.inPlace, [](Operation *load) { return load->getOperand(0); });
    if (!isReshaped(loop))
      keepCopyIfDisjoint(loop, hazards.addresses.getArrayRef(), moving, stages);
    stopPrefetching(loop);
  }
});

} // namespace errata
