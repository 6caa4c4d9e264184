// RUN: graft-opt --load=%tlx --pass=tlx-lower-for-gpu %s | FileCheck %s --check-prefix=LOWERED
// RUN: graft-opt --load=%tlx --pass=tlx-lower-for-gpu --pass=tlx-finish-for-gpu %s \
// RUN:   | FileCheck %s --implicit-check-not=stand-in --implicit-check-not=tt.call

// LOWERED: scf.if
// LOWERED-NEXT: tt.call @[[TASK:tlx_task]](
// LOWERED: tt.func private @[[TASK]]({{.*}} attributes {noinline = true}
// LOWERED: mbarrier.try_wait.parity
// LOWERED: "tlx stand-in {{.*}} -> tensor<16x64xf16>
// LOWERED: } {tt.num_stages = 1 : i32}

// Each of the two warps makes half of an arrival, and the slice is a tile of its own.
// CHECK: "ttg.local_alloc"() {{.*}} -> !ttg.memdesc<1x1xi64
// CHECK: mbarrier.init.shared::cta.b64 [${{[0-9]}} + 0], 96;
// CHECK: %[[TILES:.*]] = "ttg.local_alloc"() {{.*}}alignment = 1024{{.*}} -> !ttg.memdesc<2x16x128xf16
// CHECK: "ttg.warp_specialize"
// CHECK: "ttg.warp_specialize.partitions"({{.*}}%[[TILES]]
// CHECK: "ttg.memdesc_reinterpret"{{.*}} -> !ttg.memdesc<4x16x64xf16
// CHECK: "ttg.local_load"
// CHECK: mbarrier.arrive.shared::cta.b64 _, [${{[0-9]}}], 16;
// CHECK: "ttg.local_dealloc"(%[[TILES]])
!half = !tlx.view<f16, [16, 64] of [16, 128]>
tt.func @kernel(%out: !tt.ptr<f16>, %n: i32, %step: i32, %pred: i1) {
  %barrier = tlx.alloc_barriers {count = 1, arrivals = 3, per_warp = false} : () -> i32
  %tiles = tlx.alloc {view = !tlx.view<f16, [16, 128] of [16, 128]>, count = 2} : () -> i32
  tlx.tasks {
    tlx.task attributes {is_default = true, warps = 4, registers = 0, replica = 0} {
      tlx.yield
    }
    tlx.task attributes {is_default = false, warps = 2, registers = 0, replica = 0} {
      scf.for %i = %step to %n step %step : i32 {
        tlx.barrier_wait %barrier, %i, %pred : (i32, i32, i1) -> ()
        %tile = tlx.index %tiles, %i {stride = 4096, count = 2} : (i32, i32) -> i32
        %half = tlx.slice %tile {view = !half, offsets = array<i64: 0, 64>} : (i32) -> i32
        %block = tlx.load %half {view = !half} : (i32) -> tensor<16x64xf16>
        %pointers = tt.splat %out : !tt.ptr<f16> -> tensor<16x64x!tt.ptr<f16>>
        tt.store %pointers, %block : tensor<16x64x!tt.ptr<f16>>
        tlx.barrier_arrive %barrier, %pred {count = 1, per_warp = false} : (i32, i1) -> ()
      }
      tlx.yield
    }
    tlx.yield
  }
  tt.return
}
