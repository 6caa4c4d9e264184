//===- Wrappers.cpp - `@triton.autotune` and `@triton.heuristics` ---------===//
//
// Nothing is remembered here. Each launch reads the wrapper's own members, so a
// program may change any of them at any time.
//
//===----------------------------------------------------------------------===//

#include "Wrappers.h"

#include "Function.h"
#include "Lookups.h"
#include "Tensors.h"

#include <unordered_map>

using namespace graft::launch;

static constexpr size_t kMostTypeNames = 256;

/// For each element type, itself and its text.
using TypeNames = std::unordered_map<PyObject *, std::pair<Owned, Owned>>;

static TypeNames &getTypeNames() {
  static auto *names = new TypeNames();
  return *names;
}

void graft::launch::forgetTypeNames() { TypeNames().swap(getTypeNames()); }

static Owned nameType(PyObject *dtype) {
  if (auto found = getTypeNames().find(dtype); found != getTypeNames().end())
    return share(found->second.second.get());
  Owned text(PyObject_Str(dtype));
  if (text && getKind(dtype) == Kind::Singleton &&
      getTypeNames().size() < kMostTypeNames)
    getTypeNames().try_emplace(dtype, share(dtype), share(text.get()));
  return text;
}

/// Adds the text of a value's element type, if it has one. `isAsUsual()` says
/// whether the value is a parameter's, and its only one.
static bool addTypeName(PyObject *value, TensorReader &reader, List<Owned> &key,
                        auto isAsUsual) {
  if (PyLong_CheckExact(value) || value == Py_None || PyBool_Check(value) ||
      PyFloat_CheckExact(value) || PyTuple_CheckExact(value) ||
      PyUnicode_CheckExact(value))
    return true;
  Owned dtype = readElementType(reader.open(value, getKind(value)));
  if (!dtype)
    return PyErr_ExceptionMatches(PyExc_AttributeError) && !giveUp();
  return isAsUsual() && key.emplace_back(nameType(dtype.get()));
}

/// The number of names if it is none of them.
static Py_ssize_t findName(Items names, PyObject *name, Py_ssize_t place = 0) {
  while (place < names.size() && names[place] != name)
    ++place;
  return place;
}

/// Triton's own key, with which it keeps its choice.
static Owned makeTuningKey(PyObject *wanted, Items names, Call &call) {
  List<Owned> key(call.getArena());
  key.reserve(32);
  Items keys(wanted);
  if (!keys || !names || std::ssize(call.positional) > names.size())
    return nullptr;
  for (Py_ssize_t index = 0; index < keys.size(); ++index) {
    PyObject *name = call.intern(keys[index]);
    if (!name)
      return nullptr;
    Py_ssize_t place = findName(names, name);
    if (place == names.size()) {
      // Early releases pass over a name that is no parameter's.
      for (place = 0; place < names.size(); ++place)
        if (PyObject_RichCompareBool(names[place], name, Py_EQ))
          return nullptr;
    } else if (PyObject *value = call.find(name)) {
      key.push_back(share(value));
    } else if (place < std::ssize(call.positional)) {
      key.push_back(share(call.positional[place]));
    }
  }
  Py_ssize_t count = call.positional.size();
  TensorReader reader;
  for (Py_ssize_t place = 0; place < count; ++place)
    if (!addTypeName(call.positional[place], reader, key,
                     [&] { return !call.find(names[place]); }))
      return nullptr;
  for (const Call::Keyword &it : call.keywords)
    if (it.name != GRAFT_NAME("grid") &&
        !addTypeName(it.value, reader, key, [&] {
          return findName(names, it.name, count) < names.size();
        }))
      return nullptr;
  return makeTuple(key);
}

