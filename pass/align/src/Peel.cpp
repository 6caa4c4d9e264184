//===- Peel.cpp - Carries out a plan --------------------------------------===//

#include "Peel.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace graft;
using namespace graft::align;

using Kind = LoadPlan::Kind;
using Predicate = arith::CmpIPredicate;

namespace {
class Peeler {
public:
  explicit Peeler(const Plan &plan)
      : plan(plan), b(plan.sinks.front()->getLoc(), plan.loadPoint),
        extent(plan.getShape()[plan.axis]), end(plan.lanes + plan.slack),
        rows(makeFrame(1)), middle(makeFrame(extent)),
        ends(makeFrame(2 * end)) {}

  void run();

private:
  Frame makeFrame(int64_t lanes) {
    return {b, plan.slice, plan.getShape(), plan.axis, lanes};
  }
  template <typename Op>
  Value make(Value x, Value y) {
    return b.createOrFold<Op>(x, y);
  }
  Value less(Value x, Value y) {
    return arith::CmpIOp::create(b, Predicate::slt, x, y);
  }
  Value atLeast(Value x, Value y) {
    return arith::CmpIOp::create(b, Predicate::sge, x, y);
  }

  /// Past the limit, loads give their `other`, which a reduction takes in.
  bool countsMaskedLanes() const {
    return plan.hasReductions() && !plan.bounds.empty();
  }

  Value getLimit(const View &bound);
  void cutRows();
  void enterMiddle();
  void enterEnds();
  Value testDifferences();
  Value load(Frame &frame, const View &view, int64_t lanes);
  void loadIfAlike(ArrayRef<LoadPlan> all);
  void loadBefore(Operation *point);
  void store(Frame &frame, tt::StoreOp original, int64_t lanes);
  Value getCounted(Frame &frame, Value positions);
  void reduce(tt::ReduceOp original);
  void eraseOriginals();
  void addBarriers(bool waitsForLoads);

  const Plan &plan;
  ImplicitLocOpBuilder b;
  /// The lanes of a row, and the most that one of its ends has.
  int64_t extent, end;
  Frame rows, middle, ends;
  Value start, whole;
  /// The accesses of both frames, in their order.
  llvm::SetVector<Operation *> loads;
  SmallVector<Operation *> stores;
  /// The last load, or the branch that has it.
  Operation *lastLoad = nullptr;
};
} // namespace

/// How many lanes of each row satisfy a comparison.
Value Peeler::getLimit(const View &bound) {
  auto comparison = bound.value.getDefiningOp<arith::CmpIOp>();
  Value lesser = rows.get(viewOperand(bound, comparison.getLhs()));
  Value greater = rows.get(viewOperand(bound, comparison.getRhs()));
  auto is = [&](std::initializer_list<Predicate> predicates) {
    return llvm::is_contained(predicates, comparison.getPredicate());
  };
  if (is({Predicate::sgt, Predicate::sge, Predicate::ugt, Predicate::uge}))
    std::swap(lesser, greater);
  int64_t equal =
      is({Predicate::sle, Predicate::sge, Predicate::ule, Predicate::uge});
  Value room =
      make<arith::MinUIOp>(make<arith::SubIOp>(greater, lesser),
                           createInteger(b, lesser.getType(), extent - equal));
  Value count =
      make<arith::AddIOp>(resize(b, room, 32, false), rows.constant(equal));
  return arith::SelectOp::create(b, rows.get(bound), count, rows.constant(0));
}

void Peeler::cutRows() {
  rows.lanes = rows.constant(0);
  start = rows.constant(plan.slack);
  if (!plan.isAligned) {
    Value address = tt::PtrToIntOp::create(b, rows.getType(b.getI64Type()),
                                           rows.get(plan.leader));
    Value element = make<arith::DivUIOp>(resize(b, address, 32, false),
                                         rows.constant(plan.leaderBytes));
    Value head = make<arith::AndIOp>(make<arith::SubIOp>(rows.lanes, element),
                                     rows.constant(plan.lanes - 1));
    start = make<arith::AddIOp>(head, start);
  }
  Value limit = rows.constant(extent);
  for (const View &bound : plan.bounds)
    limit = make<arith::MinSIOp>(limit, getLimit(bound));
  Value taken = make<arith::AddIOp>(start, rows.constant(plan.slack));
  Value room =
      make<arith::MaxSIOp>(make<arith::SubIOp>(limit, taken), rows.constant(0));
  // Triton sees that a product is a multiple, but not that a masked value is.
  whole =
      make<arith::MulIOp>(make<arith::DivUIOp>(room, rows.constant(plan.lanes)),
                          rows.constant(plan.lanes));
}

