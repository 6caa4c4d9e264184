//===- Choices.cpp - PTX's comparisons and selections ---------------------===//

#include "Ptx/Instruction.h"

#include "llvm/ADT/StringSwitch.h"

namespace graft::cpu::ptx {

using Order = arith::CmpFPredicate;

static SmallVector<Lanes> readFloats(Instruction &in, unsigned index,
                                     const DataType &type, bool flushes) {
  return llvm::map_to_vector(
      unpackFloats(in.read(index, type), type),
      [&](Lanes x) { return flushes ? flushSubnormal(x, type) : x; });
}

/// Compares each element of the operands 1 and 2.
static SmallVector<Lanes> compare(Instruction &in, const DataType &type) {
  if (!type.isFloat()) {
    using P = arith::CmpIPredicate;
    constexpr P kPredicates[] = {P::eq,  P::ne,  P::slt, P::sle, P::sgt,
                                 P::sge, P::ult, P::ule, P::ugt, P::uge};
    std::optional<unsigned> found = in.takeOneOf(
        {"eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs"});
    in.require(found && type.count == 1 && type.width >= 16);
    unsigned index = found.value_or(0);
    if (!type.isSigned() && index >= 2 && index < 6)
      index += 4;
    return {in.read(1, type).compare(kPredicates[index], in.read(2, type))};
  }
  // In the order of MLIR's predicates, which start with `false`.
  std::optional<unsigned> found =
      in.takeOneOf({"eq", "gt", "ge", "lt", "le", "ne", "num", "equ", "gtu",
                    "geu", "ltu", "leu", "neu", "nan"});
  in.require(found && type.width >= 16);
  bool flushes = in.take("ftz");
  SmallVector<Lanes> results;
  for (auto [x, y] : llvm::zip(readFloats(in, 1, type, flushes),
                               readFloats(in, 2, type, flushes)))
    results.push_back(x.compare(static_cast<Order>(found.value_or(0) + 1), y));
  return results;
}

/// Joins each of `tests` with operand 3, if there is `.and`, `.or` or `.xor`.
static void joinWithPredicate(Instruction &in, MutableArrayRef<Lanes> tests) {
  std::optional<unsigned> join = in.takeOneOf({"and", "or", "xor"});
  if (!join)
    return;
  Lanes other = in.read(3, 1);
  for (Lanes &test : tests)
    test = join == 0 ? test & other : join == 1 ? test | other : test ^ other;
}

static void translateSetPredicate(Instruction &in) {
  SmallVector<Lanes> tests = compare(in, in.takeType());
  if (tests.size() == 1)
    tests.push_back(~tests[0]);
  joinWithPredicate(in, tests);
  in.writePair(tests[0], tests[1]);
}

static void translateSet(Instruction &in) {
  DataType to = in.takeType();
  SmallVector<Lanes> results = compare(in, in.takeType());
  joinWithPredicate(in, results);
  if (to.width < 16 || (to.isFloat() && to.count != results.size()))
    return in.refuse();
  for (Lanes &result : results)
    result = to.isFloat()
                 ? result.convert<arith::UIToFPOp>(result.getRealType(32))
                 : result.resize(to.getTotalWidth() / results.size(), true);
  in.write(to.isFloat() ? packFloats(results, to) : concatenate(results));
}

static void translateSelect(Instruction &in) {
  DataType type = in.takeType();
  Lanes isFirst;
  if (in.opcode == "selp") {
    isFirst = in.read(3, 1);
  } else if (DataType tested = in.takeType(); tested.isFloat()) {
    Lanes x = readFloats(in, 3, tested, in.take("ftz"))[0];
    isFirst = x.compare(Order::OGE, x.real(0));
  } else {
    isFirst = ~in.read(3, tested).isNegative();
  }
  in.write(isFirst.choose(in.read(1, type), in.read(2, type)));
}

static void translateTest(Instruction &in) {
  std::optional<unsigned> property = in.takeOneOf(
      {"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  DataType type = in.takeType();
  if (!property || !type.isFloat() || type.width < 32 || type.count != 1)
    return in.refuse();
  Lanes x = in.read(1, type).asReal();
  Lanes magnitude = x.bits().field(0, type.width - 1);
  Lanes infinity = x.real(HUGE_VAL).bits();
  Lanes isFinite = magnitude < infinity;
  Lanes isSubnormal = flushSubnormal(x, type).bits() != x.bits();
  // PTX counts zero as normal.
  Lanes answers[] = {isFinite,  magnitude == infinity,   ~x.isNaN(),
                     x.isNaN(), isFinite & ~isSubnormal, isSubnormal};
  in.write(answers[*property]);
}

bool translateChoice(Instruction &in) {
  auto *handler = llvm::StringSwitch<void (*)(Instruction &)>(in.opcode)
                      .Case("setp", translateSetPredicate)
                      .Case("set", translateSet)
                      .Cases({"selp", "slct"}, translateSelect)
                      .Case("testp", translateTest)
                      .Default(nullptr);
  if (handler)
    handler(in);
  return handler;
}

} // namespace graft::cpu::ptx
