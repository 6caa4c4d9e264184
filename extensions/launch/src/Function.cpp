//===- Function.cpp - The launch of a `@triton.jit` function --------------===//

#include "Function.h"

#include "Key.h"
#include "Setting.h"
#include "Shortcut.h"

#include <unordered_map>
#include <unordered_set>
#include <utility>

using namespace graft::launch;

namespace {
struct Parameter {
  PyObject *name, *fallback;
  int isConstant, isSpecialized, isPositional;
};

struct Hash : std::hash<std::string_view> {
  using is_transparent = void; // NOLINT(readability-identifier-naming)
};
using Shortcuts = std::unordered_map<std::string, std::shared_ptr<Shortcut>,
                                     Hash, std::equal_to<>>;

/// The shortcuts of one function on one device. Triton's table of the
/// function's kernels holds it, so the two go together.
struct Table {
  Owned description;
  /// Triton's table.
  PyObject *kernels;
  /// A dictionary of the parameters' places by name. None if some parameter
  /// is not understood.
  PyObject *names = Py_None;
  std::vector<Parameter> parameters;
  /// Of the setting that the shortcuts were learnt in.
  uint64_t serial = 0;
  Shortcuts shortcuts;
  /// What has been remarked on: types of arguments, and null for being full.
  std::unordered_set<PyObject *> explained;
};

struct TableObject {
  PyObject header;
  Table *table;
};

/// A call's values by parameter, and their key.
struct Binding {
  Binding(Call &call, int facts)
      : values(call.getArena()), key(call.getArena(), facts) {}
  bool make(PyObject *function, const Table &table, const Call &call);

  List<PyObject *> values;
  PyObject *grid = nullptr;
  Key key;
};
} // namespace

static constexpr size_t kMostShortcuts = 4096;
static PyObject *tableType;

static Table *&getTable(PyObject *object) {
  return reinterpret_cast<TableObject *>(object)->table;
}

static int traverseTable(PyObject *self, visitproc visit, void *arg) {
  Py_VISIT(Py_TYPE(self));
  if (Table *table = getTable(self)) {
    Py_VISIT(table->description.get());
    for (auto &[key, shortcut] : table->shortcuts) {
      Py_VISIT(shortcut->description.get());
      Py_VISIT(shortcut->identities.get());
    }
  }
  return 0;
}

static int clearTable(PyObject *self) {
  delete std::exchange(getTable(self), nullptr);
  return 0;
}

static void destroyTable(PyObject *self) {
  Owned type(getType(self));
  PyObject_GC_UnTrack(self);
  clearTable(self);
  PyObject_GC_Del(self);
}

