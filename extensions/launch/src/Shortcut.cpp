//===- Shortcut.cpp - Repeats a launch that Triton has made ---------------===//

#include "Shortcut.h"

#include "Lookups.h"

#include <algorithm>

using namespace graft::launch;

bool Shortcut::read(Owned given, Owned keyParts) {
  description = std::move(given);
  identities = std::move(keyParts);
  PyObject *tests, *cuda;
  return identities &&
         PyArg_ParseTuple(description.get(), "OOp(OOO)(OOO)O", &tests, &kernel,
                          &dependsOnOverlap, &direct.call, &direct.function,
                          &direct.metadata, &general.call, &general.function,
                          &general.metadata, &cuda) &&
         guards.read(tests) && (cuda == Py_None || native.emplace().read(cuda));
}

/// As Triton does, for any object.
static bool readGrid(PyObject *grid, std::array<Owned, 3> &sizes) {
  bool isPlain = PyTuple_CheckExact(grid) && Py_SIZE(grid) > 0;
  Py_ssize_t rank = isPlain ? Py_SIZE(grid) : PyObject_Size(grid);
  if (rank < 0)
    return false;
  for (Py_ssize_t axis = 0; axis < 3; ++axis) {
    if (axis > 0 && axis >= rank)
      sizes[axis] = Owned(PyLong_FromLong(1));
    else if (isPlain)
      sizes[axis] = share(PyTuple_GetItem(grid, axis));
    else
      sizes[axis] =
          Owned(PyObject_GetItem(grid, Owned(PyLong_FromSsize_t(axis)).get()));
    if (!sizes[axis])
      return false;
  }
  return true;
}

static Owned nameValues(const BoundLaunch &bound) {
  Owned named(PyDict_Copy(bound.names));
  PyObject *name;
  Py_ssize_t place = 0;
  for (PyObject *value : bound.values)
    if (!named || !PyDict_Next(bound.names, &place, &name, nullptr) ||
        PyDict_SetItem(named.get(), name, value))
      return nullptr;
  return named;
}

static bool hasAnyMoved(std::span<const Leaf> leaves) {
  TensorReader reader;
  return std::ranges::any_of(leaves, [&](const Leaf &leaf) {
    return (leaf.kind == Kind::Tensor || leaf.kind == Kind::Pointer) &&
           readAddress(reader.open(leaf.value, leaf.kind)) != leaf.address;
  });
}

PyObject *Shortcut::callLauncher(const Launcher &launcher,
                                 std::span<PyObject *const, 3> grid,
                                 PyObject *stream,
                                 std::span<PyObject *const> values,
                                 Arena *arena) {
  // There are no hooks, and so there is no metadata for them.
  List<PyObject *> all({grid[0], grid[1], grid[2], stream, launcher.function,
                        launcher.metadata, Py_None, Py_None, Py_None},
                       arena);
  all.insert(all.end(), values.begin(), values.end());
  Owned tuple = makeTuple(all);
  Owned done(tuple ? PyObject_CallObject(launcher.call, tuple.get()) : nullptr);
  return done ? share(kernel).release() : nullptr;
}

PyObject *Shortcut::launch(const BoundLaunch &bound, Arena *arena) {
  Owned named, grid = share(bound.grid);
  bool isFunction = PyCallable_Check(bound.grid);
  if (isFunction) {
    Owned few = nameWhatIsLookedUp(bound.grid, [&](PyObject *name) {
      std::optional<int64_t> place =
          readInteger(PyDict_GetItem(bound.names, name));
      return place ? bound.values[*place] : nullptr;
    });
    if (!few && !PyErr_Occurred())
      named = nameValues(bound);
    PyObject *given = few ? few.get() : named.get();
    grid = given ? call(bound.grid, given) : nullptr;
    if (!grid)
      return nullptr;
  }
  std::array<Owned, 3> owned;
  if (!readGrid(grid.get(), owned))
    return nullptr;
  std::array<PyObject *, 3> sizes = {owned[0].get(), owned[1].get(),
                                     owned[2].get()};
  if (isFunction) {
    // Triton launches with whatever the grid's Python has left.
    List<PyObject *> changed(arena);
    changed.reserve(named ? bound.values.size() : 0);
    PyObject *value;
    for (Py_ssize_t place = 0;
         named && PyDict_Next(named.get(), &place, nullptr, &value);)
      changed.push_back(value);
    std::span<PyObject *const> values = named ? changed : bound.values;
    if (!std::ranges::equal(values, bound.values) ||
        ((native || direct.call != general.call) && hasAnyMoved(bound.leaves)))
      return giveUp()
                 ? nullptr
                 : callLauncher(general, sizes, bound.stream, values, arena);
  }
  if (native)
    if (Outcome done = native->launch(sizes, bound.device, bound.stream,
                                      bound.leaves, arena))
      return Owned(*done) ? share(kernel).release() : nullptr;
  return callLauncher(direct, sizes, bound.stream, bound.values, arena);
}
