//===- Key.h - What tells one launch's kernel from another's --------------===//
//
// The key is not Triton's. It only has to tell apart whatever Triton's does,
// on any release: the first launch with each key takes Triton's path, and the
// later ones repeat what that did.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_LAUNCH_KEY_H
#define GRAFT_LAUNCH_KEY_H

#include "Tensors.h"

#include <string_view>

namespace graft::launch {

/// Each `add` returns false if it cannot, perhaps with an exception set.
class Key {
public:
  Key(Arena *arena, int facts);

  bool addArgument(PyObject *value, bool isSpecialized, int depth = 0);
  /// For a value that is compiled in, or an option.
  bool addConstant(PyObject *value, int depth = 0);
  bool addIdentity(Owned object);
  /// Which of the leaves share memory.
  bool addOverlaps();

  std::string_view getBytes() const {
    return {reinterpret_cast<const char *>(words.data()), 8 * words.size()};
  }

  List<Leaf> leaves;
  /// The objects whose addresses are in the key.
  List<Owned> identities;
  /// The type of the argument that was not understood, if that was the trouble.
  PyObject *strangeType = nullptr;

private:
  void add(uint64_t tag, uint64_t payload = 0) {
    words.push_back(tag | payload << 8);
  }
  bool addText(PyObject *text);
  bool addInteger(PyObject *value, bool isSpecialized);
  bool addPointer(Leaf &leaf);
  bool addDescriptor(PyObject *value, int depth);
  uint64_t classifyLowBits(uint64_t bits) const;

  List<uint64_t> words;
  int facts;
  TensorReader reader;
};

} // namespace graft::launch

#endif // GRAFT_LAUNCH_KEY_H
