//===- Spelling.cpp - Each difference between the releases' IR ------------===//

#include "RawOp.h"

#include "graft/Dialect/TT/Dialect.h"
#include "mlir/AsmParser/AsmParser.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::triton;
using namespace graft;
using namespace graft::bridge;

static constexpr StringLiteral kDescriptor = "tt.descriptor_";
static constexpr StringLiteral kOldDescriptor = "tt.experimental_descriptor_";
static constexpr std::pair<StringLiteral, int> kAddressSpaces[] = {
    {"descriptor", 0}, {"global", 1}, {"constant", 4}};

/// `ttg.barrier` on every kind of memory, which is what `gpu.barrier` means.
static constexpr int kAllAddressSpaces = 31;

static void liftCachePolicy(RawOp &raw, MLIRContext *context) {
  auto policy = dyn_cast_or_null<OpaqueAttr>(raw.properties.get("cachePolicy"));
  if (!policy || policy.getDialectNamespace() != "tt")
    return;
  StringRef text = policy.getAttrData();
  if (!text.consume_front("cache_policy<cache_modifier = ") ||
      !text.consume_back(">"))
    return;
  auto [modifier, eviction] = text.split(", eviction_policy = ");
  std::optional<CacheModifier> cache = symbolizeCacheModifier(modifier);
  std::optional<EvictionPolicy> evict = symbolizeEvictionPolicy(eviction);
  if (!cache || !evict)
    return;
  raw.properties.erase("cachePolicy");
  raw.properties.set("cache", CacheModifierAttr::get(context, *cache));
  raw.properties.set("evict", EvictionPolicyAttr::get(context, *evict));
}

static void lowerCachePolicy(RawOp &raw, MLIRContext *context) {
  auto cache = dyn_cast_or_null<CacheModifierAttr>(raw.properties.get("cache"));
  auto evict =
      dyn_cast_or_null<EvictionPolicyAttr>(raw.properties.get("evict"));
  if (!cache || !evict)
    return;
  raw.properties.erase("cache");
  raw.properties.erase("evict");
  if (cache.getValue() == CacheModifier::NONE &&
      evict.getValue() == EvictionPolicy::NORMAL)
    return;
  std::string text = llvm::formatv(
      "cache_policy<cache_modifier = {0}, eviction_policy = {1}>",
      stringifyEnum(cache.getValue()), stringifyEnum(evict.getValue()));
  raw.properties.set("cachePolicy",
                     OpaqueAttr::get(StringAttr::get(context, "tt"), text,
                                     NoneType::get(context)));
}

void bridge::liftOp(RawOp &raw, MLIRContext *context) {
  StringRef name = raw.name;
  if (name == "tt.load" || name == "tt.store" || name == "tt.descriptor_load")
    liftCachePolicy(raw, context);
  if (name.consume_front(kOldDescriptor)) {
    raw.name = (kDescriptor + name).str();
  } else if (name == "llvm.intr.assume") {
    raw.name = "tt.assume";
  } else if (name == "gpu.barrier" || name == "ttg.barrier") {
    raw.attributes.set(kOriginalName, StringAttr::get(context, name));
    raw.name = "tt.barrier";
  }
}

/// Import fills these in, and some releases have no such properties.
static bool isOmittedDefault(StringRef op, NamedAttribute property) {
  Attribute value = property.getValue();
  if (auto flags = dyn_cast<arith::IntegerOverflowFlagsAttr>(value))
    return flags.getValue() == arith::IntegerOverflowFlags::none;
  if (auto flags = dyn_cast<arith::FastMathFlagsAttr>(value))
    return flags.getValue() == arith::FastMathFlags::none;
  if (auto dims = dyn_cast<DenseI32ArrayAttr>(value))
    return property.getName() == "boundaryCheck" && dims.empty();
  if (auto flag = dyn_cast<BoolAttr>(value))
    return op == "tt.dot_scaled" && flag.getValue() &&
           property.getName().strref().ends_with("_k_pack");
  auto padding = dyn_cast<PaddingOptionAttr>(value);
  return op == "tt.make_tensor_descriptor" && property.getName() == "padding" &&
         padding && padding.getValue() == PaddingOption::PAD_ZERO;
}

void bridge::lowerOp(RawOp &raw, const Spelling &spelling,
                     MLIRContext *context) {
  Builder builder(context);
  for (NamedAttribute property : llvm::to_vector(raw.properties))
    // Unlike the others, extf and truncf have no flags unless given some.
    if (isOmittedDefault(raw.name, property) && raw.name != "arith.extf" &&
        raw.name != "arith.truncf")
      raw.properties.erase(property.getName());

  StringRef name = raw.name;
  if (spelling.cachePolicy && name.starts_with("tt."))
    lowerCachePolicy(raw, context);
  if (auto original = raw.attributes.erase(kOriginalName)) {
    raw.name = cast<StringAttr>(original).str();
  } else if (spelling.experimentalDescriptors &&
             name.consume_front(kDescriptor)) {
    raw.name = (kOldDescriptor + name).str();
  } else if (name == "tt.assume") {
    raw.name = "llvm.intr.assume";
    raw.properties.set("op_bundle_sizes", builder.getDenseI32ArrayAttr({}));
  } else if (name == "tt.barrier" && spelling.ttgBarrier) {
    raw.name = "ttg.barrier";
    raw.properties.set("addrSpace",
                       builder.getI32IntegerAttr(kAllAddressSpaces));
  } else if (name == "tt.barrier") {
    raw.name = "gpu.barrier";
  }
}

Type bridge::liftType(OpaqueType type) {
  StringRef data = type.getTypeData();
  std::string text = data.str();
  if (type.getDialectNamespace() == "tt" && data.consume_back(">")) {
    if (data.starts_with("ptr<")) {
      for (auto [name, number] : kAddressSpaces)
        if (data.consume_back((", \"" + name + "\"").str()))
          text = llvm::formatv("{0}, {1}>", data, number);
    } else if (data.consume_front("tensordesc<") &&
               !data.starts_with("tensor<")) {
      text = llvm::formatv("tensordesc<tensor<{0}>>", data);
    }
  }
  text =
      llvm::formatv("!{0}<{1}>", type.getDialectNamespace().getValue(), text);
  Type lifted = parseType(text, type.getContext());
  return lifted ? lifted : type;
}

Type bridge::lowerType(Type type, const Spelling &spelling) {
  std::string text;
  auto pointer = dyn_cast<PointerType>(type);
  if (pointer && spelling.namedAddressSpaces && pointer.getAddressSpace() != 1)
    for (auto [name, number] : kAddressSpaces)
      if (pointer.getAddressSpace() == number)
        llvm::raw_string_ostream(text)
            << "ptr<" << lowerType(pointer.getPointeeType(), spelling) << ", \""
            << name << "\">";
  auto descriptor = dyn_cast<TensorDescType>(type);
  if (descriptor && spelling.flatDescriptors) {
    llvm::raw_string_ostream(text) << Type(descriptor.getBlockType());
    text.insert(strlen("tensor"), "desc");
  }
  if (text.empty())
    return type;
  return OpaqueType::get(StringAttr::get(type.getContext(), "tt"), text);
}
