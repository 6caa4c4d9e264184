//===- Key.cpp - What tells one launch's kernel from another's ------------===//

#include "Key.h"

#include "Setting.h"

#include <bit>
#include <cstring>

using namespace graft::launch;

namespace {
/// Each value's first word says how many follow, so no two keys run together.
enum Tag : uint64_t {
  NoneTag,
  BoolTag,
  IntegerTag,
  RealTag,
  TextTag,
  TupleTag,
  PointerTag,
  IdentityTag,
  ConstantTag
};
} // namespace

static constexpr int kDeepest = 16;
static constexpr uint64_t kLargeBytes = uint64_t(1) << 31;

Key::Key(Arena *arena, int facts)
    : leaves(arena), identities(arena), words(arena), facts(facts) {
  leaves.reserve(32);
  identities.reserve(48);
  words.reserve(128);
}

bool Key::addIdentity(Owned object) {
  if (!object)
    return false;
  add(IdentityTag, reinterpret_cast<uint64_t>(object.get()) >> 3);
  identities.push_back(std::move(object));
  return true;
}

bool Key::addText(PyObject *text) {
  Py_ssize_t size;
  const char *bytes = text ? PyUnicode_AsUTF8AndSize(text, &size) : nullptr;
  if (!bytes)
    return false;
  add(TextTag, size);
  size_t start = words.size();
  words.resize(start + (size + 7) / 8);
  std::memcpy(words.data() + start, bytes, size);
  return true;
}

uint64_t Key::classifyLowBits(uint64_t bits) const {
  return facts & Divisibility ? std::countr_zero(bits | 16) : bits % 16 == 0;
}

bool Key::addInteger(PyObject *value, bool isSpecialized) {
  int overflow;
  int64_t number = PyLong_AsLongLongAndOverflow(value, &overflow);
  if (overflow > 0)
    number = PyLong_AsUnsignedLongLong(value);
  if (overflow < 0 || (number == -1 && PyErr_Occurred()))
    return false;
  uint64_t width = overflow ? 2 : number != int32_t(number);
  uint64_t known = (number == 1) | classifyLowBits(number) << 1;
  add(IntegerTag, width | (isSpecialized ? known << 2 : 0));
  return true;
}

bool Key::addPointer(Leaf &leaf) {
  std::optional<uint64_t> address = readAddress(leaf);
  if (!address)
    return false;
  leaf.address = *address;
  std::optional<int64_t> size = 0;
  if (facts & Size) {
    std::optional<Span> span = findSpan(leaf);
    size = span ? std::optional<int64_t>(span->end - span->start >= kLargeBytes)
                : readInteger(call(glue.measure, leaf.value).get());
  }
  add(PointerTag, classifyLowBits(*address) | size.value_or(0) << 3);
  return size && addIdentity(readElementType(leaf));
}

bool Key::addDescriptor(PyObject *value, int depth) {
  Owned members = getMembers(value);
  if (!members)
    return false;
  auto get = [&](PyObject *name) {
    return share(PyDict_GetItem(members.get(), name));
  };
  Owned base = get(GRAFT_NAME("base")), layout = get(GRAFT_NAME("layout"));
  Owned shape = get(GRAFT_NAME("block_shape"));
  Items sizes(shape.get());
  add(TupleTag, sizes.size());
  for (Py_ssize_t index = 0; index < sizes.size(); ++index)
    if (!addConstant(share(sizes[index]).get(), depth))
      return false;
  return sizes && base && addIdentity(share(getType(base.get()))) &&
         addIdentity(
             readElementType(reader.open(base.get(), getKind(base.get())))) &&
         addConstant(layout ? layout.get() : Py_None, depth);
}

