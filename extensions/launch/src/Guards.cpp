//===- Guards.cpp - Tests that what a launch relies on is still so --------===//

#include "Guards.h"

#include <cstdlib>
#include <cstring>

using namespace graft::launch;

static Py_ssize_t findPlace(PyObject *dictionary, PyObject *key) {
  PyObject *name;
  for (Py_ssize_t next = 0; PyDict_Next(dictionary, &next, &name, nullptr);)
    if (name == key)
      return next - 1;
  return -1;
}

bool Guards::read(PyObject *description) {
  Items items(description);
  for (Py_ssize_t index = 0; index < items.size(); ++index) {
    Guard &guard = guards.emplace_back();
    if (!PyArg_ParseTuple(items[index], "iOOO", &guard.test, &guard.holder,
                          &guard.key, &guard.expected))
      return false;
    if (guard.test == Variable &&
        !(PyArg_Parse(guard.key, "y", &guard.name) &&
          (guard.expected == Py_None ||
           PyArg_Parse(guard.expected, "y", &guard.text))))
      return false;
    if (guard.test == Size)
      guard.place = PyLong_AsSsize_t(guard.expected);
    else if (guard.test == Item)
      guard.place = findPlace(guard.holder, guard.key);
  }
  return true;
}

bool Guards::Guard::holds() const {
  switch (test) {
  case Item: {
    // Looking where it was takes a third of the time of a search.
    PyObject *name, *found;
    Py_ssize_t next = place;
    if (place >= 0 && PyDict_Next(holder, &next, &name, &found) && name == key)
      return found == expected;
    found = PyDict_GetItemWithError(holder, key);
    return (found ? found : glue.absent) == expected;
  }
  case EqualItem: {
    Owned found = share(PyDict_GetItemWithError(holder, key));
    Owned differs(found ? PyObject_RichCompare(found.get(), expected, Py_NE)
                        : nullptr);
    return differs && PyObject_IsTrue(differs.get()) == 0;
  }
  case Attribute:
    return getAttribute(holder, key).get() == expected;
  case Size:
    return (PyList_CheckExact(holder) ? Py_SIZE(holder)
                                      : PyObject_Size(holder)) == place;
  case Result: {
    Owned found = call(holder);
    return found && PyObject_RichCompareBool(found.get(), expected, Py_EQ) == 1;
  }
  default: {
    const char *found = std::getenv(name);
    return found && text ? !std::strcmp(found, text) : found == text;
  }
  }
}

bool Guards::hold() const {
  for (const Guard &guard : guards)
    if (!guard.holds())
      return false;
  return true;
}
