//===- Ptx.cpp - Barriers and bulk copies as inline PTX -------------------===//
//
// A task arrives at a barrier warp by warp, so that its warps never wait for
// each other to do so. One arrival of the language's is 32 of the hardware's,
// of which each warp makes its share. No barrier here is `aligned`, since LLVM
// may copy inline assembly into both arms of a branch.
//
//===----------------------------------------------------------------------===//

#include "Gpu/Ptx.h"

#include "graft/Dialect/TT/Utils.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using llvm::formatv;

namespace graft::tlx {

Team Team::of(Operation *op, int64_t kernelWarps) {
  auto task = op->getParentOfType<TaskOp>();
  if (!task || task.getIsDefault())
    return {kernelWarps, 0};
  SmallVector<TaskOp> workers = cast<TasksOp>(task->getParentOp()).getWorkers();
  return {task.getWarpsAttr().getInt(),
          2 + (llvm::find(workers, task) - workers.begin())};
}

namespace {

/// One block of assembly, in which the predicate `chosen` may be used.
class Assembly {
public:
  explicit Assembly(ImplicitLocOpBuilder &b) : b(b) {}

  /// A `Value` among the arguments becomes an operand.
  template <typename... Arguments>
  void add(const char *format, Arguments... arguments) {
    text += formatv(format, spell(arguments)...).str() + "\n";
  }

  /// Makes `chosen` true in one thread of each warp, if `condition` holds.
  void chooseInEachWarp(Value condition = {}) {
    add("elect.sync _|chosen, 0xffffffff;");
    narrow(condition);
  }

  /// Makes `chosen` true in one thread of the task, which is always the same.
  void chooseOne(Team team, Value condition = {}) {
    chooseInEachWarp(condition);
    narrow(isFirstWarp(team));
  }

  /// Of a task's consecutive warps, exactly one has these bits clear.
  Value isFirstWarp(Team team) {
    if (team.warps == 1)
      return createInteger(b, b.getI1Type(), 1);
    Value thread = ptx::readRegister(b, "tid.x", b.getI32Type(), true);
    Value warp = arith::AndIOp::create(
        b, thread, integer((team.warps - 1) * kWarpThreads));
    return arith::CmpIOp::create(b, arith::CmpIPredicate::eq, warp, integer(0));
  }

  Value integer(int64_t value) {
    return createInteger(b, b.getI32Type(), value);
  }

  Value plus(Value value, int64_t step) {
    return step ? arith::AddIOp::create(b, value, integer(step)) : value;
  }

  /// Gives the instruction's suffix and its last operand.
  std::pair<std::string, std::string> declareEviction(StringRef eviction) {
    if (eviction.empty())
      return {};
    add(".reg .b64 policy;");
    add("createpolicy.fractional.L2::{0}.b64 policy, 1.0;", eviction);
    return {".L2::cache_hint", ", policy"};
  }

  std::string spell(Value value) {
    if (!llvm::is_contained(operands, value))
      operands.push_back(value);
    return formatv("${0}", llvm::find(operands, value) - operands.begin() + 1);
  }

  /// Gives `$0`, which Triton's op must have even if nothing writes it.
  Value emit() {
    std::string constraints = "=r";
    for (Value operand : operands) {
      Type type = operand.getType();
      constraints += type.isInteger(1)    ? ",b"
                     : type.isInteger(16) ? ",h"
                     : type.isInteger(32) ? ",r"
                                          : ",l";
    }
    return tt::ElementwiseInlineAsmOp::create(
               b, b.getI32Type(), "{\n.reg .pred chosen;\n" + text + "}",
               constraints + ",~{memory}", /*pure=*/false, 1, operands)
        .getResult()[0];
  }

private:
  template <typename Text,
            typename = std::enable_if_t<!std::is_convertible_v<Text, Value>>>
  static Text spell(Text text) {
    return text;
  }

  void narrow(Value condition) {
    if (condition && !matchPattern(condition, m_One()))
      add("and.pred chosen, chosen, {0};", condition);
  }

