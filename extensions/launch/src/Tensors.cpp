//===- Tensors.cpp - Reads tensors and arrays -----------------------------===//

#include "Tensors.h"

#include <bit>
#include <cstring>
#include <dlfcn.h>

using namespace graft::launch;

namespace {
/// The start of every `numpy.ndarray`, which NumPy's ABI fixes.
struct ArrayHead {
  PyObject header;
  char *data;
  int rank;
  Py_ssize_t *shape, *strides;
  PyObject *base;
};

template <typename T>
using Getter = int32_t (*)(void *, T *);

struct TensorAccess {
  /// In bytes: of the handle in the Python object, of the storage in what that
  /// points to, and of the address and the size in the storage.
  Py_ssize_t handle = 0, storage, address, size;
  Getter<uint64_t> getAddress;
  Getter<int32_t> getElementType, getDeviceType, getDeviceIndex;
  bool (*isInMode)();
  /// `Tensor.data_ptr` and `Tensor.dtype`.
  PyObject *addressMethod, *typeProperty;
  /// Python has this in every release, though not in its stable ABI.
  PyObject **(*findMembers)(PyObject *);
  /// Each `torch.dtype` that has been seen, by its number.
  PyObject *elementTypes[128];
} torch;
} // namespace

static constexpr int32_t kCudaDeviceType = 1;

bool graft::launch::setTensorAccess(PyObject *description) {
  TensorAccess it = {};
  if (!PyArg_ParseTuple(description, "(nnnn)(KKKKK)OO", &it.handle, &it.storage,
                        &it.address, &it.size, &it.getAddress,
                        &it.getElementType, &it.getDeviceType,
                        &it.getDeviceIndex, &it.isInMode, &it.addressMethod,
                        &it.typeProperty))
    return false;
  it.findMembers = reinterpret_cast<decltype(it.findMembers)>(
      dlsym(RTLD_DEFAULT, "_PyObject_GetDictPtr"));
  if (it.findMembers && !torch.handle) {
    Py_INCREF(description);
    torch = it;
  }
  return true;
}

template <typename T>
static T readAt(const void *object, Py_ssize_t offset) {
  T value;
  std::memcpy(static_cast<void *>(&value),
              static_cast<const char *>(object) + offset, sizeof(T));
  return value;
}

static const void *getStorage(void *handle) {
  return readAt<const void *>(readAt<const void *>(handle, 0), torch.storage);
}

Leaf TensorReader::open(PyObject *value, Kind kind) {
  Leaf leaf = {value, kind, 0};
  if (kind != Kind::Tensor || !torch.handle)
    return leaf;
  PyObject *type = getType(value), *name = GRAFT_NAME("data_ptr");
  if (type != plainType) {
    if (torch.isInMode() ||
        getAttribute(type, name).get() != torch.addressMethod ||
        getAttribute(type, GRAFT_NAME("dtype")).get() != torch.typeProperty)
      return leaf;
    plainType = type;
  }
  PyObject **members = torch.findMembers(value);
  void *handle = reinterpret_cast<char *>(value) + torch.handle;
  bool hasOwn = members && *members &&
                (PyDict_GetItem(*members, name) ||
                 PyDict_GetItem(*members, GRAFT_NAME("ptr_range")));
  if (!hasOwn && getStorage(handle))
    leaf.handle = handle;
  return leaf;
}

std::optional<uint64_t> graft::launch::readAddress(const Leaf &leaf) {
  if (leaf.kind == Kind::Array)
    return std::bit_cast<uint64_t>(
        reinterpret_cast<ArrayHead *>(leaf.value)->data);
  if (uint64_t address; leaf.handle && !torch.getAddress(leaf.handle, &address))
    return address;
  std::optional<int64_t> address =
      readInteger(callMethod(leaf.value, GRAFT_NAME("data_ptr")).get());
  return address >= 0 ? address : std::nullopt;
}

Owned graft::launch::readElementType(const Leaf &leaf) {
  int32_t number;
  if (!leaf.handle || torch.getElementType(leaf.handle, &number) ||
      uint32_t(number) >= std::size(torch.elementTypes))
    return getAttribute(leaf.value, GRAFT_NAME("dtype"));
  PyObject *&known = torch.elementTypes[number];
  if (!known)
    known = PyObject_GetAttr(leaf.value, GRAFT_NAME("dtype"));
  return share(known);
}

bool graft::launch::isOnDevice(const Leaf &leaf, int64_t device) {
  int32_t type, index;
  // A view of a storage that has been freed has its offset for an address.
  const void *storage = leaf.handle ? getStorage(leaf.handle) : nullptr;
  return storage && readAt<uint64_t>(storage, torch.address) &&
         !torch.getDeviceType(leaf.handle, &type) && type == kCudaDeviceType &&
         !torch.getDeviceIndex(leaf.handle, &index) && index == device;
}

std::optional<Span> graft::launch::findSpan(const Leaf &leaf) {
  if (const void *storage =
          leaf.handle && leaf.address ? getStorage(leaf.handle) : nullptr) {
    auto start = readAt<uint64_t>(storage, torch.address);
    return Span{start, start + readAt<uint64_t>(storage, torch.size)};
  }
  if (leaf.kind != Kind::Array)
    return std::nullopt;
  auto *array = reinterpret_cast<ArrayHead *>(leaf.value);
  while (array->base && getType(array->base) == getType(leaf.value))
    array = reinterpret_cast<ArrayHead *>(array->base);
  Owned bytes = array->base
                    ? nullptr
                    : getAttribute(&array->header, GRAFT_NAME("nbytes"));
  std::optional<int64_t> size = readInteger(bytes.get());
  auto start = std::bit_cast<uint64_t>(array->data);
  return size ? std::optional(Span{start, start + *size}) : std::nullopt;
}
