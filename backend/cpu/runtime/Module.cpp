//===- Module.cpp - The Python module triton_graft_cpu._launcher ----------===//

#define PY_SSIZE_T_CLEAN
#include "Arguments.h"
#include "Embedded.h"
#include "Sightings.h"
#include "Slots.h"
#include "Threads.h"

#include <cctype>
#include <cstdlib>
#include <sys/syscall.h>
#include <unistd.h>

using namespace graft::cpu;

namespace {

constexpr const char *kKernelCapsule = "triton_graft_cpu.kernel";
constexpr const char *kLauncherCapsule = "triton_graft_cpu.launcher";

/// The arguments that Triton puts before the kernel's own.
enum Protocol {
  GridX,
  GridY,
  GridZ,
  Stream,
  Function,
  PackedMetadata,
  LaunchMetadata,
  EnterHook,
  ExitHook,
  FirstArgument
};

struct Launcher {
  Owned host;
  std::string layout;
  size_t slotCount;
  size_t scratchBytes;
  std::optional<CheckSettings> checks;
  std::vector<void *> functions;
};

/// A launch that has released the GIL.
struct Released {
  PyObject *host;
  PyThreadState *python;
};

/// How many launches have run a program. The GIL guards it.
unsigned long long launchCount = 0;

template <typename T>
PyObject *makeCapsule(std::unique_ptr<T> object, const char *name) {
  return PyCapsule_New(object.release(), name, [](PyObject *capsule) {
    delete static_cast<T *>(
        PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)));
  });
}

void noticeTorch() {
  static PyObject *const name = PyUnicode_InternFromString("torch._C");
  static bool noticed = false;
  if (!noticed && PyDict_GetItem(PyImport_GetModuleDict(), name)) {
    noticed = true;
    adoptTorchThreads();
  }
}

bool callHook(PyObject *hook, PyObject *metadata) {
  static PyObject *const callsName = PyUnicode_InternFromString("calls");
  if (hook == Py_None)
    return true;
  // Triton's chain of hooks is usually empty, and cheaper to test than to call.
  Owned calls(PyObject_GetAttr(hook, callsName));
  if (!calls)
    PyErr_Clear();
  else if (PyList_Check(calls.get()) && PyList_Size(calls.get()) == 0)
    return true;
  return bool(Owned(PyObject_CallFunctionObjArgs(hook, metadata, nullptr)));
}

bool readGrid(PyObject *const *args, ProgramId &grid) {
  double total = 1;
  for (int axis = 0; axis < 3; ++axis) {
    int overflow;
    long long size = PyLong_AsLongLongAndOverflow(args[axis], &overflow);
    if (size == -1 && PyErr_Occurred())
      return false;
    total *= size;
    if (!fitsGrid(size, total)) {
      PyErr_Format(
          PyExc_ValueError,
          "the grid (%S, %S, %S) is out of range: each axis takes 0 to "
          "2**31 - 1 programs, and all together at most 2**62",
          args[GridX], args[GridY], args[GridZ]);
      return false;
    }
    grid[axis] = size;
  }
  return true;
}

void raiseFault(PyObject *host, const Fault &fault) {
  auto [x, y, z] = fault.program;
  Owned(PyObject_CallMethod(host, "raise_fault", "sssi(iii)", fault.kind,
                            fault.where, fault.message, fault.error, x, y, z));
}

/// A call of `Host.find_tensor`, from any of a launch's threads.
struct TensorSearch {
  PyObject *host;
  /// A set that lasts for one launch, for the host's own use.
  Owned memo;
};

Span findTensor(void *context, uintptr_t anchor, Span wanted) {
  auto &search = *static_cast<TensorSearch *>(context);
  PyGILState_STATE state = PyGILState_Ensure();
  if (!search.memo)
    search.memo = Owned(PySet_New(nullptr));
  unsigned long begin = 0;
  unsigned long end = 0;
  PyObject *span =
      PyObject_CallMethod(search.host, "find_tensor", "kkkO", anchor,
                          wanted.begin, wanted.end, search.memo.get());
  if (!span || !PyArg_ParseTuple(span, "kk", &begin, &end)) {
    if (PyErr_ExceptionMatches(PyExc_KeyboardInterrupt)) {
      PyErr_Clear();
      PyErr_SetInterrupt();
    } else {
      PyErr_WriteUnraisable(search.host);
    }
  }
  Py_XDECREF(span);
  PyGILState_Release(state);
  return {begin, end};
}

/// Runs Python's signal handlers, and says whether none of them raised.
bool handleSignals(void *context) {
  // Only the main thread has handlers. Another must not ask for the GIL, since
  // it would be killed here if the interpreter were shutting down.
  if (syscall(SYS_gettid) != getpid())
    return true;
  auto &released = *static_cast<Released *>(context);
  PyEval_RestoreThread(released.python);
  bool mayContinue = PyErr_CheckSignals() == 0;
  released.python = PyEval_SaveThread();
  return mayContinue;
}

