//===- Arguments.cpp - Packs Python arguments into a kernel's slots -------===//

#include "Arguments.h"
#include "Slots.h"

using namespace graft::cpu;

namespace {

bool isDescriptor(char code) {
  return code >= '1' && code <= '0' + kMaxDescriptorRank;
}

/// The start of every `numpy.ndarray`, which NumPy's ABI fixes. The stable ABI
/// of Python 3.10 has no buffer protocol.
struct ArrayHead {
  PyObject header;
  void *data;
  int rank;
  void *shape, *strides, *base, *dtype;
  int flags;
};
constexpr int kWriteableFlag = 0x400;

bool isNumPyArray(PyObject *value) {
  static PyObject *const moduleName = PyUnicode_InternFromString("numpy");
  static PyObject *arrayType = nullptr;
  if (!arrayType) {
    PyObject *numpy = PyDict_GetItem(PyImport_GetModuleDict(), moduleName);
    arrayType = numpy ? PyObject_GetAttrString(numpy, "ndarray") : nullptr;
    if (numpy && !arrayType)
      PyErr_Clear();
  }
  return arrayType &&
         PyObject_TypeCheck(value, reinterpret_cast<PyTypeObject *>(arrayType));
}

/// An attribute that only some objects have.
Owned optionalAttribute(PyObject *object, PyObject *name) {
  Owned attribute(PyObject_GetAttr(object, name));
  if (!attribute)
    PyErr_Clear();
  return attribute;
}

bool readIntegers(PyObject *object, const char *name, int count, int64_t *to) {
  Owned sequence(PyObject_GetAttrString(object, name));
  for (int i = 0; sequence && i < count; ++i) {
    Owned item(PySequence_GetItem(sequence.get(), i));
    to[i] = item ? PyLong_AsLongLong(item.get()) : -1;
    if (to[i] == -1 && PyErr_Occurred())
      return false;
  }
  return bool(sequence);
}

} // namespace

size_t graft::cpu::countSlots(std::string_view layout) {
  size_t count = 0;
  for (char code : layout) {
    if (isDescriptor(code))
      count += 1 + 2 * (code - '0');
    else if (code != '-' && code != '(' && code != ')')
      ++count;
  }
  return count;
}

bool Arguments::pack(const char *layout, PyObject *const *values,
                     Py_ssize_t count) {
  if (checker)
    tensors = Owned(PyDict_New());
  if (checker && !tensors)
    return false;
  Py_ssize_t index = 0;
  for (; index < count && *layout; ++index) {
    if (packValue(layout, values[index]))
      continue;
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    Owned held[] = {Owned(type), Owned(error), Owned(traceback)};
    Owned raised(
        PyObject_CallMethod(host, "raise_bad_argument", "nO", index, error));
    return false;
  }
  if (index == count && !*layout)
    return true;
  Owned raised(PyObject_CallMethod(host, "raise_bad_count", "n", count));
  return false;
}

bool Arguments::packValue(const char *&layout, PyObject *value) {
  char code = *layout++;
  if (code == '-')
    return true;
  if (code == '(')
    return packTuple(layout, value);
  if (isDescriptor(code))
    return packDescriptor(code - '0', value);
  if (code != 'p')
    return packScalar(code, value);
  void *address;
  if (!readAddress(value, address))
    return false;
  slots[used++] = reinterpret_cast<uint64_t>(address);
  return true;
}

bool Arguments::packScalar(char code, PyObject *value) {
  uint64_t &slot = slots[used++];
  if (code == 'i' || code == 'b') {
    slot = code == 'i' ? PyLong_AsUnsignedLongLongMask(value)
                       : PyObject_IsTrue(value);
    shape = extendShape(shape, slot);
    return slot != uint64_t(-1) || !PyErr_Occurred();
  }
  double number = PyFloat_AsDouble(value);
  slot = packFloat(code, number);
  return number != -1 || !PyErr_Occurred();
}

bool Arguments::packTuple(const char *&layout, PyObject *value) {
  Py_ssize_t index = 0;
  for (; *layout && *layout != ')'; ++index) {
    Owned item(PySequence_GetItem(value, index));
    if (!item || !packValue(layout, item.get()))
      return false;
  }
  if (*layout)
    ++layout;
  if (PySequence_Size(value) == index)
    return true;
  PyErr_Format(PyExc_TypeError, "expected a tuple of %zd items", index);
  return false;
}

bool Arguments::packDescriptor(int rank, PyObject *value) {
  static PyObject *const paddingName = PyUnicode_InternFromString("padding");
  static PyObject *const roundName =
      PyUnicode_InternFromString("round_f32_to_tf32");
  HostDescriptor &descriptor = descriptors.emplace_front();
  Owned base(PyObject_GetAttrString(value, "base"));
  if (!base || !readAddress(base.get(), descriptor.base) ||
      !readIntegers(value, "shape", rank, descriptor.shape) ||
      !readIntegers(value, "strides", rank, descriptor.strides))
    return false;
  Owned padding = optionalAttribute(value, paddingName);
  descriptor.padWithNaN =
      padding && PyUnicode_Check(padding.get()) &&
      PyUnicode_CompareWithASCIIString(padding.get(), "nan") == 0;
  descriptor.roundToTF32 = optionalAttribute(value, roundName).get() == Py_True;

  slots[used++] = reinterpret_cast<uint64_t>(&descriptor);
  for (const int64_t *list : {descriptor.shape, descriptor.strides})
    for (int axis = 0; axis < rank; ++axis) {
      slots[used++] = list[axis];
      shape = extendShape(shape, list[axis]);
    }
  return true;
}

bool Arguments::readAddress(PyObject *value, void *&address) {
  static PyObject *const isCpuName = PyUnicode_InternFromString("is_cpu");
  static PyObject *const dataPtrName = PyUnicode_InternFromString("data_ptr");
  auto *array = reinterpret_cast<ArrayHead *>(value);
  if (isNumPyArray(value) && array->flags & kWriteableFlag) {
    address = array->data;
  } else {
    Owned number(optionalAttribute(value, isCpuName).get() == Py_True
                     ? PyObject_CallMethodObjArgs(value, dataPtrName, nullptr)
                     : PyObject_CallMethod(host, "address_for", "nO",
                                           Py_ssize_t(used), value));
    address = number ? PyLong_AsVoidPtr(number.get()) : nullptr;
    if (!address && PyErr_Occurred())
      return false;
  }
  return !checker || recordExtent(value, address);
}

bool Arguments::recordExtent(PyObject *value, const void *address) {
  Owned slot(PyLong_FromSize_t(used));
  if (!slot || PyDict_SetItem(tensors.get(), slot.get(), value) != 0)
    return false;
  // The element size, then each axis's size and stride; empty if unknown.
  Owned numbers(PyObject_CallMethod(host, "reach_of", "(O)", value));
  if (!numbers)
    return false;
  auto at = [&](Py_ssize_t i) {
    return int64_t(PyLong_AsLongLong(PyTuple_GetItem(numbers.get(), i)));
  };
  Py_ssize_t count = PyTuple_Size(numbers.get());
  std::vector<Extent::Axis> axes;
  for (Py_ssize_t i = 1; i + 1 < count; i += 2)
    axes.push_back({at(i), at(i + 1)});
  std::optional<Extent> extent;
  if (count > 0)
    extent.emplace(address, at(0), std::move(axes));
  checker->bounds.setExtent(used, std::move(extent));
  return !PyErr_Occurred();
}
