//===- Bound.cpp - What `kernel[grid]` gives ------------------------------===//

#include "Bound.h"

#include "Wrappers.h"

#include <algorithm>
#include <dlfcn.h>
#include <structmember.h>

using namespace graft::launch;

namespace {
struct Bound {
  PyObject header;
  PyObject *kernel, *grid, *members, *weakReferences;
  PyObject *(*vectorCall)(PyObject *, PyObject *const *, size_t, PyObject *);
};
} // namespace

// Calls without a tuple or a dictionary. Python 3.12 added these to its stable
// ABI, and 3.10 and 3.11 have the same.
static constexpr unsigned kHasVectorCall = 1 << 11;
static constexpr size_t kCountBits = SIZE_MAX >> 1;

static PyObject *boundType, *tracedCall, *baseType, *baseSubscript;

bool graft::launch::mayDispatch() {
  // Python has these in every release, though not in its stable ABI.
  static auto *getEvaluator = reinterpret_cast<void *(*)(PyInterpreterState *)>(
      dlsym(RTLD_DEFAULT, "_PyInterpreterState_GetEvalFrameFunc"));
  static void *usual = dlsym(RTLD_DEFAULT, "_PyEval_EvalFrameDefault");
  static PyInterpreterState *python = PyInterpreterState_Get();
  return isOn && (!getEvaluator || !usual || getEvaluator(python) == usual);
}

static Bound &asBound(PyObject *self) {
  return *reinterpret_cast<Bound *>(self);
}

static PyObject *launchBound(PyObject *self, PyObject *const *args,
                             size_t count, PyObject *names) {
  Bound &bound = asBound(self);
  Call call({args, count & kCountBits});
  call.keywords.push_back({GRAFT_NAME("grid"), bound.grid});
  call.keywords.push_back({GRAFT_NAME("warmup"), Py_False});
  bool isPlain = call.addKeywords(names);
  auto given = call.keywords.begin() + 2;
  auto isRepeated = [](const Call::Keyword &it) {
    return it.name == GRAFT_NAME("grid") || it.name == GRAFT_NAME("warmup");
  };
  if (isPlain && std::none_of(given, call.keywords.end(), isRepeated) &&
      mayDispatch())
    return dispatch(bound.kernel, call);
  call.keywords.erase(call.keywords.begin(), given);
  return call.forward(tracedCall, self);
}

/// Given a name, `copy` hands back the object itself, as it does a function.
static PyObject *reduceBound(PyObject *, PyObject *) {
  return share(GRAFT_NAME("<lambda>")).release();
}

static PyObject *launchWithTuple(PyObject *self, PyObject *args,
                                 PyObject *kwargs) {
  Owned method(PyObject_CallMethod(tracedCall, "__get__", "O", self));
  return method ? PyObject_Call(method.get(), args, kwargs) : nullptr;
}

static int traverseBound(PyObject *self, visitproc visit, void *arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(asBound(self).kernel);
  Py_VISIT(asBound(self).grid);
  Py_VISIT(asBound(self).members);
  return 0;
}

static void destroyBound(PyObject *self) {
  PyObject_GC_UnTrack(self);
  if (asBound(self).weakReferences)
    PyObject_ClearWeakRefs(self);
  Owned parts[] = {Owned(getType(self)), Owned(asBound(self).kernel),
                   Owned(asBound(self).grid), Owned(asBound(self).members)};
  PyObject_GC_Del(self);
}

bool graft::launch::prepareBound(PyObject *traced) {
  static PyMemberDef members[] = {
      {"kernel", T_OBJECT_EX, offsetof(Bound, kernel), READONLY, nullptr},
      {"grid", T_OBJECT_EX, offsetof(Bound, grid), READONLY, nullptr},
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(Bound, vectorCall),
       READONLY, nullptr},
      {"__dictoffset__", T_PYSSIZET, offsetof(Bound, members), READONLY,
       nullptr},
      {"__weaklistoffset__", T_PYSSIZET, offsetof(Bound, weakReferences),
       READONLY, nullptr},
      {}};
  static PyGetSetDef properties[] = {
      {"__dict__", PyObject_GenericGetDict, nullptr, nullptr, nullptr}, {}};
  static PyMethodDef methods[] = {
      {"__reduce__", reduceBound, METH_NOARGS, nullptr}, {}};
  static PyType_Slot slots[] = {
      {Py_tp_members, members},
      {Py_tp_getset, properties},
      {Py_tp_methods, methods},
      {Py_tp_call, reinterpret_cast<void *>(launchWithTuple)},
      {Py_tp_traverse, reinterpret_cast<void *>(traverseBound)},
      {Py_tp_dealloc, reinterpret_cast<void *>(destroyBound)},
      {}};
  static PyType_Spec spec = {
      "triton_graft_launch.KernelWithGrid", sizeof(Bound), 0,
      Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION | kHasVectorCall,
      slots};
  tracedCall = share(traced).release();
  boundType = PyType_FromSpec(&spec);
  // Not as an attribute, which would make Python call it too.
  Owned dictionary = boundType ? getMembers(boundType) : nullptr;
  if (!dictionary || PyDict_SetItemString(dictionary.get(), "__call__", traced))
    return false;
  for (const char *name : {"__name__", "__qualname__"})
    if (PyDict_SetItemString(dictionary.get(), name, GRAFT_NAME("<lambda>")))
      return false;
  PyType_Modified(reinterpret_cast<PyTypeObject *>(boundType));
  return true;
}

bool graft::launch::overrideSubscript(PyObject *base) {
  if (!baseSubscript) {
    baseType = share(base).release();
    baseSubscript = PyObject_GetAttr(base, GRAFT_NAME("__getitem__"));
  }
  return baseSubscript;
}

PyObject *graft::launch::bindGrid(PyObject *kernel, PyObject *grid) {
  // A tool may have replaced the base's since.
  if (baseSubscript)
    if (Owned present = getAttribute(baseType, GRAFT_NAME("__getitem__"));
        present.get() != baseSubscript)
      return present ? call(present.get(), kernel, grid).release() : nullptr;
  PyObject *self =
      PyType_GenericAlloc(reinterpret_cast<PyTypeObject *>(boundType), 0);
  if (self) {
    asBound(self).kernel = share(kernel).release();
    asBound(self).grid = share(grid).release();
    asBound(self).vectorCall = launchBound;
  }
  return self;
}