/// (program, text, trips), as `_position.Position.parse` takes them.
PyObject *toPython(const Position &position) {
  Owned trips(PyTuple_New(position.depth));
  for (int32_t i = 0; trips && i < position.depth; ++i)
    PyTuple_SetItem(trips.get(), i, PyLong_FromLongLong(position.trips[i]));
  auto [x, y, z] = position.program;
  return trips ? Py_BuildValue("(iii)yO", x, y, z, position.text, trips.get())
               : nullptr;
}

/// Returns false if one of the checker's findings is raised.
bool reportFindings(PyObject *host, Checker &checker, PyObject *const *grid,
                    PyObject *tensors) {
  std::vector<Finding> findings = checker.takeFindings();
  if (findings.empty())
    return true;
  Owned list(PyList_New(0));
  for (const Finding &each : findings) {
    Owned item(Py_BuildValue(
        "sNilllkIiiii", each.kind, toPython(each.position), each.site,
        long{each.lane}, long{each.code}, long{each.value},
        uintptr_t(each.address), each.rival.program, each.rival.site,
        each.rival.lane, each.route.loop, each.route.jumps));
    if (!list || !item || PyList_Append(list.get(), item.get()) != 0)
      return false;
  }
  return bool(Owned(PyObject_CallMethod(host, "report", "O(OOO)O", list.get(),
                                        grid[0], grid[1], grid[2], tensors)));
}

/// Makes the exception that a signal handler raised say where the kernel was.
void annotateInterruption(PyObject *host, const std::vector<Position> &stops) {
  PyObject *type, *error, *traceback;
  PyErr_Fetch(&type, &error, &traceback);
  PyErr_NormalizeException(&type, &error, &traceback);
  Owned positions(PyList_New(0));
  for (const Position &stop : stops)
    if (Owned position{positions ? toPython(stop) : nullptr})
      PyList_Append(positions.get(), position.get());
  Owned longer(PyObject_CallMethod(host, "annotate_interruption", "OOO", error,
                                   traceback ? traceback : Py_None,
                                   positions.get()));
  if (longer && longer.get() != Py_None) {
    Py_XDECREF(traceback);
    traceback = longer.release();
  }
  PyErr_Restore(type, error, traceback);
}

PyObject *launch(PyObject *self, PyObject *const *args, Py_ssize_t count) {
  auto &launcher =
      *static_cast<Launcher *>(PyCapsule_GetPointer(self, kLauncherCapsule));
  PyObject *host = launcher.host.get();
  if (count < FirstArgument)
    return PyErr_Format(PyExc_TypeError, "a launch takes at least %d arguments",
                        int(FirstArgument));
  auto *kernel = static_cast<LoadedKernel *>(
      PyCapsule_GetPointer(args[Function], kKernelCapsule));
  ProgramId grid;
  if (!kernel || !readGrid(args, grid))
    return nullptr;

  constexpr size_t kInlineSlots = 128;
  uint64_t inlineSlots[kInlineSlots];
  std::vector<uint64_t> manySlots(
      launcher.slotCount > kInlineSlots ? launcher.slotCount : 0);
  uint64_t *slots = manySlots.empty() ? inlineSlots : manySlots.data();
  std::unique_ptr<Checker> checker;
  TensorSearch search{host, nullptr};
  if (launcher.checks)
    checker = std::make_unique<Checker>(*launcher.checks,
                                        TensorFinder{findTensor, &search});
  Arguments arguments(host, slots, checker.get());
  if (!arguments.pack(launcher.layout.c_str(), args + FirstArgument,
                      count - FirstArgument) ||
      !callHook(args[EnterHook], args[LaunchMetadata]))
    return nullptr;

  if (grid[0] && grid[1] && grid[2]) {
    noticeTorch();
    if (checker)
      checker->beginLaunch();
    Launch launch(*kernel, slots, grid, launcher.scratchBytes, checker.get(),
                  launcher.functions.empty() ? nullptr
                                             : launcher.functions.data());
    launch.plan(arguments.shape);
    ++launchCount;
    Released released{host, PyEval_SaveThread()};
    std::optional<Fault> fault = launch.run({handleSignals, &released});
    PyEval_RestoreThread(released.python);
    if (fault && PyErr_Occurred()) {
      annotateInterruption(host, launch.getStops());
      return nullptr;
    }
    if (checker &&
        !reportFindings(host, *checker, args + GridX, arguments.tensors.get()))
      return nullptr;
    if (fault) {
      raiseFault(host, *fault);
      return nullptr;
    }
  }
  if (!callHook(args[ExitHook], args[LaunchMetadata]))
    return nullptr;
  Py_RETURN_NONE;
}

/// Reads a `_checks.Settings`.
std::optional<CheckSettings> readSettings(PyObject *tuple, size_t slotCount) {
  Py_ssize_t siteCount;
  PyObject *uses;
  int overwrites, races, threads;
  if (tuple == Py_None ||
      !PyArg_ParseTuple(tuple, "nO!ppp", &siteCount, &PyList_Type, &uses,
                        &overwrites, &races, &threads))
    return std::nullopt;
  CheckSettings settings{
      size_t(siteCount), {}, overwrites != 0, races != 0, threads != 0};
  for (size_t i = 0; i <= slotCount && !PyErr_Occurred(); ++i)
    if (PyObject *use = PyList_GetItem(uses, i))
      settings.uses.push_back(PyLong_AsUnsignedLong(use));
  return settings;
}