bool Key::addArgument(PyObject *value, bool isSpecialized, int depth) {
  if (PyLong_CheckExact(value)) {
    leaves.push_back({value, Kind::Integer, 0});
    return addInteger(value, isSpecialized);
  }
  if (value == Py_None || PyBool_Check(value) || PyFloat_CheckExact(value)) {
    leaves.push_back({value, Kind::Other, 0});
    add(value == Py_None ? NoneTag : PyBool_Check(value) ? BoolTag : RealTag);
    return true;
  }
  Kind kind = getKind(value);
  if (PyErr_Occurred() || depth > kDeepest)
    return false;
  addIdentity(share(getType(value)));
  if (kind == Kind::Tuple) {
    add(TupleTag, Py_SIZE(value));
    // Triton specialises a tuple's items, whatever it is told of the tuple.
    for (Py_ssize_t index = 0; index < Py_SIZE(value); ++index)
      if (!addArgument(PyTuple_GetItem(value, index), true, depth + 1))
        return false;
    return true;
  }
  Leaf &leaf = leaves.emplace_back(reader.open(value, kind));
  switch (kind) {
  case Kind::Tensor:
  case Kind::Pointer:
  case Kind::Array:
    return addPointer(leaf);
  case Kind::Descriptor:
    return addDescriptor(value, depth + 1);
  case Kind::Integer: {
    Owned number(PyNumber_Index(value));
    return number && addInteger(number.get(), true);
  }
  case Kind::Real:
    return true;
  case Kind::Singleton:
  case Kind::Wrapped:
  case Kind::Function:
    return addConstant(value, depth);
  default:
    if (PyUnicode_CheckExact(value))
      return addText(value);
    strangeType = getType(value);
    return false;
  }
}

bool Key::addConstant(PyObject *value, int depth) {
  if (value == Py_None || PyBool_Check(value)) {
    add(value == Py_None ? NoneTag : BoolTag, value == Py_True);
    return true;
  }
  if (PyUnicode_CheckExact(value))
    return addText(value);
  bool isReal = PyFloat_CheckExact(value);
  std::optional<int64_t> number;
  if (isReal)
    number = std::bit_cast<int64_t>(PyFloat_AsDouble(value));
  else if (PyLong_CheckExact(value))
    number = readInteger(value);
  if (number) {
    add(ConstantTag, isReal);
    words.push_back(*number);
    return true;
  }
  Kind kind = getKind(value);
  if (PyErr_Occurred() || depth > kDeepest)
    return false;
  addIdentity(share(getType(value)));
  switch (kind) {
  case Kind::Singleton:
    return addIdentity(share(value));
  case Kind::Tuple:
    add(TupleTag, Py_SIZE(value));
    for (Py_ssize_t index = 0; index < Py_SIZE(value); ++index)
      if (!addConstant(PyTuple_GetItem(value, index), depth + 1))
        return false;
    return true;
  case Kind::Wrapped:
  case Kind::Function: {
    // A function's `hash` is None until it is worked out, and after an edit.
    bool isFunction = kind == Kind::Function;
    Owned inner = getAttribute(value, isFunction ? GRAFT_NAME("hash")
                                                 : GRAFT_NAME("value"));
    if (isFunction && inner.get() == Py_None)
      inner = getAttribute(value, GRAFT_NAME("cache_key"));
    return inner && (!isFunction || addIdentity(share(value))) &&
           addConstant(inner.get(), depth + 1);
  }
  default:
    // Triton's key has the same text.
    return addText(Owned(PyObject_Repr(value)).get());
  }
}

bool Key::addOverlaps() {
  List<Span> spans(words.get_allocator());
  spans.reserve(leaves.size());
  for (const Leaf &leaf : leaves) {
    if (leaf.kind < Kind::Tensor || leaf.kind > Kind::Descriptor)
      continue;
    std::optional<Span> span = findSpan(leaf);
    if (!span) {
      Owned ends = call(glue.reach, leaf.value);
      unsigned long long start, end;
      if (!ends || !PyArg_ParseTuple(ends.get(), "KK", &start, &end))
        return false;
      span = Span{start, end};
    }
    for (size_t other = 0; other < spans.size(); ++other)
      if (spans[other].start < span->end && span->start < spans[other].end)
        add(PointerTag, spans.size() << 24 | other);
    spans.push_back(*span);
  }
  add(NoneTag);
  return true;
}