bool graft::launch::prepareFunctions() {
  static PyType_Slot slots[] = {
      {Py_tp_traverse, reinterpret_cast<void *>(traverseTable)},
      {Py_tp_clear, reinterpret_cast<void *>(clearTable)},
      {Py_tp_dealloc, reinterpret_cast<void *>(destroyTable)},
      {}};
  static PyType_Spec spec = {
      "triton_graft_launch.Shortcuts", sizeof(TableObject), 0,
      Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  tableType = PyType_FromSpec(&spec);
  return tableType;
}

static Owned findTable(PyObject *function, PyObject *device,
                       const Setting &setting) {
  Owned members = getMembers(function);
  PyObject *caches =
      members ? PyDict_GetItemWithError(members.get(), setting.cachesName)
              : nullptr;
  Items parts(caches ? PyDict_GetItemWithError(caches, device) : nullptr);
  Owned found =
      parts.size() ? getAttribute(parts[0], GRAFT_NAME("shortcuts")) : nullptr;
  bool isTable =
      found && getType(found.get()) == tableType && getTable(found.get());
  return isTable ? std::move(found) : nullptr;
}

static Owned makeTable(PyObject *function, PyObject *device) {
  auto table = std::make_unique<Table>();
  Owned answer = call(glue.describeFunction, function, device);
  PyObject *kernels, *parameters;
  if (!answer || answer.get() == Py_None ||
      !PyArg_ParseTuple(answer.get(), "OOO", &kernels, &table->names,
                        &parameters))
    return nullptr;
  table->description = std::move(answer);
  table->kernels = kernels;
  Items items(parameters);
  for (Py_ssize_t index = 0; index < items.size(); ++index) {
    Parameter &it = table->parameters.emplace_back();
    if (!PyArg_ParseTuple(items[index], "OOppp", &it.name, &it.fallback,
                          &it.isConstant, &it.isSpecialized, &it.isPositional))
      return nullptr;
  }
  Owned object(
      PyType_GenericAlloc(reinterpret_cast<PyTypeObject *>(tableType), 0));
  if (!object)
    return nullptr;
  getTable(object.get()) = table.release();
  if (PyObject_SetAttr(kernels, GRAFT_NAME("shortcuts"), object.get()))
    return nullptr;
  return object;
}

bool Binding::make(PyObject *function, const Table &table, const Call &call) {
  size_t count = table.parameters.size(), next = call.positional.size();
  if (table.names == Py_None || next > count ||
      (next && !table.parameters[next - 1].isPositional))
    return false;
  // A copy of a function shares its kernels, but not its hooks or options.
  key.addIdentity(share(function));
  values.reserve(count);
  values.assign(call.positional.begin(), call.positional.end());
  values.resize(count);
  PyObject *warmup = nullptr;
  for (auto [name, value] : call.keywords) {
    if (name == GRAFT_NAME("grid") || name == GRAFT_NAME("warmup")) {
      (name == GRAFT_NAME("grid") ? grid : warmup) = value;
      continue;
    }
    // Keywords mostly come in the order of the parameters.
    size_t tried = 0;
    for (; tried < count; ++tried, ++next) {
      next = next < count ? next : 0;
      if (table.parameters[next].name == name)
        break;
    }
    if (tried == count) {
      if (!key.addConstant(name) || !key.addConstant(value))
        return false;
    } else if (std::exchange(values[next++], value)) {
      return false;
    }
  }
  if (warmup != Py_False || !grid || grid == Py_None ||
      !key.addConstant(Py_None))
    return false;
  for (size_t index = 0; index < count; ++index) {
    const Parameter &parameter = table.parameters[index];
    PyObject *value = values[index] =
        values[index] ? values[index] : parameter.fallback;
    if (value == glue.absent ||
        !(parameter.isConstant
              ? key.addConstant(value)
              : key.addArgument(value, parameter.isSpecialized)))
      return false;
  }
  return true;
}

static std::shared_ptr<Shortcut> findShortcut(const Table &table, Key &key) {
  auto found = table.shortcuts.find(key.getBytes());
  if (found != table.shortcuts.end() && found->second->dependsOnOverlap) {
    if (!key.addOverlaps())
      return nullptr;
    found = table.shortcuts.find(key.getBytes());
  }
  return found == table.shortcuts.end() ? nullptr : found->second;
}

/// `topic` is the text of an obstacle, the type of an argument, or None if the
/// function has too many shortcuts.
static bool decline(PyObject *function, PyObject *topic) {
  return bool(call(glue.decline, function, topic));
}

/// After Triton has launched `kernel` for a call whose key began with `before`.
static bool learn(PyObject *function, Table &table, Call &call,
                  const Setting &setting, std::string_view before,
                  PyObject *kernel) {
  if (table.shortcuts.size() >= kMostShortcuts)
    return !table.explained.insert(nullptr).second ||
           decline(function, Py_None);
  // The launch's own Python may have changed anything.
  Binding binding(call, setting.facts);
  Key &key = binding.key;
  if (!binding.make(function, table, call) || key.getBytes() != before)
    return !giveUp();
  Owned values = makeTuple(binding.values);
  Owned description =
      values ? graft::launch::call(glue.describeLaunch, function, table.kernels,
                                   values.get(), kernel)
             : nullptr;
  if (!description)
    return false;
  if (description.get() == Py_None || !setting.guards.hold() ||
      table.serial != setting.serial)
    return !giveUp();
  auto store = [&] {
    auto shortcut = std::make_shared<Shortcut>();
    if (!shortcut->read(share(description.get()), makeTuple(key.identities)))
      return std::shared_ptr<Shortcut>();
    // The old one goes last, since freeing it can run any Python.
    auto old =
        std::exchange(table.shortcuts[std::string(key.getBytes())], shortcut);
    return shortcut;
  };
  std::shared_ptr<Shortcut> stored = store();
  if (stored && stored->dependsOnOverlap)
    return key.addOverlaps() ? bool(store()) : !giveUp();
  return bool(stored);
}

Outcome graft::launch::runFunction(PyObject *function, Call &call,
                                   PyObject *stock, uint64_t serial) {
  std::shared_ptr<Setting> setting = Setting::get();
  if (!setting)
    return giveUp();
  if (serial && serial != setting->serial)
    return std::nullopt;
  if (setting->obstacle != Py_None) {
    bool isNews = !std::exchange(setting->hasExplained, true);
    return isNews && !decline(function, setting->obstacle) ? Outcome(nullptr)
                                                           : std::nullopt;
  }
  Owned device = setting->getDevice();
  Owned stream = device ? setting->getStream(device.get()) : nullptr;
  Owned holder = stream ? findTable(function, device.get(), *setting) : nullptr;
  if (!holder && stream && stock && !giveUp())
    holder = makeTable(function, device.get());
  if (!holder)
    return giveUp();
  Table &table = *getTable(holder.get());
  if (std::exchange(table.serial, setting->serial) != setting->serial)
    Shortcuts().swap(table.shortcuts);

  Binding binding(call, setting->facts);
  if (!binding.make(function, table, call)) {
    PyObject *type = binding.key.strangeType;
    if (type && stock && table.explained.insert(type).second &&
        !decline(function, type))
      return nullptr;
    return giveUp();
  }
  size_t length = binding.key.getBytes().size();
  std::shared_ptr<Shortcut> shortcut = findShortcut(table, binding.key);
  if (shortcut && shortcut->guards.hold()) {
    if (shortcut->isClosed())
      return std::nullopt;
    ++shortcutsTaken;
    return shortcut->launch({binding.values, table.names, binding.key.leaves,
                             binding.grid, device.get(), stream.get()},
                            call.getArena());
  }
  if (Outcome interrupted = giveUp(); interrupted || !stock)
    return interrupted;
  Owned kernel(call.forward(stock, function));
  std::string_view before = binding.key.getBytes().substr(0, length);
  if (kernel && !learn(function, table, call, *setting, before, kernel.get()))
    return nullptr;
  return kernel.release();
}