void Peeler::enterMiddle() {
  Value positions = middle.getPositions();
  middle.lanes = make<arith::AddIOp>(positions, middle.spread(start));
  middle.used = less(positions, middle.spread(whole));
  for (const View &bound : plan.bounds)
    middle.bind(bound, middle.used);
}

void Peeler::enterEnds() {
  Value positions = ends.getPositions();
  Value isFirstHalf = less(positions, ends.constant(end));
  Value tail = make<arith::AddIOp>(start, whole);
  Value beforeTail = make<arith::SubIOp>(tail, rows.constant(end));
  Value offset = arith::SelectOp::create(b, isFirstHalf, ends.constant(0),
                                         ends.spread(beforeTail));
  Value least = ends.constant(0);
  Value limit = arith::SelectOp::create(b, isFirstHalf, ends.spread(start),
                                        ends.constant(extent));
  if (countsMaskedLanes()) {
    // The middle drops its last vectors, since they pass the block's end. The
    // lanes that the head leaves free take what is within it.
    Value isSpare = make<arith::AndIOp>(isFirstHalf,
                                        atLeast(positions, ends.spread(start)));
    offset = arith::SelectOp::create(b, isSpare, ends.constant(extent - end),
                                     offset);
    limit = arith::SelectOp::create(b, isSpare, ends.constant(extent), limit);
    least = arith::SelectOp::create(
        b, isSpare, ends.spread(make<arith::AddIOp>(tail, rows.constant(end))),
        least);
  }
  ends.lanes = make<arith::AddIOp>(positions, offset);
  ends.used = less(ends.lanes, limit);
  if (countsMaskedLanes())
    ends.used = make<arith::AndIOp>(ends.used, atLeast(ends.lanes, least));
  // Left to itself, Triton misjudges the runs of a block that `select` joins.
  for (Value each : {ends.lanes, ends.used})
    for (StringRef hint : {"tt.contiguity", "tt.constancy", "tt.divisibility"})
      setHint(each.getDefiningOp(), hint, plan.axis + 1, 1);
}

Value Peeler::testDifferences() {
  Type word = b.getI32Type();
  Value stray = createInteger(b, word, 0);
  for (const Difference &difference : plan.differences) {
    Value sum = createInteger(b, word, 0);
    for (const IndexExpr::Term &term : difference.expr.getTerms()) {
      Value product =
          createInteger(b, word, term.coefficient % difference.unit);
      for (const Atom &factor : term.factors) {
        Value value = factor.view.value;
        if (isa<tt::PointerType>(value.getType()))
          value = tt::PtrToIntOp::create(b, b.getI64Type(), value);
        product = make<arith::MulIOp>(product, resize(b, value, 32, true));
      }
      sum = make<arith::AddIOp>(sum, product);
    }
    stray = make<arith::OrIOp>(
        stray,
        make<arith::AndIOp>(sum, createInteger(b, word, difference.unit - 1)));
  }
  return arith::CmpIOp::create(b, Predicate::eq, stray,
                               createInteger(b, word, 0));
}

Value Peeler::load(Frame &frame, const View &view, int64_t lanes) {
  auto original = view.value.getDefiningOp<tt::LoadOp>();
  Value pointer = frame.get(viewOperand(view, original.getPtr()));
  // With one lane too, so that no false belief of Triton's makes it wide.
  if (&frame == &middle && pointer.getDefiningOp<tt::LoadOp>() == nullptr &&
      !pointer.getDefiningOp<scf::IfOp>())
    pointer = hintVectors(b, pointer, plan.axis + 1, lanes);
  Value mask = frame.getMask(view, original.getMask());
  Value other;
  if (original.getOther())
    other = frame.get(viewOperand(view, original.getOther()));
  auto copy =
      cast<tt::LoadOp>(frame.cloneWith(original, original->getOperands()));
  copy.getPtrMutable().assign(pointer);
  copy.getMaskMutable().assign(mask);
  if (!other)
    return copy;
  if (!hasSpillingOther(original)) {
    copy.getOtherMutable().assign(other);
    return copy;
  }
  copy.getOtherMutable().clear();
  return arith::SelectOp::create(b, mask, copy, other);
}

