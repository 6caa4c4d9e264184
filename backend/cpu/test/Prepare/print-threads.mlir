// RUN: graft-cpu --pass=cpu-print-threads %s | FileCheck %s

#blocked = #ttg.blocked<{sizePerThread = [2], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>

// Each thread has two neighbours, and the last two warps hold copies. So only
// the copies of the scalar in the first two go into the store.
// CHECK: "bits":[],"kind":"load","shape":[],"used":63}
// CHECK-SAME: "kind":"loop"}
// CHECK-SAME: "kind":"exchange"}
// CHECK-SAME: "bits":[2,4,8,16,32,64,0],"kind":"store","shape":[128],"used":0}
// CHECK-SAME: "kind":"end"}
tt.func @fill(%x: !tt.ptr<i32>, %pointers: tensor<128x!tt.ptr<i32>, #blocked>, %n: i32) {
  %v = tt.load %x : !tt.ptr<i32>
  %values = tt.splat %v : i32 -> tensor<128xi32, #blocked>
  scf.for %i = %n to %n step %n : i32 {
    tt.barrier
    tt.store %pointers, %values : tensor<128x!tt.ptr<i32>, #blocked>
  }
  tt.return
}
