//===- Module.cpp - The Python module triton_graft_launch._native ---------===//

#include "Bound.h"
#include "Function.h"
#include "Tensors.h"
#include "Wrappers.h"

using namespace graft::launch;

namespace {
/// Triton's own `run` of each layer.
PyObject *stockRuns[3];

using Arguments = PyObject *const *;

/// The body of a layer's `run`.
template <Layer Which>
PyObject *run(PyObject *, Arguments args, Py_ssize_t count, PyObject *names) {
  if (count < 1)
    return PyErr_Format(PyExc_TypeError, "run() needs a kernel");
  Call call({args + 1, args + count});
  PyObject *self = args[0], *stock = stockRuns[int(Which)];
  Outcome outcome;
  if (call.addKeywords(names) && mayDispatch()) {
    if constexpr (Which == Layer::Function)
      outcome = runFunction(self, call, stock);
    else if constexpr (Which == Layer::Heuristics)
      outcome = runHeuristics(self, call);
    else if (std::shared_ptr<Setting> setting = Setting::latest())
      outcome = runAutotuner(self, call, *setting);
  }
  if (outcome)
    return *outcome;
  PyObject *result = call.forward(stock, self);
  if (!result && Which == Layer::Autotuner)
    dropArguments(self);
  return result;
}

PyObject *bind(PyObject *, Arguments args, Py_ssize_t count, PyObject *names) {
  if (count != 2 || names)
    return PyErr_Format(PyExc_TypeError, "expected a kernel and a grid");
  return bindGrid(args[0], args[1]);
}

PyObject *makeSubscript(PyObject *, PyObject *args) {
  static PyMethodDef method = {"__getitem__", bindGrid, METH_O, nullptr};
  PyTypeObject *type;
  PyObject *base;
  if (!PyArg_ParseTuple(args, "O!O", &PyType_Type, &type, &base) ||
      !overrideSubscript(base))
    return nullptr;
  return PyDescr_NewMethod(type, &method);
}

PyObject *connect(PyObject *, PyObject *args) {
  PyObject *traced;
  if (!PyArg_ParseTuple(args, "OOOOOOOOOOO(OOO)", &glue.describeSetting,
                        &glue.describeFunction, &glue.describeLaunch,
                        &glue.classify, &glue.measure, &glue.reach,
                        &glue.decline, &traced, &glue.absent, &glue.findLookups,
                        &glue.functionType, &stockRuns[0], &stockRuns[1],
                        &stockRuns[2]) ||
      !prepareBound(traced))
    return nullptr;
  // They are used for as long as the process lasts.
  Py_INCREF(args);
  Py_RETURN_NONE;
}

PyObject *setOn(PyObject *, PyObject *value) {
  isOn = value == Py_True;
  std::shared_ptr<Setting>().swap(Setting::latest());
  forgetKinds();
  forgetTypeNames();
  Py_RETURN_NONE;
}

PyObject *useTensorAccess(PyObject *, PyObject *description) {
  return setTensorAccess(description) ? share(Py_None).release() : nullptr;
}

PyObject *count(PyObject *, PyObject *) {
  return PyLong_FromUnsignedLongLong(shortcutsTaken);
}

PyMethodDef withKeywords(const char *name,
                         PyObject *(*function)(PyObject *, Arguments,
                                               Py_ssize_t, PyObject *)) {
  return {name,
          reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function)),
          METH_FASTCALL | METH_KEYWORDS, nullptr};
}

PyMethodDef methods[] = {
    withKeywords("bind", bind),
    withKeywords("run_function", run<Layer::Function>),
    withKeywords("run_autotuner", run<Layer::Autotuner>),
    withKeywords("run_heuristics", run<Layer::Heuristics>),
    {"make_subscript", makeSubscript, METH_VARARGS, nullptr},
    {"connect", connect, METH_VARARGS, nullptr},
    {"set_on", setOn, METH_O, nullptr},
    {"set_tensor_access", useTensorAccess, METH_O, nullptr},
    {"count", count, METH_NOARGS, nullptr},
    {}};
} // namespace

// NOLINTNEXTLINE(readability-identifier-naming,bugprone-reserved-identifier)
PyMODINIT_FUNC PyInit__native() {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT,
                                   "triton_graft_launch._native",
                                   "Dispatches launches.",
                                   -1,
                                   methods,
                                   nullptr,
                                   nullptr,
                                   nullptr,
                                   nullptr};
  return prepareFunctions() ? PyModule_Create(&definition) : nullptr;
}