/// One branch serves all such loads, so that they are in flight together.
void Peeler::loadIfAlike(ArrayRef<LoadPlan> all) {
  SmallVector<const LoadPlan *> tested;
  SmallVector<Type> types;
  for (const LoadPlan &each : all) {
    if (each.kind != Kind::WideIfAlike)
      continue;
    tested.push_back(&each);
    types.push_back(middle.getType(each.view.value.getType()));
    for (Value operand : each.view.value.getDefiningOp()->getOperands())
      middle.get(viewOperand(each.view, operand));
  }
  if (tested.empty())
    return;
  auto branch = scf::IfOp::create(b, types, testDifferences(), true, true);
  for (bool isAlike : {true, false}) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(isAlike ? branch.thenBlock()
                                       : branch.elseBlock());
    SmallVector<Value> blocks;
    for (const LoadPlan *each : tested)
      blocks.push_back(load(middle, each->view, isAlike ? each->lanes : 1));
    scf::YieldOp::create(b, blocks);
  }
  for (auto [each, result] : llvm::zip(tested, branch.getResults()))
    middle.bind(each->view, result);
}

/// Emits the loads that the plan puts before `point`.
void Peeler::loadBefore(Operation *point) {
  auto all = llvm::filter_to_vector<0>(
      plan.loads, [&](const LoadPlan &each) { return each.point == point; });
  b.setInsertionPoint(point);
  Operation *before = point->getPrevNode();
  for (const LoadPlan &each : all)
    ends.bind(each.view, load(ends, each.view, 1));
  loadIfAlike(all);
  for (const LoadPlan &each : all) {
    if (each.kind == Kind::WideIfAlike)
      continue;
    Value block;
    if (each.kind == Kind::Realigned) {
      block = loadRealigned(b, each.view, rows, middle, start, whole);
      auto original = each.view.value.getDefiningOp<tt::LoadOp>();
      // The lanes that only the row's limit masks off are not stored.
      Value mask = middle.getMask(each.view, original.getMask());
      if (original.getOther() && (plan.hasReductions() || mask != middle.used))
        block = arith::SelectOp::create(
            b, mask, block,
            middle.get(viewOperand(each.view, original.getOther())));
    } else {
      block = load(middle, each.view, each.lanes);
    }
    middle.bind(each.view, block);
  }
  for (Operation *op = before->getNextNode(); op != point;
       op = op->getNextNode())
    op->walk([&](tt::LoadOp load) {
      loads.insert(load);
      lastLoad = op;
    });
}

void Peeler::store(Frame &frame, tt::StoreOp original, int64_t lanes) {
  View view = View::of(original.getPtr());
  Value pointer = frame.get(view);
  if (lanes > 1)
    pointer = hintVectors(b, pointer, plan.axis + 1, lanes);
  Value value = frame.get(View::of(original.getValue()));
  Value mask = frame.getMask(view, original.getMask());
  stores.push_back(frame.cloneWith(original, {pointer, value, mask}));
}

/// The lanes of the middle, given by their positions, that a reduction takes.
Value Peeler::getCounted(Frame &frame, Value positions) {
  Value counted = less(positions, frame.spread(whole));
  if (!countsMaskedLanes())
    return counted;
  Value afterTail = make<arith::AddIOp>(whole, rows.constant(end));
  Value isPast =
      make<arith::AndIOp>(atLeast(positions, frame.spread(afterTail)),
                          less(positions, frame.constant(extent - end)));
  return make<arith::OrIOp>(counted, isPast);
}

