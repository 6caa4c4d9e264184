//===- Precision.cpp - Computes fp16 and bf16 in fp32 ---------------------===//
//
// A GPU sums products of halves in fp32. PyTorch's kernels for the host are
// often a hundred times slower on halves, some round every partial sum, and
// some are missing.
//
//===----------------------------------------------------------------------===//

#include "Gpu.h"

#include <optional>
#include <set>
#include <string>

namespace graft::pretend {
namespace {

using c10::ScalarType;

bool isHalf(ScalarType type) {
  return type == at::kHalf || type == at::kBFloat16;
}

bool isNarrow(ScalarType type) {
  return isHalf(type) || c10::isFloat8Type(type);
}

/// These only move elements, and some lack fp8 on the host alone.
bool movesFp8(const std::string &name, const c10::Stack &arguments) {
  static const std::set<std::string> names = {
      "aten::index_copy", "aten::index_copy_", "aten::masked_fill_"};
  return names.count(name) &&
         c10::isFloat8Type(arguments[0].toTensor().scalar_type());
}

/// These keep their statistics in fp32 on a GPU.
bool isLayerNorm(const std::string &name) {
  return name == "aten::native_layer_norm" ||
         name == "aten::native_layer_norm_backward";
}

/// The types of a call that has halves.
struct Types {
  std::optional<ScalarType> half;
  /// The type to round results to.
  std::optional<ScalarType> result;
  /// Whether floats of another type are among the arguments.
  bool areMixed = false;
  /// Whether it is a softmax that changes its type, as only a GPU's does.
  bool isWideningSoftmax = false;
};

bool namesType(const c10::Argument &argument, const c10::IValue &value) {
  return value.isInt() &&
         (argument.name() == "dtype" || argument.name() == "input_dtype");
}

Types typesOf(const c10::FunctionSchema &schema, const c10::Stack &arguments) {
  Types types;
  std::optional<ScalarType> first;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const c10::IValue &value = arguments[i];
    const c10::Argument &argument = schema.arguments()[i];
    if (value.isTensor() && value.toTensor().defined() &&
        value.toTensor().is_floating_point()) {
      ScalarType type = value.toTensor().scalar_type();
      types.areMixed |= first && type != first;
      first = first.value_or(type);
      if (isHalf(type))
        types.half = type;
    } else if (namesType(argument, value)) {
      types.result = value.toScalarType();
      if (isHalf(*types.result)) {
        types.half = types.result;
        types.isWideningSoftmax =
            argument.name() == "input_dtype" && first == at::kFloat;
      }
    } else if (value.isBool() && argument.name() == "half_to_float" &&
               value.toBool()) {
      types.result = at::kFloat;
      types.isWideningSoftmax = true;
    }
  }
  if (!types.result)
    types.result = types.half;
  return types;
}

c10::Stack run(const c10::OperatorHandle &op, c10::DispatchKey key,
               c10::Stack stack) {
  op.redispatchBoxed(c10::DispatchKeySet(key), &stack);
  return stack;
}

c10::Stack runInFloat(const c10::OperatorHandle &op, c10::DispatchKey key,
                      const c10::Stack &arguments, ScalarType resultType) {
  const c10::FunctionSchema &schema = op.schema();
  c10::Stack wide = arguments;
  std::vector<size_t> written;
  for (size_t i = 0; i < wide.size(); ++i) {
    const c10::Argument &argument = schema.arguments()[i];
    if (wide[i].isTensor() && wide[i].toTensor().defined() &&
        isNarrow(wide[i].toTensor().scalar_type())) {
      wide[i] = wide[i].toTensor().to(at::kFloat);
      if (isWritten(argument))
        written.push_back(i);
    } else if (namesType(argument, wide[i]) && isHalf(wide[i].toScalarType())) {
      wide[i] = at::kFloat;
    } else if (argument.name() == "half_to_float") {
      wide[i] = false;
    }
  }

  c10::Stack results = run(op, key, wide);
  for (size_t i : written) {
    const at::Tensor &narrow = arguments[i].toTensor();
    const at::Tensor &computed = wide[i].toTensor();
    if (narrow.sizes() != computed.sizes())
      narrow.resize_(computed.sizes());
    narrow.copy_(computed);
  }
  size_t rounded =
      op.operator_name().name == "aten::native_layer_norm" ? 1 : results.size();
  for (size_t i = 0; i < results.size(); ++i) {
    if (!results[i].isTensor() || !results[i].toTensor().defined())
      continue;
    at::Tensor result = results[i].toTensor();
    for (size_t j : written)
      if (result.is_same(wide[j].toTensor()))
        results[i] = arguments[j];
    if (i < rounded && !isWritten(schema.returns()[i]) &&
        result.scalar_type() == at::kFloat)
      results[i] = result.to(resultType);
  }
  return results;
}

bool lacksKernelForHalves(const c10::Error &error) {
  const std::string &message = error.msg();
  return message.find("not implemented for 'Half'") != std::string::npos ||
         message.find("not implemented for 'BFloat16'") != std::string::npos;
}

} // namespace

bool sumsProducts(const std::string &name) {
  static const std::set<std::string> names = {"aten::_addmm_activation",
                                              "aten::_convolution",
                                              "aten::addbmm",
                                              "aten::addbmm_",
                                              "aten::addmm",
                                              "aten::addmm_",
                                              "aten::addmv",
                                              "aten::addmv_",
                                              "aten::baddbmm",
                                              "aten::baddbmm_",
                                              "aten::bmm",
                                              "aten::convolution",
                                              "aten::convolution_backward",
                                              "aten::dot",
                                              "aten::mm",
                                              "aten::vdot"};
  return names.count(name);
}

c10::Stack runWithGpuPrecision(const c10::OperatorHandle &op,
                               c10::DispatchKey key, c10::Stack arguments) {
  const std::string &name = op.operator_name().name;
  if (movesFp8(name, arguments))
    return runInFloat(op, key, arguments,
                      arguments[0].toTensor().scalar_type());
  Types types = typesOf(op.schema(), arguments);
  if (!types.half)
    return run(op, key, std::move(arguments));
  // The host's kernel refuses a product of mixed types, as the GPU's would.
  if ((sumsProducts(name) && !types.areMixed) || isLayerNorm(name) ||
      types.isWideningSoftmax)
    return runInFloat(op, key, arguments, *types.result);
  try {
    return run(op, key, arguments);
  } catch (const c10::Error &error) {
    if (!lacksKernelForHalves(error))
      throw;
  }
  return runInFloat(op, key, arguments, *types.result);
}

} // namespace graft::pretend
