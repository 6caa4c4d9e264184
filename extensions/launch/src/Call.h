//===- Call.h - The arguments of a `run` method, on their way down --------===//

#ifndef GRAFT_LAUNCH_CALL_H
#define GRAFT_LAUNCH_CALL_H

#include "Objects.h"

#include <array>
#include <span>
#include <utility>

namespace graft::launch {

class Call {
public:
  /// Names are interned, so that equal ones are one object.
  struct Keyword {
    PyObject *name, *value;
  };

  explicit Call(std::span<PyObject *const> positional);

  /// Takes those of a vector call, whose values follow the positional ones.
  /// False if a name is of a subclass of `str`.
  bool addKeywords(PyObject *names);

  /// Keeps an object alive until the launch is over.
  PyObject *hold(Owned object) {
    return held.emplace_back(std::move(object)).get();
  }
  /// The interned twin of a name. Null, with no exception, for another object.
  PyObject *intern(PyObject *name);
  /// Null if there is no such keyword.
  PyObject *find(PyObject *name) const;
  /// As for a dictionary, a keyword that is there keeps its place.
  void set(PyObject *name, PyObject *value);

  /// The arguments in a new dictionary. `names` are the positional ones'.
  Owned makeDictionary(Items names);
  /// Calls a function with the arguments, after `self` unless that is null.
  PyObject *forward(PyObject *function, PyObject *self = nullptr);

  Arena *getArena() { return &arena; }

private:
  /// Not on the stack, which launches within launches would overflow before
  /// Python saw too deep a recursion. The last one is kept for the next launch.
  using Buffer = std::array<char, 8192>;
  struct Recycle {
    void operator()(Buffer *used) const { delete std::exchange(spare, used); }
  };
  static inline Buffer *spare = nullptr;
  std::unique_ptr<Buffer, Recycle> buffer{spare ? std::exchange(spare, nullptr)
                                                : new Buffer};
  std::pmr::monotonic_buffer_resource arena{buffer->data(), buffer->size()};
  List<Owned> held{&arena};

public:
  std::span<PyObject *const> positional;
  List<Keyword> keywords{&arena};
};

} // namespace graft::launch

#endif // GRAFT_LAUNCH_CALL_H
