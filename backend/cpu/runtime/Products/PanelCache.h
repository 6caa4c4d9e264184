//===- PanelCache.h - The panels that a thread has packed -----------------===//
//
// Neighbouring programs multiply the same blocks, so a panel is kept until the
// launch ends or its memory is needed. A large cache would only push panels
// that are used once out of the processor's own caches. So it starts small, and
// grows when a panel is asked for that a larger one would still have had.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_RUNTIME_PRODUCTS_PANELCACHE_H
#define GRAFT_CPU_RUNTIME_PRODUCTS_PANELCACHE_H

#include "../ScratchMemory.h"
#include "Engine.h"

#include <array>
#include <vector>

namespace graft::cpu {

class PanelCache {
public:
  /// All that the contents of a panel depend on.
  struct Key {
    Matrix matrix;
    /// The operand of the kernel that it is.
    const ProductType *type;
    Side origin;
    /// As packed.
    int32_t breadth, words;
  };

  struct Place {
    /// Null if there is no memory. It lasts until the next call.
    char *memory;
    bool isFilled;
  };

  /// Forgets every panel. Launches of one `shape` need as much room.
  void beginLaunch(uint64_t shape);

  Place find(const Key &key, int64_t bytes);

  /// Null unless the panel is there.
  char *peek(const Key &key);

  /// Where `find` is likely to put the next new panel.
  char *foresee(int64_t bytes) const {
    int64_t offset = capacity ? (next - ringStart) % capacity : 0;
    return offset + bytes > capacity ? memory : memory + offset;
  }

  /// A panel's memory, or nothing if the processor is likely to have it cached.
  Region findFar(const char *panel, int64_t bytes) const;

  /// Memory for a panel that is not to be kept.
  char *borrow(int64_t bytes) {
    return static_cast<char *>(borrowed.reserve(bytes));
  }

  /// Forgets every panel, if one may have come from these bytes.
  void noteStore(uint64_t first, uint64_t last);

private:
  /// A position counts the bytes that were handed out before it.
  struct Entry {
    Key key;
    int64_t position;
    /// A copy of the key's, which does not last.
    std::vector<int64_t> table;
  };

  /// The bytes that the panels of one operand of the kernel have come from.
  struct Source {
    const ProductType *type;
    Side origin;
    uint64_t first, last;
  };

  struct Need {
    uint64_t shape;
    int64_t bytes;
  };

  Entry &getEntry(const Key &key);
  bool matches(const Entry &entry, const Key &key) const;
  void forget();
  void resize(int64_t bytes);
  void noteSource(const Key &key);

  ScratchMemory ring{/*likesHugePages=*/true}, borrowed;
  char *memory = nullptr;
  int64_t capacity = 0;
  int64_t next = 1;
  /// Earlier entries are of another launch, or of memory that has changed.
  int64_t firstTrue = 1;
  /// The position that is at the start of `memory`, once round the ring or
  /// more.
  int64_t ringStart = 1;
  std::vector<Entry> entries;
  std::vector<Source> sources;
  std::array<Need, 61> needs = {};
  Need *need = nullptr;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_PRODUCTS_PANELCACHE_H
