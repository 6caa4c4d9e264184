//===- Call.cpp - The arguments of a `run` method, on their way down ------===//

#include "Call.h"

#include <algorithm>
#include <utility>

using namespace graft::launch;

Call::Call(std::span<PyObject *const> positional) : positional(positional) {
  constexpr size_t kUsualMost = 48;
  held.reserve(kUsualMost);
  keywords.reserve(kUsualMost);
}

PyObject *Call::intern(PyObject *name) {
  if (!name || !PyUnicode_CheckExact(name))
    return nullptr;
  Py_INCREF(name);
  PyUnicode_InternInPlace(&name);
  return hold(Owned(name));
}

bool Call::addKeywords(PyObject *names) {
  bool isPlain = true;
  PyObject *const *values = positional.data() + positional.size();
  for (Py_ssize_t index = 0; names && index < Py_SIZE(names); ++index) {
    PyObject *given = PyTuple_GetItem(names, index), *name = intern(given);
    isPlain = isPlain && name;
    keywords.push_back({name ? name : given, values[index]});
  }
  return isPlain;
}

PyObject *Call::find(PyObject *name) const {
  for (const Keyword &keyword : keywords)
    if (keyword.name == name)
      return keyword.value;
  return nullptr;
}

void Call::set(PyObject *name, PyObject *value) {
  for (Keyword &keyword : keywords)
    if (keyword.name == name) {
      keyword.value = value;
      return;
    }
  keywords.push_back({name, value});
}

/// An earlier dictionary with these names, which is quicker to copy than a new
/// one is to grow. Its values are None.
static PyObject *findBlank(const List<Call::Keyword> &items) {
  struct Blank {
    std::vector<PyObject *> names;
    PyObject *dictionary = nullptr;
  };
  constexpr size_t kCount = 509;
  static auto *blanks = new Blank[kCount];
  size_t hash = 0;
  for (const Call::Keyword &item : items)
    hash = hash * 31 + reinterpret_cast<size_t>(item.name);
  Blank &blank = blanks[hash % kCount];
  if (blank.dictionary &&
      std::ranges::equal(blank.names, items, {}, {}, &Call::Keyword::name))
    return blank.dictionary;
  Owned made(PyDict_New());
  std::vector<PyObject *> names;
  for (const Call::Keyword &item : items)
    if (!made ||
        PyDict_SetItem(made.get(), names.emplace_back(item.name), Py_None))
      return nullptr;
  // A name that comes twice is held once, so such a list is never matched.
  if (PyDict_Size(made.get()) != std::ssize(names))
    names.assign(1, nullptr);
  blank.names = std::move(names);
  Owned old(std::exchange(blank.dictionary, made.release()));
  return blank.dictionary;
}

Owned Call::makeDictionary(Items names) {
  List<Keyword> items(&arena);
  items.reserve(positional.size() + keywords.size());
  for (Py_ssize_t index = 0;
       index < std::min(names.size(), std::ssize(positional)); ++index)
    items.push_back({names[index], positional[index]});
  items.insert(items.end(), keywords.begin(), keywords.end());
  Owned blank = share(findBlank(items));
  Owned named(blank ? PyDict_Copy(blank.get()) : nullptr);
  for (const Keyword &item : items)
    if (!named || PyDict_SetItem(named.get(), item.name, item.value))
      return nullptr;
  return named;
}

PyObject *Call::forward(PyObject *function, PyObject *self) {
  List<PyObject *> values(self ? 1 : 0, self, &arena);
  values.insert(values.end(), positional.begin(), positional.end());
  Owned tuple = makeTuple(values);
  Owned named = tuple ? makeDictionary(Items(nullptr)) : nullptr;
  return named ? PyObject_Call(function, tuple.get(), named.get()) : nullptr;
}
