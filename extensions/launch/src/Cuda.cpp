//===- Cuda.cpp - Launches a kernel through NVIDIA's driver ---------------===//

#include "Cuda.h"

#include <bit>
#include <cstring>
#include <dlfcn.h>

using namespace graft::launch;

namespace {
// The parts of the driver's ABI that a launch needs.
struct LaunchAttribute {
  int id;
  alignas(8) int value[16];
};
struct LaunchConfig {
  unsigned grid[3], block[3], sharedBytes;
  void *stream;
  LaunchAttribute *attributes;
  unsigned attributeCount;
};
constexpr int kCooperativeAttribute = 2, kDependentLaunchAttribute = 6;
constexpr int kDevicePointerAttribute = 3;

/// The library that Triton has loaded.
struct Driver {
  int (*launchKernel)(const LaunchConfig *, void *, void **, void **);
  int (*getContext)(void **);
  int (*getPointerAttribute)(void *, int, uint64_t);
  int (*getErrorString)(int, const char **);
  bool isWhole = true;

  Driver() {
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    auto find = [&]<typename T>(T &function, const char *name) {
      function = reinterpret_cast<T>(library ? dlsym(library, name) : nullptr);
      isWhole = isWhole && function;
    };
    find(launchKernel, "cuLaunchKernelEx");
    find(getContext, "cuCtxGetCurrent");
    find(getPointerAttribute, "cuPointerGetAttribute");
    find(getErrorString, "cuGetErrorString");
  }
};
} // namespace

static constexpr size_t kMostEncodings = 1024;

static const Driver &getDriver() {
  static const Driver driver;
  return driver;
}

static void *asPointer(uint64_t handle) {
  return std::bit_cast<void *>(handle);
}

bool CudaKernel::read(PyObject *description) {
  unsigned long long handle;
  const char *letters;
  if (!PyArg_ParseTuple(description, "KIIppsO", &handle, &threads, &sharedBytes,
                        &isCooperative, &isDependent, &letters, &encoder))
    return false;
  function = asPointer(handle);
  layout = letters;
  return true;
}

/// Releases differ in what they do with an integer that is out of its range.
static std::optional<int64_t> packInteger(PyObject *value, int64_t least,
                                          int64_t most) {
  std::optional<int64_t> number = readInteger(value);
  return number && least <= *number && *number <= most ? number : std::nullopt;
}

/// The address that the device has for a pointer argument.
static std::optional<int64_t> packPointer(const Leaf &leaf, int64_t device) {
  if (leaf.value == Py_None)
    return 0;
  if (leaf.kind == Kind::Integer)
    return packInteger(leaf.value, 0, INT64_MAX);
  if (leaf.kind != Kind::Tensor && leaf.kind != Kind::Pointer)
    return std::nullopt;
  // For a tensor on this device, the driver would only repeat the address.
  if (!leaf.address || isOnDevice(leaf, device))
    return leaf.address;
  uint64_t address;
  if (getDriver().getPointerAttribute(&address, kDevicePointerAttribute,
                                      leaf.address))
    return std::nullopt;
  return address;
}

/// The driver takes the low bytes that the parameter has.
static std::optional<int64_t> packScalar(char letter, PyObject *value) {
  switch (letter) {
  case 'i':
    return packInteger(value, INT32_MIN, INT32_MAX);
  case 'l':
    return readInteger(value);
  case '?':
    return packInteger(value, 0, 1);
  case 'b':
    return packInteger(value, 0, INT8_MAX);
  case 'h':
    return packInteger(value, INT16_MIN, INT16_MAX);
  case 'B':
    return packInteger(value, 0, UINT8_MAX);
  case 'H':
    return packInteger(value, 0, UINT16_MAX);
  case 'I':
    return packInteger(value, 0, UINT32_MAX);
  case 'L': {
    int64_t number = PyLong_AsUnsignedLongLong(value);
    return PyErr_Occurred() ? std::nullopt : std::optional(number);
  }
  default: {
    double number = PyFloat_AsDouble(value);
    if (number == -1 && PyErr_Occurred())
      return std::nullopt;
    return letter == 'd' ? std::bit_cast<int64_t>(number)
                         : std::bit_cast<uint32_t>(float(number));
  }
  }
}

