//===- Module.cpp - The Python module triton_graft_cpu._launcher ----------===//

#define PY_SSIZE_T_CLEAN
#include "Arguments.h"
#include "Sightings.h"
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
  bool checked;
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
  constexpr double kMaxPrograms = 0x1p62;
  double total = 1;
  for (int axis = 0; axis < 3; ++axis) {
    int overflow;
    long long size = PyLong_AsLongLongAndOverflow(args[axis], &overflow);
    if (size == -1 && PyErr_Occurred())
      return false;
    total *= size;
    if (size < 0 || size > INT32_MAX || total > kMaxPrograms) {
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

bool warnOfWraps(PyObject *host, const Checker &checker) {
  for (const WrapSite &site : checker.wrapSites)
    if (!Owned(PyObject_CallMethod(
            host, "warn_of_wrap", "siiLi", site.where, site.slot, site.axis,
            static_cast<long long>(site.stride), site.elementBytes)))
      return false;
  return true;
}

void raiseFault(PyObject *host, const Fault &fault, PyObject *tensors) {
  Owned(PyObject_CallMethod(
      host, "raise_fault", "sssiN(iii)(iii)O", fault.kind, fault.where,
      fault.detail, fault.slot,
      PyLong_FromVoidPtr(const_cast<void *>(fault.address)), fault.program[0],
      fault.program[1], fault.program[2], fault.rival[0], fault.rival[1],
      fault.rival[2], tensors ? tensors : Py_None));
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
  if (launcher.checked)
    checker = std::make_unique<Checker>(launcher.slotCount);
  Arguments arguments(host, slots, checker.get());
  if (!arguments.pack(launcher.layout.c_str(), args + FirstArgument,
                      count - FirstArgument) ||
      !callHook(args[EnterHook], args[LaunchMetadata]))
    return nullptr;

  if (grid[0] && grid[1] && grid[2]) {
    noticeTorch();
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
    if (checker && !warnOfWraps(host, *checker))
      return nullptr;
    if (fault) {
      raiseFault(host, *fault, arguments.tensors.get());
      return nullptr;
    }
  }
  if (!callHook(args[ExitHook], args[LaunchMetadata]))
    return nullptr;
  Py_RETURN_NONE;
}

PyObject *makeLauncher(PyObject *, PyObject *args) {
  static PyMethodDef method = {
      "launch",
      reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(launch)),
      METH_FASTCALL, nullptr};
  PyObject *host;
  const char *layout;
  Py_ssize_t scratchBytes;
  int checked;
  PyObject *addresses;
  if (!PyArg_ParseTuple(args, "OsnpO!", &host, &layout, &scratchBytes, &checked,
                        &PyList_Type, &addresses))
    return nullptr;
  std::vector<void *> functions;
  for (Py_ssize_t i = 0; i < PyList_Size(addresses); ++i)
    functions.push_back(PyLong_AsVoidPtr(PyList_GetItem(addresses, i)));
  if (PyErr_Occurred())
    return nullptr;
  Py_INCREF(host);
  Owned state(makeCapsule(
      std::make_unique<Launcher>(
          Launcher{Owned(host), layout, countSlots(layout),
                   size_t(scratchBytes), checked != 0, std::move(functions)}),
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
  return PyLong_FromUnsignedLongLong(launchCount);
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

/// `system.is_on`, for every launch, where `os.environ` would be too slow.
PyObject *checkRequested(PyObject *, PyObject *) {
  const char *setting = std::getenv("GRAFT_CPU_CHECK");
  std::string word;
  for (unsigned char letter : std::string_view(setting ? setting : ""))
    if (!std::isspace(letter))
      word += static_cast<char>(std::tolower(letter));
  return PyBool_FromLong(!word.empty() && word != "0" && word != "false" &&
                         word != "no" && word != "off");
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
     "Whether GRAFT_CPU_CHECK is on."},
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