/// Adds `config.all_kwargs()`. It adds nothing if one of them is there already.
static bool addSettings(PyObject *config, Call &call, const Setting &setting) {
  Owned method = getAttribute(getType(config), GRAFT_NAME("all_kwargs"));
  Owned members = method ? getMembers(config) : nullptr;
  if (!members)
    return false;
  bool isPlain = method.get() == setting.allKwargs &&
                 !PyDict_GetItem(members.get(), GRAFT_NAME("all_kwargs"));
  Owned settings = isPlain ? getAttribute(config, GRAFT_NAME("kwargs"))
                           : callMethod(config, GRAFT_NAME("all_kwargs"));
  if (!settings || !PyDict_CheckExact(settings.get()))
    return false;
  size_t given = call.keywords.size();
  auto add = [&](PyObject *text, PyObject *value) {
    PyObject *name = call.intern(text);
    for (size_t index = 0; index < given; ++index)
      if (call.keywords[index].name == name)
        return false;
    if (name)
      call.set(name, call.hold(share(value)));
    return name != nullptr;
  };
  bool isWhole = true;
  PyObject *name, *value;
  for (Py_ssize_t place = 0;
       isWhole && PyDict_Next(settings.get(), &place, &name, &value);)
    isWhole = add(name, value);
  Items options(isPlain ? setting.configOptions : nullptr);
  for (Py_ssize_t index = 0; isWhole && index < options.size(); ++index) {
    Owned option = getAttribute(config, options[index]);
    isWhole = option &&
              (option.get() == Py_None || add(options[index], option.get()));
  }
  if (!isWhole)
    call.keywords.resize(given);
  return isWhole;
}

static Owned findChoice(PyObject *tuner, Items names, Call &call) {
  Owned configs = getAttribute(tuner, GRAFT_NAME("configs"));
  Items all(configs.get());
  if (all.size() <= 1)
    return all.size() ? share(all[0]) : nullptr;
  Owned wanted = getAttribute(tuner, GRAFT_NAME("keys"));
  Owned key = wanted ? makeTuningKey(wanted.get(), names, call) : nullptr;
  Owned choices = key ? getAttribute(tuner, GRAFT_NAME("cache")) : nullptr;
  if (!choices || !PyDict_CheckExact(choices.get()))
    return nullptr;
  return share(PyDict_GetItemWithError(choices.get(), key.get()));
}

static PyObject *dispatchInner(PyObject *wrapper, Call &call) {
  Owned inner = getAttribute(wrapper, GRAFT_NAME("fn"));
  if (!inner || Py_EnterRecursiveCall(""))
    return nullptr;
  PyObject *result = dispatch(inner.get(), call);
  Py_LeaveRecursiveCall();
  return result;
}

/// Sets `nargs`, where the program's hooks and functions may read it.
static bool showArguments(PyObject *tuner, Items names, const Call &call) {
  Owned named(PyDict_New());
  for (Py_ssize_t place = 0;
       named && place < std::min(names.size(), std::ssize(call.positional));
       ++place)
    if (PyDict_SetItem(named.get(), names[place], call.positional[place]))
      return false;
  return named && !PyObject_SetAttr(tuner, GRAFT_NAME("nargs"), named.get());
}

void graft::launch::dropArguments(PyObject *tuner) {
  PyObject *type, *error, *traceback;
  PyErr_Fetch(&type, &error, &traceback);
  PyObject_SetAttr(tuner, GRAFT_NAME("nargs"), Py_None);
  PyErr_Restore(type, error, traceback);
}

/// The first `given` keywords are the launch's, and the rest are `config`'s.
static bool runHook(PyObject *hook, PyObject *config, Items names, size_t given,
                    Call &call, const Setting &setting) {
  Owned named = call.makeDictionary(names);
  if (!named || !graft::launch::call(hook, named.get()))
    return false;
  // The hook may have changed the configuration.
  call.keywords.resize(given);
  if (addSettings(config, call, setting))
    return true;
  if (!PyErr_Occurred())
    PyErr_SetString(PyExc_TypeError, "a pre_hook has given its configuration a "
                                     "setting that the launch has too");
  return false;
}

