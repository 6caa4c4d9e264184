//===- Counters.cpp - Quotients and remainders that are counted along -----===//

#include "CodeGen/Counters.h"

namespace graft::cpu {

/// With shorter segments, it is quicker to divide vectors and to gather.
constexpr int64_t kMinSegment = 5;
/// Counting on from these limits cannot overflow within a block.
constexpr int64_t kMaxPeriod = int64_t{1} << 40;
constexpr int64_t kMaxDivided = int64_t{1} << 61;

Counters::Counters(const Frame &frame, IndexEvaluator &block,
                   ArrayRef<Division> divisions)
    : frame(frame), b(frame.k.b), isUsable(b.getTrue()) {
  PeriodicAnalysis &indices = frame.k.indices;
  for (const Division &division : divisions) {
    Periodic periodic = *indices.getPeriodic(division.atom);
    const Index &dividend = periodic.dividend;
    auto *same = llvm::find_if(counters, [&](const Counter &counter) {
      return counter.periodic.dividend.expr == dividend.expr &&
             counter.periodic.dividend.conditions == dividend.conditions &&
             counter.periodic.period.expr == periodic.period.expr;
    });
    results.emplace_back(division.atom, same - counters.begin());
    if (same != counters.end())
      continue;
    int64_t step = *indices.getStride(dividend.expr, frame.dim)->getConstant();
    Reg period = block.evaluate(periodic.period.expr);
    block.emitTests(dividend.conditions);
    isUsable = b.CreateAnd(
        {isUsable, block.passTests(dividend.conditions),
         b.CreateICmpSGE(period,
                         b.index(std::max<int64_t>(step * kMinSegment, 1))),
         b.CreateICmpSLE(period, b.index(kMaxPeriod))});
    counters.push_back({periodic, step, period, b.makeVariable(b.getInt64Ty()),
                        b.makeVariable(b.getInt64Ty())});
    b.write(counters.back().quotient, b.index(0));
    b.write(counters.back().multiple, b.index(0));
  }
}

Reg Counters::roundUp(int64_t lanes) const {
  Reg period = b.max(counters.front().period, b.index(1));
  return b.CreateMul(
      b.CreateAdd(b.CreateUDiv(b.index(lanes - 1), period), b.index(1)),
      period);
}

/// Gives the remainder. If `dividend` is out of range, it makes `length` 0.
Reg Counters::advance(const Counter &counter, Reg dividend, Variable length) {
  auto getRemainder = [&] {
    return b.CreateSub(dividend, b.read(counter.multiple));
  };
  auto fits = [&] { return b.CreateICmpULT(getRemainder(), counter.period); };
  auto set = [&](Reg quotient, Reg multiple) {
    b.write(counter.quotient, quotient);
    b.write(counter.multiple, multiple);
  };
  auto divide = [&] {
    Reg isRegular = b.CreateICmpULE(dividend, b.index(kMaxDivided));
    b.write(length, b.CreateSelect(isRegular, b.read(length), b.index(0)));
    Reg quotient = b.CreateUDiv(b.CreateSelect(isRegular, dividend, b.index(0)),
                                counter.period);
    set(quotient, b.CreateMul(quotient, counter.period));
  };
  auto countOn = [&] {
    set(b.CreateAdd(b.read(counter.quotient), b.index(1)),
        b.CreateAdd(b.read(counter.multiple), counter.period));
    b.emitIf(fits(), [] {}, divide, /*isLikely=*/true);
  };
  b.emitIf(fits(), [] {}, countOn);
  return getRemainder();
}

Reg Counters::start(RunFinder &runs, Reg most) {
  Variable length = b.makeVariable(b.getInt64Ty());
  b.write(length, most);
  for (auto [position, counter] : llvm::enumerate(counters)) {
    const Index &dividend = counter.periodic.dividend;
    Reg remainder = advance(counter, runs.evaluate(dividend.expr), length);
    for (const auto &[atom, owner] : results)
      if (owner == position)
        runs.assume(atom, frame.k.indices.getPeriodic(atom)->isRemainder
                              ? remainder
                              : b.read(counter.quotient));
    Reg run = b.read(length);
    if (counter.step > 0) {
      Reg left = b.CreateSub(counter.period, remainder);
      left = b.CreateUDiv(b.CreateAdd(left, b.index(counter.step - 1)),
                          b.index(counter.step));
      run = b.CreateBinaryIntrinsic(llvm::Intrinsic::umin, run, left);
    }
    b.write(length, runs.keepIfHolding(dividend.conditions, run));
  }
  return b.read(length);
}

} // namespace graft::cpu