PyObject *makeLauncher(PyObject *, PyObject *args) {
  static PyMethodDef method = {
      "launch",
      reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(launch)),
      METH_FASTCALL, nullptr};
  PyObject *host;
  const char *layout;
  Py_ssize_t scratchBytes;
  PyObject *settings;
  PyObject *addresses;
  if (!PyArg_ParseTuple(args, "OsnOO!", &host, &layout, &scratchBytes,
                        &settings, &PyList_Type, &addresses))
    return nullptr;
  size_t slotCount = countSlots(layout);
  std::optional<CheckSettings> checks = readSettings(settings, slotCount);
  if (PyErr_Occurred())
    return nullptr;
  std::vector<void *> functions;
  for (Py_ssize_t i = 0; i < PyList_Size(addresses); ++i)
    functions.push_back(PyLong_AsVoidPtr(PyList_GetItem(addresses, i)));
  if (PyErr_Occurred())
    return nullptr;
  Py_INCREF(host);
  Owned state(
      makeCapsule(std::make_unique<Launcher>(Launcher{
                      Owned(host), layout, slotCount, size_t(scratchBytes),
                      std::move(checks), std::move(functions)}),
                  kLauncherCapsule));
  return state ? PyCFunction_New(&method, state.get()) : nullptr;
}

PyObject *load(PyObject *, PyObject *object) {
  char *bytes;
  Py_ssize_t size;
  if (PyBytes_AsStringAndSize(object, &bytes, &size) != 0)
    return nullptr;
  std::string error;
  if (auto kernel = loadKernel({bytes, size_t(size)}, error))
    return makeCapsule(std::move(kernel), kKernelCapsule);
  return PyErr_Format(PyExc_ValueError, "%s", error.c_str());
}

PyObject *threadCount(PyObject *, PyObject *) {
  noticeTorch();
  return PyLong_FromLong(threadLimit());
}

PyObject *countLaunches(PyObject *, PyObject *) {
  return PyLong_FromUnsignedLongLong(launchCount + embedded::launchCount);
}

PyObject *listSightings(PyObject *, PyObject *) {
  // No launch can return meanwhile, as long as no finaliser gives up the GIL.
  int wasCollecting = PyGC_Disable();
  Owned all(PyList_New(0));
  for (const Sighting &sighting : getSightings()) {
    PyObject *host = static_cast<Released *>(sighting.context)->host;
    Owned entry(Py_BuildValue("ON", host, toPython(sighting.position)));
    if (!all || !entry || PyList_Append(all.get(), entry.get()) != 0) {
      all.reset();
      break;
    }
  }
  if (wasCollecting)
    PyGC_Enable();
  return all.release();
}

PyObject *takeProcessFacts(PyObject *, PyObject *args) {
  int cpuQuota, wasForked;
  if (!PyArg_ParseTuple(args, "ip", &cpuQuota, &wasForked))
    return nullptr;
  describeProcess(cpuQuota, wasForked);
  Py_RETURN_NONE;
}

/// For every launch, where `os.environ` would be too slow.
PyObject *checkRequested(PyObject *, PyObject *) {
  const char *setting = std::getenv("GRAFT_CPU_CHECK");
  std::string word;
  for (unsigned char letter : std::string_view(setting ? setting : ""))
    if (!std::isspace(letter))
      word += static_cast<char>(std::tolower(letter));
  if (word == "0" || word == "false" || word == "no" || word == "off")
    word.clear();
  return PyUnicode_DecodeFSDefault(word.c_str());
}

PyMethodDef methods[] = {
    {"load", load, METH_O, "Loads a kernel's object file."},
    {"make_launcher", makeLauncher, METH_VARARGS,
     "Makes the function that Triton calls to launch a kernel."},
    {"thread_count", threadCount, METH_NOARGS,
     "How many threads a launch may use."},
    {"launch_count", countLaunches, METH_NOARGS,
     "How many launches have run a program in this process."},
    {"sightings", listSightings, METH_NOARGS,
     "The host and the last position of each thread of a long launch."},
    {"describe_process", takeProcessFacts, METH_VARARGS,
     "Takes the process's CPU quota, and whether it was forked."},
    {"check_requested", checkRequested, METH_NOARGS,
     "GRAFT_CPU_CHECK without capitals or spaces, and empty if it is off."},
    {}};

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming,bugprone-reserved-identifier)
PyMODINIT_FUNC PyInit__launcher() {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT,
                                   "_launcher",
                                   "Loads and runs compiled kernels.",
                                   -1,
                                   methods,
                                   nullptr,
                                   nullptr,
                                   nullptr,
                                   nullptr};
  return PyModule_Create(&definition);
}