/// Triton encodes each descriptor that has not been seen before.
bool CudaKernel::encode(PyObject *descriptor, size_t place,
                        TensorReader &reader, Encoding &encoding) {
  Owned members = getMembers(descriptor);
  auto get = [&](PyObject *name) {
    return PyDict_GetItem(members.get(), name);
  };
  Owned base = members ? share(get(GRAFT_NAME("base"))) : nullptr;
  std::optional<uint64_t> address =
      base ? readAddress(reader.open(base.get(), getKind(base.get())))
           : std::nullopt;
  if (!address)
    return false;
  PyObject *padding = get(GRAFT_NAME("padding"));
  PyObject *rounds = get(GRAFT_NAME("round_f32_to_tf32"));
  Items shape(get(GRAFT_NAME("shape"))), strides(get(GRAFT_NAME("strides")));
  Py_ssize_t rank = shape.size();
  if (!rank || rank > kMaxRank || rank != strides.size() ||
      (padding && !PyUnicode_CheckExact(padding)) ||
      (rounds && !PyBool_Check(rounds)))
    return false;
  bool padsWithNaN =
      padding && !PyUnicode_CompareWithASCIIString(padding, "nan");
  DescriptorKey key = {int64_t(*address), int64_t(place), rank,
                       padsWithNaN + 2 * (rounds == Py_True)};
  for (Py_ssize_t axis = 0; axis < rank; ++axis) {
    std::optional<int64_t> size = readInteger(shape[axis]);
    std::optional<int64_t> stride = readInteger(strides[axis]);
    if (!size || !stride)
      return false;
    key[4 + 2 * axis] = *size;
    key[5 + 2 * axis] = *stride;
  }
  if (auto found = encodings.find(key); found != encodings.end()) {
    encoding = found->second;
    return true;
  }

  Owned made(
      PyObject_CallFunction(encoder, "On", descriptor, Py_ssize_t(place)));
  Items parts(made.get());
  std::optional<int64_t> map =
      parts.size() == 2 + 2 * rank ? readInteger(parts[0]) : std::nullopt;
  if (!map)
    return false;
  std::memcpy(encoding.map.data(), asPointer(*map), encoding.map.size());
  encoding.count = 2 * rank;
  for (int index = 0; index < encoding.count; ++index) {
    std::optional<int64_t> number =
        packScalar(index < rank ? 'i' : 'l', parts[2 + index]);
    if (!number)
      return false;
    encoding.numbers[index] = *number;
  }
  if (encodings.size() == kMostEncodings)
    encodings.clear();
  encodings[key] = encoding;
  return true;
}

Outcome CudaKernel::launch(std::span<PyObject *const, 3> grid, PyObject *device,
                           PyObject *stream, std::span<const Leaf> leaves,
                           Arena *arena) {
  const Driver &driver = getDriver();
  std::optional<int64_t> ordinal = readInteger(device),
                         queue = readInteger(stream);
  void *context = nullptr;
  if (!driver.isWhole || !ordinal || !queue || leaves.size() != layout.size() ||
      driver.getContext(&context) || !context)
    return std::nullopt;
  LaunchAttribute attributes[2];
  LaunchConfig config = {
      {}, {threads, 1, 1}, sharedBytes, asPointer(*queue), attributes, 0};
  int64_t programs = 1;
  for (int axis = 0; axis < 3; ++axis) {
    std::optional<int64_t> size =
        packInteger(grid[axis], 1, INT32_MAX / programs);
    if (!size)
      return std::nullopt;
    programs *= config.grid[axis] = *size;
  }
  if (isDependent)
    attributes[config.attributeCount++] = {kDependentLaunchAttribute, {1}};
  if (isCooperative)
    attributes[config.attributeCount++] = {kCooperativeAttribute, {1}};

  std::pmr::polymorphic_allocator<> memory(arena);
  auto *slots = memory.allocate_object<int64_t>(leaves.size() + 1);
  TensorReader reader;
  List<void *> parameters(arena);
  parameters.reserve(leaves.size() + 32);
  for (size_t place = 0; place < leaves.size(); ++place) {
    const Leaf &leaf = leaves[place];
    if (layout[place] == 'T') {
      auto *encoding =
          new (memory.allocate_bytes(sizeof(Encoding), 128)) Encoding;
      if (!encode(leaf.value, place, reader, *encoding))
        return giveUp();
      parameters.push_back(encoding->map.data());
      for (int index = 0; index < encoding->count; ++index)
        parameters.push_back(&encoding->numbers[index]);
    } else if (layout[place] != '-') {
      std::optional<int64_t> bits = layout[place] == 'p'
                                        ? packPointer(leaf, *ordinal)
                                        : packScalar(layout[place], leaf.value);
      if (!bits)
        return giveUp();
      parameters.push_back(&(slots[place] = *bits));
    }
  }
  // A kernel ends in one or two pointers to scratch memory, and this has none.
  parameters.insert(parameters.end(), 2, &(slots[leaves.size()] = 0));

  PyThreadState *python = PyEval_SaveThread();
  int status =
      driver.launchKernel(&config, function, parameters.data(), nullptr);
  PyEval_RestoreThread(python);
  if (!status)
    return share(Py_None).release();
  const char *text = nullptr;
  driver.getErrorString(status, &text);
  return PyErr_Format(PyExc_RuntimeError, "Triton Error [CUDA]: %s",
                      text ? text : "unknown error");
}