Outcome graft::launch::runAutotuner(PyObject *tuner, Call &call,
                                    const Setting &setting) {
  Owned list = getAttribute(tuner, GRAFT_NAME("arg_names"));
  Items names(list.get());
  Owned config = names ? findChoice(tuner, names, call) : nullptr;
  Owned hook =
      config ? getAttribute(config.get(), GRAFT_NAME("pre_hook")) : nullptr;
  size_t given = call.keywords.size();
  if (!hook || !addSettings(config.get(), call, setting))
    return giveUp();
  bool isReady =
      showArguments(tuner, names, call) &&
      !PyObject_SetAttr(tuner, GRAFT_NAME("best_config"), config.get()) &&
      (hook.get() == Py_None ||
       runHook(hook.get(), config.get(), names, given, call, setting));
  PyObject *result = isReady ? dispatchInner(tuner, call) : nullptr;
  dropArguments(tuner);
  return result;
}

Outcome graft::launch::runHeuristics(PyObject *heuristics, Call &call) {
  Owned list = getAttribute(heuristics, GRAFT_NAME("arg_names"));
  Owned rules = list ? getAttribute(heuristics, GRAFT_NAME("values")) : nullptr;
  if (!rules || !Items(list.get()) || !PyDict_CheckExact(rules.get()))
    return giveUp();
  List<Call::Keyword> steps(call.getArena());
  steps.reserve(PyDict_Size(rules.get()));
  PyObject *text, *rule;
  for (Py_ssize_t place = 0; PyDict_Next(rules.get(), &place, &text, &rule);)
    if (!steps
             .emplace_back(
                 Call::Keyword{call.intern(text), call.hold(share(rule))})
             .name)
      return std::nullopt;

  Items names(list.get());
  auto find = [&](PyObject *name) {
    PyObject *value = call.find(name);
    Py_ssize_t place = value ? 0 : findName(names, name);
    bool isGiven = place < std::min(names.size(), std::ssize(call.positional));
    return !value && isGiven ? call.positional[place] : value;
  };
  for (const Call::Keyword &step : steps) {
    // Each rule has a dictionary of its own, which it may change or keep.
    Owned named = nameWhatIsLookedUp(step.value, find);
    if (!named && !PyErr_Occurred())
      named = call.makeDictionary(names);
    PyObject *value =
        named ? call.hold(graft::launch::call(step.value, named.get()))
              : nullptr;
    if (!value)
      return nullptr;
    call.set(step.name, value);
  }
  return dispatchInner(heuristics, call);
}

/// Whether the choices that an autotuner holds are those of the present device.
static bool hasPresentChoices(PyObject *tuner, const Setting &setting) {
  if (setting.choicesOwnerName == Py_None)
    return true;
  Owned members = getMembers(tuner);
  if (!members || !setting.driverGuards.hold())
    return false;
  PyObject *owner = PyDict_GetItem(members.get(), setting.choicesOwnerName);
  return PyObject_RichCompareBool(owner ? owner : Py_None, setting.choicesOwner,
                                  Py_EQ) == 1;
}

PyObject *graft::launch::dispatch(PyObject *kernel, Call &call) {
  std::shared_ptr<Setting> setting = Setting::latest();
  std::optional<Layer> layer =
      setting ? setting->getLayer(kernel) : std::nullopt;
  Outcome outcome;
  if (layer == Layer::Function)
    outcome = runFunction(kernel, call, nullptr, setting->serial);
  else if (layer == Layer::Heuristics)
    outcome = runHeuristics(kernel, call);
  else if (layer == Layer::Autotuner)
    outcome = hasPresentChoices(kernel, *setting)
                  ? runAutotuner(kernel, call, *setting)
                  : giveUp();
  else if (setting && setting->noteOwnRun(kernel) &&
           !graft::launch::call(glue.decline, kernel, GRAFT_NAME("run")))
    return nullptr;
  if (outcome)
    return *outcome;
  Owned run = getAttribute(kernel, GRAFT_NAME("run"));
  return run ? call.forward(run.get()) : nullptr;
}
