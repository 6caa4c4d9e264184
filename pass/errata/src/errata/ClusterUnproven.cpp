//===- ClusterUnproven.cpp - Ops that exchange data within one CTA only ---===//

#include "Erratum.h"

namespace errata {

static Detector clusterUnproven("cluster-unproven", [](Search &search) {
  for (Operation *op : search.all<Operation *>()) {
    bool sharesOldValues = isa<tt::AtomicRMWOp, tt::AtomicCASOp>(op) &&
                           !op->use_empty() &&
                           !getShape(op->getResult(0)).empty();
    if (sharesOldValues || isa<tt::GatherOp, tt::ScanOp, tt::CatOp>(op))
      search.hit(op);
  }
});

} // namespace errata
