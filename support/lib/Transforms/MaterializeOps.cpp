//===- MaterializeOps.cpp - Turns placeholder calls into dialect ops ------===//
//
// Triton's front end cannot build an op that it does not know, so it calls a
// function named `graft_op_<digest>_<hex>` instead. The hex digits spell the
// op's name, a space and its attribute dictionary. An op with a region is
//
//   %token = "graft.region"() {terminator = "mine.yield"}
//   %yielded = scf.if %token {
//     %arguments = "graft.region_arguments"(...)
//     ...
//   }
//   %results = "mine.op"(%operands, %token, %yielded)
//
// with each quoted op such a call. "graft.argument" gives a hidden argument.
//
//===----------------------------------------------------------------------===//

#include "graft/Dialect/TT/Dialect.h"
#include "graft/Support/Launch.h"
#include "graft/Transforms/Passes.h"

#include "mlir/AsmParser/AsmParser.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::triton;

static constexpr StringLiteral kPlaceholderPrefix = "graft_op_";
static constexpr StringLiteral kRegion = "graft.region";
static constexpr StringLiteral kRegionArguments = "graft.region_arguments";

namespace {
/// What a call stands for. The name is empty if it is an ordinary call.
struct Placeholder {
  explicit Placeholder(CallOp call) {
    if (!call || !call.getCallee().starts_with(kPlaceholderPrefix))
      return;
    std::string text = llvm::fromHex(call.getCallee().rsplit('_').second);
    auto [first, rest] = StringRef(text).split(' ');
    name = first;
    attributes = dyn_cast_or_null<DictionaryAttr>(
        parseAttribute(rest, call.getContext()));
  }

  StringRef getString(StringRef key) const {
    auto value = attributes ? attributes.getAs<StringAttr>(key) : nullptr;
    return value ? value.getValue() : "";
  }

  std::string name;
  DictionaryAttr attributes;
};
} // namespace

static bool isToken(Value value) {
  return Placeholder(value.getDefiningOp<CallOp>()).name == kRegion;
}

static LogicalResult requireDefined(CallOp call, StringRef name) {
  // The host has no dialect for that op, which the CPU back end takes as it is.
  if (RegisteredOperationName::lookup(name, call.getContext()) ||
      name == "cpu.call")
    return success();
  return call.emitError("no extension that is switched on defines the op '")
         << name << "'";
}

/// Moves the code that `token` marks into `region`. Returns the emptied `if`.
static FailureOr<scf::IfOp> fillRegion(Region &region, CallOp token) {
  auto found = llvm::find_if(token->getUsers(), llvm::IsaPred<scf::IfOp>);
  if (found == token->user_end())
    return token.emitError("the region is malformed");
  auto holder = cast<scf::IfOp>(*found);
  Placeholder marker(token);
  StringRef terminator = marker.getString("terminator");
  if (failed(requireDefined(token, terminator)))
    return failure();
  region.takeBody(holder.getThenRegion());
  Block &block = region.front();
  auto calls = block.getOps<CallOp>();
  if (calls.empty() || Placeholder(*calls.begin()).name != kRegionArguments)
    return token.emitError("the region is malformed");
  CallOp arguments = *calls.begin();
  for (Value each : arguments.getResults())
    each.replaceAllUsesWith(block.addArgument(each.getType(), each.getLoc()));
  arguments.erase();
  Operation *yield = block.getTerminator();
  OpBuilder(yield).create(
      OperationState(token.getLoc(), terminator, yield->getOperands(), {}));
  yield->erase();
  return holder;
}

static LogicalResult materializeOp(CallOp call, const Placeholder &wanted) {
  if (failed(requireDefined(call, wanted.name)))
    return failure();
  if (!wanted.attributes)
    return call.emitError("'") << wanted.name << "' has malformed attributes";
  SmallVector<Value> operands(call.getOperands());
  SmallVector<Value> tokens = llvm::filter_to_vector(operands, isToken);
  operands.erase(llvm::find_if(operands, isToken), operands.end());
  OperationState state(call.getLoc(), wanted.name, operands,
                       call.getResultTypes());
  SmallVector<Operation *> spent = {call};
  for (Value token : tokens) {
    FailureOr<scf::IfOp> holder =
        fillRegion(*state.addRegion(), token.getDefiningOp<CallOp>());
    if (failed(holder))
      return failure();
    spent.append({*holder, token.getDefiningOp()});
  }
  Operation *op = OpBuilder(call).create(state);
  call->replaceAllUsesWith(op);
  for (Operation *each : spent)
    each->erase();
  for (NamedAttribute attribute : wanted.attributes) {
    op->setAttr(attribute.getName(), attribute.getValue());
    if (op->getAttr(attribute.getName()) != attribute.getValue())
      return op->emitOpError("cannot take ")
             << attribute.getValue() << " for " << attribute.getName();
  }
  return success();
}

static LogicalResult materialize(CallOp call) {
  Placeholder wanted(call);
  if (wanted.name.empty() || wanted.name == kRegionArguments)
    return success();
  if (wanted.name == kRegion) {
    if (call.getResult(0).hasNUses(2))
      return success();
    return call.emitError("a region must be given to exactly one op");
  }
  if (wanted.name != "graft.argument")
    return materializeOp(call, wanted);
  Value argument = graft::getHiddenArgument(call, wanted.getString("name"),
                                            call.getResult(0).getType());
  if (!argument)
    return failure();
  call.getResult(0).replaceAllUsesWith(argument);
  call.erase();
  return success();
}

namespace {
struct MaterializeOpsPass
    : PassWrapper<MaterializeOpsPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(MaterializeOpsPass)

  StringRef getArgument() const final { return "graft-materialize-ops"; }
  StringRef getDescription() const final {
    return "Turn placeholder calls into the ops of extensions' dialects";
  }
  void runOnOperation() final {
    ModuleOp module = getOperation();
    // In order, so that a region is finished before its op takes it.
    SmallVector<CallOp> calls;
    for (FuncOp func : module.getOps<FuncOp>())
      if (!func.getSymName().starts_with(kPlaceholderPrefix))
        func.walk([&](CallOp call) { calls.push_back(call); });
    for (CallOp call : calls)
      if (failed(materialize(call)))
        return signalPassFailure();
    for (FuncOp func : llvm::make_early_inc_range(module.getOps<FuncOp>()))
      if (func.getSymName().starts_with(kPlaceholderPrefix))
        func.erase();
    module->removeAttr("graft.placeholders");
  }
};
} // namespace

std::unique_ptr<Pass> graft::createMaterializeOpsPass() {
  return std::make_unique<MaterializeOpsPass>();
}
