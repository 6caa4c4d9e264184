//===- ClusterTranspose.cpp - A transposed operand is split wrongly -------===//

#include "Erratum.h"

namespace errata {

// A transpose that is folded into a dot gives its operand the default split
// over the CTAs, along the last dimension, whichever way the dot is split.
// Other passes may bring the two together, so any pair counts.
static Detector clusterTranspose("cluster-transpose", [](Search &search) {
  if (!search.all<tt::DotOp>().empty())
    for (auto transpose : search.all<tt::TransOp>())
      search.hit(transpose);
});

} // namespace errata
