//===- Addresses.h - What lies at an address of shared memory -------------===//

#ifndef GRAFT_TLX_RUNTIME_ADDRESSES_H
#define GRAFT_TLX_RUNTIME_ADDRESSES_H

#include "Constants.h"
#include "Site.h"

#include <vector>

namespace graft::tlx::runtime {

/// One tile or barrier of an allocation.
struct Place {
  const char *noun;
  int64_t index;
  const char *allocatedAt;
  /// Where the whole allocation ends.
  int64_t end;

  void describe(std::string &text) const {
    append(text, noun, " ", index, " (allocated at ", allocatedAt, ")");
  }
};

/// The programs of a cluster all have their allocations at the same addresses.
class Addresses {
public:
  void declare(const char *where, const char *noun, int64_t address,
               Array array);

  /// An index out of range gives an address that `find` refuses.
  int64_t index(const char *where, int64_t base, int64_t index, Array array);

  Place find(Site site, int64_t address) const;

private:
  struct Allocation {
    const char *where;
    const char *noun;
    int64_t address;
    Array array;
  };
  struct BadIndex {
    const char *where;
    int64_t base;
    int64_t index;
    int64_t count;
  };

  std::vector<Allocation> allocations;
  /// The latest of them. A negative address has a position here in its top
  /// bits.
  std::vector<BadIndex> badIndices;
  size_t badIndexCount = 0;
};

} // namespace graft::tlx::runtime

#endif // GRAFT_TLX_RUNTIME_ADDRESSES_H
