//===- Operators.cpp - Runs the GPU's operators with the host's kernels ---===//

#include "Gpu.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>
#include <ATen/TensorIterator.h>
#include <ATen/native/Copy.h>
#include <ATen/native/transformers/attention.h>

#include <algorithm>
#include <optional>
#include <set>
#include <string>

namespace graft::pretend {
namespace {

using c10::DispatchKey;

bool allowsHostTensors = false;

/// Whether CUDA's kernel takes a tensor of the host for this argument.
bool mayBeOnHost(const c10::OperatorHandle &op, const c10::Argument &argument,
                 const at::Tensor &tensor) {
  static const std::set<std::string> anywhere = {
      "aten::copy_",     "aten::copy_sparse_to_sparse_",
      "aten::is_set_to", "aten::resize_as_sparse_",
      "aten::_ctc_loss", "aten::_ctc_loss_backward"};
  bool isIndex = argument.name() == "indices" &&
                 argument.type()->kind() == c10::TypeKind::ListType;
  return (tensor.dim() == 0 && !isWritten(argument)) || isIndex ||
         anywhere.count(op.operator_name().name);
}

/// Seeds the host's default generator for an operator that takes no other.
class BorrowedHostGenerator {
public:
  BorrowedHostGenerator() {
    generator.set_current_seed(nextSeed(defaultGenerator()));
  }
  ~BorrowedHostGenerator() { generator.set_state(state); }

private:
  at::Generator generator = at::detail::getDefaultCPUGenerator();
  at::Tensor state = generator.get_state();
};

bool isGenerator(const c10::Argument &argument) {
  return argument.name() == "generator";
}

/// What is above the back end has seen this call, and must not see its parts.
c10::impl::ExcludeDispatchKeyGuard belowAutograd() {
  return {c10::autograd_dispatch_keyset_with_ADInplaceOrView |
          c10::autocast_dispatch_keyset};
}

void runOnHost(const c10::OperatorHandle &op, DispatchKey key,
               c10::Stack *stack) {
  auto guard = belowAutograd();
  const std::vector<c10::Argument> &declared = op.schema().arguments();
  c10::Stack arguments = torch::jit::pop(*stack, declared.size());
  AllocatingForGpu limit;
  Aliases aliases;
  bool resultIsOnHost = false, areSingleNumbers = true;
  const c10::Argument *strayArgument = nullptr;
  for (size_t i = 0; i < declared.size(); ++i) {
    auto toHost = [&](const c10::IValue &value) -> c10::IValue {
      if (value.isTensor() && value.toTensor().defined()) {
        const at::Tensor &tensor = value.toTensor();
        if (!tensor.is_cuda() && !mayBeOnHost(op, declared[i], tensor))
          strayArgument = &declared[i];
        areSingleNumbers &= tensor.numel() == 1 && !isWritten(declared[i]);
        return aliases.toHost(tensor);
      }
      if (value.isStorage()) {
        TORCH_CHECK(value.toStorage().device().is_cuda(),
                    "a tensor on cuda:0 cannot use a storage on ",
                    value.toStorage().device());
        return aliases.toHost(value.toStorage());
      }
      if (value.isDevice()) {
        resultIsOnHost = value.toDevice().is_cpu();
        checkIndex(value.toDevice().index());
        return c10::Device(c10::kCPU);
      }
      if (isGenerator(declared[i]))
        return at::detail::createCPUGenerator(nextSeed(
            value.isNone() ? defaultGenerator() : value.toGenerator()));
      return value;
    };
    arguments[i] = mapItems(arguments[i], toHost);
  }
  if (strayArgument && !allowsHostTensors) {
    std::string message = c10::str(
        "Expected all tensors to be on the same device, but found at least two "
        "devices, cuda:0 and cpu! (when checking argument ",
        strayArgument->name(), " of ", op.operator_name(), ")");
    // Such a call is let through as the host's, so that its gradient fits.
    TORCH_CHECK(areSingleNumbers, message);
    TORCH_WARN(message, " A real GPU refuses this.");
    resultIsOnHost = true;
  }

  std::optional<BorrowedHostGenerator> borrowed;
  if (op.hasTag(at::Tag::nondeterministic_seeded) &&
      std::none_of(declared.begin(), declared.end(), isGenerator))
    borrowed.emplace();
  c10::Stack results = runWithGpuPrecision(op, key, std::move(arguments));

  aliases.writeBack();
  for (const c10::IValue &result : results)
    stack->push_back(mapItems(result, [&](const c10::IValue &value) {
      return value.isTensor() && !resultIsOnHost
                 ? c10::IValue(aliases.toGpu(value.toTensor()))
                 : value;
    }));
}

struct HostKernel final : c10::OperatorKernel {
  explicit HostKernel(DispatchKey gpuKey)
      : key(c10::toRuntimePerBackendFunctionalityKey(
            c10::toFunctionalityKey(gpuKey), c10::BackendComponent::CPUBit)) {}

  void operator()(const c10::OperatorHandle &op, c10::DispatchKeySet,
                  c10::Stack *stack) const {
    runOnHost(op, key, stack);
  }