void Peeler::reduce(tt::ReduceOp original) {
  Operation *combiner = original.getSingleCombiner();
  View operand = View::of(original->getOperand(0));
  unsigned axis = plan.axis + 1;
  auto along = [&](Value block, unsigned dim) {
    auto copy = tt::ReduceOp::create(b, block, static_cast<int>(dim));
    IRMapping mapping;
    original.getCombineOp().cloneInto(&copy.getCombineOp(), mapping);
    return copy->getResult(0);
  };
  auto reduceWhere = [&](Value counted, Value block) {
    Value neutral =
        createConstant(b, block.getType(), *arith::getNeutralElement(combiner));
    block = arith::SelectOp::create(b, counted, block, neutral);
    return along(along(block, axis), 0);
  };
  // A vector counts as a whole, so it is reduced first and then chosen once.
  Value block = middle.get(operand);
  SmallVector<int64_t> shape(getShape(block));
  shape[axis] /= plan.lanes;
  shape.insert(shape.begin() + axis + 1, plan.lanes);
  block = along(tt::ReshapeOp::create(b, shape, block), axis + 1);
  Frame vectors = makeFrame(extent / plan.lanes);
  Value positions =
      make<arith::MulIOp>(vectors.getPositions(), vectors.constant(plan.lanes));

  Value both[] = {reduceWhere(getCounted(vectors, positions), block),
                  reduceWhere(ends.used, ends.get(operand))};
  Operation *combined = b.clone(*combiner);
  combined->setOperands(both);
  combined->getResult(0).setType(both[0].getType());
  original->getResult(0).replaceAllUsesWith(combined->getResult(0));
}

void Peeler::eraseOriginals() {
  for (Operation *sink : plan.sinks)
    sink->erase();
  for (Operation *op : llvm::reverse(plan.slice.ops))
    if (isOpTriviallyDead(op))
      op->erase();
}

/// The frames give elements to other threads than the kernel's accesses do.
void Peeler::addBarriers(bool waitsForLoads) {
  auto isOther = [&](Operation *op) {
    return touchesMemory(op) &&
           (plan.isShifted || !llvm::is_contained(stores, op));
  };
  if (!stores.empty() && isExposedAfter(stores.back(), touchesMemory))
    insertBarrierBefore(stores.back()->getNextNode());
  for (Operation *each : llvm::reverse(stores))
    if (isExposedAfter(each, isOther))
      insertBarrierBefore(each->getNextNode());
  for (Operation *each : stores)
    if (isExposedBefore(each, [&](Operation *op) {
          return isOther(op) && !(waitsForLoads && loads.contains(op));
        }))
      insertBarrierBefore(each);
  if (loads.empty())
    return;
  if (isExposedBefore(loads.front(), mayWrite))
    insertBarrierBefore(loads.front());
  // No kernel can count on which thread has a scalar.
  if (isExposedAfter(lastLoad, [&](Operation *op) {
        bool isScalar =
            isa<tt::StoreOp>(op) && getShape(op->getOperand(0)).empty();
        return mayWrite(op) && isOther(op) && !isScalar;
      }))
    insertBarrierBefore(lastLoad->getNextNode());
}

void Peeler::run() {
  for (Operation *op : plan.hoisted)
    op->moveBefore(plan.loadPoint);
  cutRows();
  enterMiddle();
  enterEnds();
  loadBefore(plan.loadPoint);

  // A store that needs all the loads cannot overtake them. But each warp loads
  // the ends for itself, and a reduction uses all those copies.
  bool waitsForLoads =
      !plan.hasReductions() && !plan.isShifted &&
      llvm::all_of(plan.sinks, [&](Operation *sink) {
        return llvm::all_of(plan.loads, [&](const LoadPlan &each) {
          return isComputedFrom(sink->getOperand(1),
                                each.view.value.getDefiningOp());
        });
      });
  Operation *latePoint = plan.latePoint;
  for (Operation *sink : plan.sinks) {
    if (latePoint && !sink->isBeforeInBlock(latePoint))
      loadBefore(std::exchange(latePoint, nullptr));
    b.setInsertionPoint(sink);
    b.setLoc(sink->getLoc());
    if (auto original = dyn_cast<tt::StoreOp>(sink)) {
      int64_t full = BlockAccess::match(sink)->getFullWidth();
      store(middle, original, std::min(plan.lanes, full));
      store(ends, original, 1);
    } else {
      reduce(cast<tt::ReduceOp>(sink));
    }
  }
  eraseOriginals();
  addBarriers(waitsForLoads);
}

void align::peel(const Plan &plan) { Peeler(plan).run(); }
