//===- CacheHints.cpp - Hints that PTX cannot combine ---------------------===//

#include "Erratum.h"

namespace errata {

static Detector cacheHints("cache-hints", [](Search &search) {
  constexpr auto kNoModifier = tt::CacheModifier::NONE;
  constexpr auto kNoPolicy = tt::EvictionPolicy::NORMAL;
  for (auto store : search.all<tt::StoreOp>())
    if (store.getCache() != kNoModifier && store.getEvict() != kNoPolicy &&
        search.hit(store))
      store.setEvict(kNoPolicy);
  for (auto load : search.all<tt::LoadOp>()) {
    bool hasModifier = load.getCache() == tt::CacheModifier::CA ||
                       load.getCache() == tt::CacheModifier::CG;
    bool hasPolicy = load.getEvict() != kNoPolicy;
    if (hasModifier + hasPolicy + load.getIsVolatile() < 2 || !search.hit(load))
      continue;
    load.setEvict(kNoPolicy);
    if (load.getIsVolatile())
      load.setCache(kNoModifier);
  }
});

} // namespace errata
