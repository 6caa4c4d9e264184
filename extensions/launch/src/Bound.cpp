//===- Bound.cpp - What `kernel[grid]` gives ------------------------------===//

#include "Bound.h"

#include "Wrappers.h"

#include <structmember.h>

using namespace graft::launch;

namespace {
struct Bound {
  PyObject header;
  PyObject *kernel, *grid;
  PyObject *(*vectorCall)(PyObject *, PyObject *const *, size_t, PyObject *);
};
} // namespace

// Calls without a tuple or a dictionary. Python 3.12 added these to its stable
// ABI, and 3.10 and 3.11 have the same.
static constexpr unsigned kHasVectorCall = 1 << 11;
static constexpr size_t kCountBits = SIZE_MAX >> 1;

static PyObject *boundType, *tracedCall;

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
  for (size_t index = 2; index < call.keywords.size(); ++index)
    if (PyObject *name = call.keywords[index].name;
        name == GRAFT_NAME("grid") || name == GRAFT_NAME("warmup"))
      return PyErr_Format(PyExc_TypeError,
                          "run() got multiple values for keyword argument '%U'",
                          name);
  if (isPlain && isOn)
    return dispatch(bound.kernel, call);
  Owned run = getAttribute(bound.kernel, GRAFT_NAME("run"));
  return run ? call.forward(run.get()) : nullptr;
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
  return 0;
}

static void destroyBound(PyObject *self) {
  PyObject_GC_UnTrack(self);
  Owned parts[] = {Owned(getType(self)), Owned(asBound(self).kernel),
                   Owned(asBound(self).grid)};
  PyObject_GC_Del(self);
}

bool graft::launch::prepareBound(PyObject *traced) {
  static PyMemberDef members[] = {
      {"kernel", T_OBJECT_EX, offsetof(Bound, kernel), READONLY, nullptr},
      {"grid", T_OBJECT_EX, offsetof(Bound, grid), READONLY, nullptr},
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(Bound, vectorCall),
       READONLY, nullptr},
      {}};
  static PyType_Slot slots[] = {
      {Py_tp_members, members},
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
  PyType_Modified(reinterpret_cast<PyTypeObject *>(boundType));
  return true;
}

PyObject *graft::launch::bindGrid(PyObject *kernel, PyObject *grid) {
  PyObject *self =
      PyType_GenericAlloc(reinterpret_cast<PyTypeObject *>(boundType), 0);
  if (self) {
    asBound(self).kernel = share(kernel).release();
    asBound(self).grid = share(grid).release();
    asBound(self).vectorCall = launchBound;
  }
  return self;
}
