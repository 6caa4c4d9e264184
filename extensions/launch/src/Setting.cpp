//===- Setting.cpp - What all launches depend on --------------------------===//

#include "Setting.h"

using namespace graft::launch;

std::shared_ptr<Setting> &Setting::latest() {
  // Never destroyed, since Python is gone by then.
  static auto *setting = new std::shared_ptr<Setting>();
  return *setting;
}

std::shared_ptr<Setting> Setting::get() {
  static uint64_t count = 0;
  std::shared_ptr<Setting> setting = latest();
  if (setting && setting->guards.hold())
    return setting;
  if (giveUp())
    return nullptr;
  setting = std::make_shared<Setting>();
  setting->description = call(glue.describeSetting);
  setting->serial = ++count;
  PyObject *guards, *driverGuards, *runs;
  if (!setting->description ||
      !PyArg_ParseTuple(setting->description.get(), "OOOOOKKOiO!OOOO", &guards,
                        &driverGuards, &setting->obstacle, &setting->device,
                        &setting->stream, &setting->nativeDevice,
                        &setting->nativeStream, &setting->cachesName,
                        &setting->facts, &PyDict_Type, &runs,
                        &setting->choicesOwnerName, &setting->choicesOwner,
                        &setting->allKwargs, &setting->configOptions) ||
      !setting->guards.read(guards) ||
      !setting->driverGuards.read(driverGuards))
    return nullptr;
  PyObject *run, *layer;
  for (Py_ssize_t place = 0; PyDict_Next(runs, &place, &run, &layer);)
    setting->runs.emplace_back(run, Layer(PyLong_AsLong(layer)));
  latest() = setting;
  return setting;
}

Owned Setting::getDevice() const {
  if (int8_t number; nativeDevice && !nativeDevice(&number))
    return Owned(PyLong_FromLong(number));
  return PyLong_CheckExact(device) ? share(device) : call(device);
}

Owned Setting::getStream(PyObject *onDevice) const {
  std::optional<int64_t> number = readInteger(onDevice);
  if (void *handle; nativeStream && number && !nativeStream(*number, &handle))
    return Owned(PyLong_FromVoidPtr(handle));
  return PyLong_CheckExact(stream) ? share(stream) : call(stream, onDevice);
}

std::optional<Layer> Setting::getLayer(PyObject *object) const {
  PyObject *name = GRAFT_NAME("run");
  Owned run = getAttribute(getType(object), name);
  for (auto [known, layer] : runs) {
    if (known != run.get())
      continue;
    Owned members = getMembers(object);
    if (members && !PyDict_GetItem(members.get(), name))
      return layer;
  }
  PyErr_Clear();
  return std::nullopt;
}