  DispatchKey key;
};

/// For an operator that serves the host with a kernel made of other operators.
void runComposite(const c10::OperatorHandle &op, c10::DispatchKeySet,
                  c10::Stack *stack) {
  op.redispatchBoxed(c10::DispatchKeySet(DispatchKey::CPU), stack);
}

/// Sees each product just before its back end, so that references which a suite
/// leaves on the host are quick too.
void widenHostProduct(const c10::OperatorHandle &op, c10::DispatchKeySet keys,
                      c10::Stack *stack) {
  keys = keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER,
                                    DispatchKey::BackendSelect);
  if (keys.highestPriorityTypeId() != DispatchKey::CPU)
    return op.redispatchBoxed(keys, stack);
  auto guard = belowAutograd();
  c10::Stack arguments =
      torch::jit::pop(*stack, op.schema().arguments().size());
  for (auto &result :
       runWithGpuPrecision(op, DispatchKey::CPU, std::move(arguments)))
    stack->push_back(std::move(result));
}

/// For good.
void replaceKernel(c10::OperatorName name, DispatchKey key,
                   c10::KernelFunction kernel) {
  // PyTorch would warn of the replacement, and only once in a process.
  struct Silence : c10::WarningHandler {
    void process(const c10::Warning &) override {}
  } silence;
  c10::WarningUtils::WarningHandlerGuard guard(&silence);
  static auto *kept = new std::vector<c10::RegistrationHandleRAII>;
  kept->push_back(c10::Dispatcher::singleton().registerImpl(
      std::move(name), key, std::move(kernel), std::nullopt, nullptr,
      "registered by Graft's pretended GPU"));
}

/// `empty` and `empty_strided`, whose memory is aligned as CUDA's is.
void allocate(const c10::OperatorHandle &op, c10::DispatchKeySet,
              c10::Stack *stack) {
  // PyTorch then fills new memory with NaN, which the host's kernel does.
  if (at::globalContext().deterministicAlgorithms())
    return runOnHost(op, DispatchKey::CPU, stack);
  c10::Stack arguments =
      torch::jit::pop(*stack, op.schema().arguments().size());
  auto named = [&](const char *name) -> const c10::IValue & {
    return arguments[*op.schema().argumentIndexWithName(name)];
  };
  if (named("device").isDevice())
    checkIndex(named("device").toDevice().index());
  TORCH_CHECK(!named("pin_memory").toOptional<bool>().value_or(false),
              "Only dense CPU tensors can be pinned");
  auto type =
      c10::dtype_or_default(named("dtype").toOptional<at::ScalarType>());
  std::vector<int64_t> sizes = named("size").toIntVector();
  c10::DispatchKeySet keys(DispatchKey::CUDA);
  at::Tensor tensor =
      op.operator_name().name == "aten::empty"
          ? at::detail::empty_generic(
                sizes, gpuAllocator(), keys, type,
                named("memory_format").toOptional<at::MemoryFormat>())
          : at::detail::empty_strided_generic(sizes,
                                              named("stride").toIntVector(),
                                              gpuAllocator(), keys, type);
  stack->push_back(std::move(tensor));
}

/// A GPU's cast of a float to a wide integer saturates, and x86's does not.
void saturate(const at::Tensor &integers, at::Tensor floats) {
  bool isInt = integers.scalar_type() == at::kInt;
  if (!floats.is_floating_point() ||
      (!isInt && integers.scalar_type() != at::kLong))
    return;
  bool isDouble = floats.scalar_type() == at::kDouble;
  floats = isDouble ? floats : floats.to(at::kFloat);
  int64_t most = isInt ? INT32_MAX : INT64_MAX;
  integers.masked_fill_(floats.ge(double(most)), most);
  if (isInt && !isDouble)
    integers.masked_fill_(floats.isnan(), 0);
}

/// `copy_` has one kernel for all devices, which calls this.
void copy(at::TensorIterator &operands, bool /*nonBlocking*/) {
  auto guard = belowAutograd();
  Aliases aliases;
  at::Tensor to = aliases.toHost(operands.tensor(0));
  at::Tensor from = aliases.toHost(operands.tensor(1));
  to.copy_(from);
  if (operands.tensor(0).is_cuda() && operands.tensor(1).is_cuda())
    saturate(to, from);
}

/// In the order of `Route` in _operators.py.
enum class Route { Host, Composite, Allocate };

} // namespace

extern "C" void graftRoute(const char *name, const char *overload,
                           const char *key, Route route) {
  using Kernel = c10::KernelFunction;
  DispatchKey gpuKey = c10::parseDispatchKey(key);
  auto serve = [&](DispatchKey key, Kernel kernel) {
    replaceKernel({name, overload}, key, std::move(kernel));
  };
  if (route == Route::Host)
    serve(gpuKey,
          Kernel::makeFromBoxedFunctor(std::make_unique<HostKernel>(gpuKey)));
  else if (route == Route::Composite)
    serve(gpuKey, Kernel::makeFromBoxedFunction<runComposite>());
  else
    serve(gpuKey, Kernel::makeFromBoxedFunction<allocate>());
  if (gpuKey == DispatchKey::CUDA && sumsProducts(name))
    serve(DispatchKey::BackendSelect,
          Kernel::makeFromBoxedFunction<widenHostProduct>());
}

extern "C" void graftAllowHostTensors() { allowsHostTensors = true; }

extern "C" void graftInstallStubs() {
  at::native::copy_stub.set_cuda_dispatch_ptr(copy);
  // Without a choice of fused kernels, attention is computed from its formula.
  at::native::_fused_sdp_choice_stub.set_cuda_dispatch_ptr(nullptr);
}

} // namespace graft::pretend