  ImplicitLocOpBuilder &b;
  std::string text;
  SmallVector<Value> operands;
};

/// What one TMA instruction copies.
struct Box {
  /// The descriptor and the coordinates, as the instruction takes them.
  std::string operand;
  int64_t byteOffset;
};

/// Triton makes a descriptor for one strip of at most 256 along each axis.
SmallVector<Box> getBoxes(ImplicitLocOpBuilder &b, Assembly &code,
                          Value descriptor, ValueRange indices,
                          TileLayout tile) {
  // `tlx-finish-for-gpu` makes this into the descriptor's address.
  Value address =
      UnrealizedConversionCastOp::create(b, b.getI64Type(), descriptor)
          .getResult(0);
  ArrayRef<int64_t> shape = getBlockType(descriptor).getShape();
  TileLayout block = getBlockLayout(descriptor);
  int64_t width = std::min(block.getStripColumns(), kMaxBoxExtent);
  size_t outer =
      llvm::find_if(shape, [](int64_t it) { return it > 1; }) - shape.begin();
  int64_t extent = outer + 1 < shape.size() ? shape[outer] : 1;
  SmallVector<Box> boxes;
  for (int64_t column = 0; column < block.columns; column += width)
    for (int64_t start = 0; start < extent; start += kMaxBoxExtent) {
      SmallVector<Value> at(indices);
      at.back() = code.plus(at.back(), column);
      if (start)
        at[outer] = code.plus(at[outer], start);
      SmallVector<std::string> words;
      for (Value index : llvm::reverse(at))
        words.push_back(code.spell(index));
      boxes.push_back(
          {"[" + code.spell(address) + ", {" + llvm::join(words, ", ") + "}]",
           tile.getOffset(start * (block.rows / extent), column)});
    }
  return boxes;
}

} // namespace

void ptx::run(ImplicitLocOpBuilder &b, StringRef instructions) {
  Assembly code(b);
  code.add("{0}", instructions);
  code.emit();
}

Value ptx::readRegister(ImplicitLocOpBuilder &b, StringRef name, Type type,
                        bool isConstant) {
  unsigned bits = type.getIntOrFloatBitWidth();
  return tt::ElementwiseInlineAsmOp::create(
             b, type, formatv("mov.u{0} $0, %{1};", bits, name).str(),
             bits == 32 ? "=r" : "=l", isConstant, 1, ValueRange())
      .getResult()[0];
}

void ptx::sync(ImplicitLocOpBuilder &b, Team team) {
  if (team.warps == 1)
    return run(b, "bar.warp.sync 0xffffffff;");
  run(b,
      formatv("barrier.sync {0}, {1};", team.barrier, team.warps * kWarpThreads)
          .str());
}

void ptx::syncCluster(ImplicitLocOpBuilder &b) {
  run(b, "barrier.cluster.arrive;\nbarrier.cluster.wait;");
}

void ptx::waitForDots(ImplicitLocOpBuilder &b, int64_t pending) {
  run(b, formatv("wgmma.wait_group.sync.aligned {0};", pending).str());
}

Value ptx::count(ImplicitLocOpBuilder &b, Team team, Value address) {
  Assembly read(b);
  read.add("ld.shared.u32 $0, [{0}];", address);
  Value number = read.emit();
  sync(b, team);
  Assembly write(b);
  write.chooseOne(team);
  write.add("@chosen st.shared.u32 [{0}], {1};", address,
            write.plus(number, 1));
  write.emit();
  sync(b, team);
  return number;
}

void ptx::fenceEngines(ImplicitLocOpBuilder &b) {
  run(b, "fence.proxy.async.shared::cta;");
}

void ptx::lower(ImplicitLocOpBuilder &b, AllocBarriersOp op, Team team,
                Value first) {
  Assembly code(b);
  code.chooseOne(team);
  for (uint64_t index = 0; index < op.getCount(); ++index)
    code.add("@chosen mbarrier.init.shared::cta.b64 [{0} + {1}], {2};", first,
             index * kBarrierBytes, op.getArrivals() * kWarpThreads);
  code.emit();
}

void ptx::lower(ImplicitLocOpBuilder &b, BarrierWaitOp op, Value barrier) {
  Assembly code(b);
  Value parity = arith::AndIOp::create(b, op.getPhase(), code.integer(1));
  bool isOptional = !matchPattern(op.getPred(), m_One());
  if (isOptional)
    code.add("@!{0} bra.uni done;", op.getPred());
  code.add("again:");
  code.add("mbarrier.try_wait.parity.shared::cta.b64 chosen, [{0}], {1};",
           barrier, parity);
  code.add("@!chosen bra.uni again;");
  if (isOptional)
    code.add("done:");
  code.emit();
}

static void arrive(Assembly &code, Value barrier, uint64_t count) {
  code.add("@chosen mbarrier.arrive.shared::cta.b64 _, [{0}], {1};", barrier,
           count);
}

void ptx::lower(ImplicitLocOpBuilder &b, BarrierArriveOp op, Team team,
                Value barrier) {
  Assembly code(b);
  uint64_t share =
      op.getCount() * kWarpThreads / (op.getPerWarp() ? 1 : team.warps);
  // One thread's arrival must release what the whole warp has done.
  code.add("bar.warp.sync 0xffffffff;");
  code.chooseInEachWarp(op.getPred());
  if (Value rank = op.getRank()) {
    code.add(".reg .b32 remote;");
    code.add("mapa.shared::cluster.u32 remote, {0}, {1};", barrier, rank);
    code.add("@chosen mbarrier.arrive.shared::cluster.b64 _, [remote], {0};",
             share);
  } else {
    arrive(code, barrier, share);
  }
  code.emit();
}

void ptx::lower(ImplicitLocOpBuilder &b, BarrierExpectOp op, Team team,
                Value barrier) {
  Assembly code(b);
  code.add("bar.warp.sync 0xffffffff;");
  code.chooseInEachWarp(op.getPred());
  code.add(".reg .pred first;");
  code.add("and.pred first, chosen, {0};", code.isFirstWarp(team));
  code.add("@first mbarrier.expect_tx.shared::cta.b64 [{0}], {1};", barrier,
           op.getBytes());
  arrive(code, barrier, kWarpThreads / team.warps);
  code.emit();
}

void ptx::lower(ImplicitLocOpBuilder &b, NamedBarrierOp op) {
  Assembly code(b);
  code.add("barrier.{0} {1}, {2};", op.getWaits() ? "sync" : "arrive",
           op.getId(), op.getThreads());
  code.emit();
}

void ptx::lower(ImplicitLocOpBuilder &b, DescriptorLoadOp op, Team team,
                Value buffer, Value barrier) {
  Assembly code(b);
  code.chooseOne(team, op.getPred());
  auto [suffix, more] = code.declareEviction(op.getEviction());
  if (op.getMulticast()) {
    Value targets = arith::TruncIOp::create(b, b.getI16Type(), op.getTargets());
    suffix.insert(0, ".multicast::cluster");
    more.insert(0, ", " + code.spell(targets));
  }
  for (const Box &box : getBoxes(b, code, op.getDescriptor(), op.getIndices(),
                                 op.getView().getLayout()))
    code.add("@chosen cp.async.bulk.tensor.{0}d.shared::cluster.global"
             ".mbarrier::complete_tx::bytes{1} [{2} + {3}], {4}, [{5}]{6};",
             op.getIndices().size(), suffix, buffer, box.byteOffset,
             box.operand, barrier, more);
  code.emit();
}

void ptx::lower(ImplicitLocOpBuilder &b, DescriptorStoreOp op, Team team,
                Value buffer) {
  Assembly code(b);
  code.chooseOne(team);
  auto [suffix, more] = code.declareEviction(op.getEviction());
  StringRef how = op.getReduce(), dot = how.empty() ? "" : ".";
  for (const Box &box : getBoxes(b, code, op.getDescriptor(), op.getIndices(),
                                 op.getView().getLayout()))
    code.add("@chosen cp{0}.async.bulk.tensor.{1}d.global.shared::cta{2}{3}"
             ".bulk_group{4} {5}, [{6} + {7}]{8};",
             how.empty() ? "" : ".reduce", op.getIndices().size(), dot, how,
             suffix, box.operand, buffer, box.byteOffset, more);
  code.add("cp.async.bulk.commit_group;");
  code.emit();
}

void ptx::lower(ImplicitLocOpBuilder &b, DescriptorPrefetchOp op, Team team) {
  Assembly code(b);
  code.chooseOne(team, op.getPred());
  auto [suffix, more] = code.declareEviction(op.getEviction());
  for (const Box &box : getBoxes(b, code, op.getDescriptor(), op.getIndices(),
                                 getBlockLayout(op.getDescriptor())))
    code.add("@chosen cp.async.bulk.prefetch.tensor.{0}d.L2.global{1} {2}{3};",
             op.getIndices().size(), suffix, box.operand, more);
  code.emit();
}

void ptx::lower(ImplicitLocOpBuilder &b, BulkLoadOp op, Team team, Value buffer,
                Value barrier) {
  Assembly code(b);
  code.chooseOne(team);
  code.add("@chosen cp.async.bulk.shared::cluster.global"
           ".mbarrier::complete_tx::bytes [{0}], [{1}], {2}, [{3}];",
           buffer, op.getPointer(), op.getBytes(), barrier);
  code.emit();
}

void ptx::lower(ImplicitLocOpBuilder &b, BulkStoreOp op, Team team,
                Value buffer) {
  Assembly code(b);
  code.chooseOne(team);
  code.add("@chosen cp.async.bulk.global.shared::cta.bulk_group "
           "[{0}], [{1}], {2};",
           op.getPointer(), buffer, op.getBytes());
  code.add("cp.async.bulk.commit_group;");
  code.emit();
}

} // namespace graft::tlx
