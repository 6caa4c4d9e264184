//===- ClusterHistogram.cpp - Each CTA counts only its own part -----------===//

#include "Erratum.h"

namespace errata {

static Detector clusterHistogram("cluster-histogram", [](Search &search) {
  for (auto histogram : search.all<tt::HistogramOp>())
    search.hit(histogram);
});

} // namespace errata
