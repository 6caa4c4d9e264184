//===- Objects.h - Python's objects, through its stable ABI ---------------===//

#ifndef GRAFT_LAUNCH_OBJECTS_H
#define GRAFT_LAUNCH_OBJECTS_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <cstdint>
#include <memory>
#include <memory_resource>
#include <optional>
#include <vector>

/// A Python string that is made once.
#define GRAFT_NAME(text)                                                       \
  ([] {                                                                        \
    static PyObject *const name = PyUnicode_InternFromString(text);            \
    return name;                                                               \
  }())

namespace graft::launch {

struct Release {
  void operator()(PyObject *object) const { Py_DECREF(object); }
};
using Owned = std::unique_ptr<PyObject, Release>;

/// Lists that last for one launch live in its arena.
template <typename T>
using List = std::pmr::vector<T>;
using Arena = std::pmr::memory_resource;

/// What a launch returns; null with an exception set. It is empty if nothing
/// has been done yet, and the launch is to take Triton's path.
using Outcome = std::optional<PyObject *>;

inline Owned share(PyObject *object) {
  Py_XINCREF(object);
  return Owned(object);
}

inline Owned getAttribute(PyObject *object, PyObject *name) {
  return Owned(PyObject_GetAttr(object, name));
}

inline Owned getMembers(PyObject *object) {
  return Owned(PyObject_GenericGetDict(object, nullptr));
}

template <typename... Arguments>
Owned call(PyObject *function, Arguments... arguments) {
  return Owned(PyObject_CallFunctionObjArgs(function, arguments..., nullptr));
}

inline Owned callMethod(PyObject *object, PyObject *name) {
  return Owned(PyObject_CallMethodObjArgs(object, name, nullptr));
}

inline PyObject *getType(PyObject *object) {
  return reinterpret_cast<PyObject *>(Py_TYPE(object));
}

/// Forgets an error, which Triton's path will meet again and word in its own
/// way. Ctrl-C is not forgotten.
inline Outcome giveUp() {
  if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception))
    return nullptr;
  PyErr_Clear();
  return std::nullopt;
}

/// The items of a list or a tuple. Any other object has no size.
class Items {
public:
  explicit Items(PyObject *object)
      : object(object), isList(object && PyList_CheckExact(object)) {}
  explicit operator bool() const {
    return isList || (object && PyTuple_Check(object));
  }
  Py_ssize_t size() const { return *this ? Py_SIZE(object) : 0; }
  PyObject *operator[](Py_ssize_t index) const {
    return isList ? PyList_GetItem(object, index)
                  : PyTuple_GetItem(object, index);
  }

private:
  PyObject *object;
  bool isList;
};

/// Empty for another object, or for an integer that does not fit.
inline std::optional<int64_t> readInteger(PyObject *object) {
  if (!object || !(PyLong_CheckExact(object) || PyLong_Check(object)))
    return std::nullopt;
  int overflow;
  int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
  return overflow ? std::nullopt : std::optional(value);
}

template <typename Range>
Owned makeTuple(const Range &objects) {
  Owned tuple(PyTuple_New(std::size(objects)));
  Py_ssize_t index = 0;
  if (tuple)
    for (auto &each : objects)
      PyTuple_SetItem(tuple.get(), index++, share(&*each).release());
  return tuple;
}

/// The functions of the package's Python that the dispatch asks.
struct Glue {
  PyObject *describeSetting, *describeFunction, *describeLaunch, *classify,
      *measure, *reach, *decline, *absent, *findLookups, *functionType;
};
inline Glue glue = {};

} // namespace graft::launch

#endif // GRAFT_LAUNCH_OBJECTS_H
