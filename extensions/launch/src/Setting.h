//===- Setting.h - What all launches depend on ----------------------------===//

#ifndef GRAFT_LAUNCH_SETTING_H
#define GRAFT_LAUNCH_SETTING_H

#include "Guards.h"

#include <unordered_set>

namespace graft::launch {

/// What a `run` method belongs to, in the order of `Layer` in core.
enum class Layer { Function, Autotuner, Heuristics };

/// Which facts about arguments join a kernel's key.
enum Facts { Divisibility = 1, Size = 2 };

/// Triton's knobs, hooks and driver, and Graft's extensions, at one time.
struct Setting {
  /// The present one, or null with an exception set.
  static std::shared_ptr<Setting> get();
  /// The last that `get` gave, if any. It may no longer hold.
  static std::shared_ptr<Setting> &latest();

  Owned getDevice() const;
  Owned getStream(PyObject *onDevice) const;

  /// Empty if the object's `run` may do something that is not known.
  std::optional<Layer> getLayer(PyObject *object) const;

  /// Whether this is the first object of its class whose `run` is not known.
  bool noteOwnRun(PyObject *object) {
    return ownRuns.insert(getType(object)).second;
  }

  /// Owns the other objects.
  Owned description;
  Guards guards;
  /// Those of them that say which driver is active.
  Guards driverGuards;
  uint64_t serial;
  /// None, or why every launch takes Triton's path.
  PyObject *obstacle;
  bool hasExplained = false;
  std::unordered_set<PyObject *> ownRuns;
  /// Each is a function, or the integer that it would always return.
  PyObject *device, *stream;
  /// PyTorch's C functions that do the same, or null. They return 0 if all is
  /// well.
  int (*nativeDevice)(int8_t *);
  int (*nativeStream)(int32_t, void **);
  /// The member of a function that holds its `device_caches`.
  PyObject *cachesName;
  int facts;
  /// The layer of each `run` method that does only what Triton's does.
  std::vector<std::pair<PyObject *, Layer>> runs;
  /// The member that says which device an autotuner's choices are for, and its
  /// present value. The name is None where there is no such member.
  PyObject *choicesOwnerName, *choicesOwner;
  /// Triton's `Config.all_kwargs`, and the attributes that it adds to `kwargs`.
  PyObject *allKwargs, *configOptions;
};

} // namespace graft::launch

#endif // GRAFT_LAUNCH_SETTING_H
