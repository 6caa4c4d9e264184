// RUN: graft-cpu --triple=x86_64-unknown-linux-gnu --cpu=haswell --print=raw-llir %s | FileCheck %s --check-prefixes=CHECK,RAW --implicit-check-not=graft_check
// RUN: graft-cpu --triple=x86_64-unknown-linux-gnu --cpu=haswell --print=llir %s | FileCheck %s --check-prefixes=CHECK,OPTIMISED
// RUN: graft-cpu --triple=x86_64-unknown-linux-gnu --cpu=haswell --print=llir --no-fp-fusion %s | FileCheck %s --check-prefix=ROUNDED --implicit-check-not=contract
// RUN: graft-cpu --triple=x86_64-unknown-linux-gnu --cpu=haswell --print=llir --check %s | FileCheck %s --check-prefix=CHECKED
// RUN: graft-cpu --triple=x86_64-unknown-linux-gnu --cpu=haswell --print=llir --general %s | FileCheck %s --check-prefix=GENERAL --implicit-check-not=llvm.masked
// RUN: graft-cpu --triple=x86_64-unknown-linux-gnu --cpu=haswell --print=asm %s | FileCheck %s --check-prefix=AVX
// RUN: graft-cpu --triple=aarch64-unknown-linux-gnu --cpu=neoverse-n1 --print=asm %s | FileCheck %s --check-prefix=NEON

// CHECK: define void @graft_kernel(ptr %0, ptr %1)
// RAW: alloca i64

// One loop has no masks, and the vector at the edge has them.
// OPTIMISED-DAG: = load <32 x float>
// OPTIMISED-DAG: fmul contract <32 x float>
// OPTIMISED-DAG: store <32 x float>
// OPTIMISED-DAG: call <8 x float> @llvm.masked.load
// OPTIMISED-DAG: call void @llvm.masked.store

// ROUNDED: fmul <32 x float>
// CHECKED: call void @graft_check_run({{.*}}, ptr null)
// CHECKED: call void @graft_check_run(
// GENERAL: load float
// GENERAL: store float
// AVX: vmulps {{.*}}%ymm
// NEON: fmul v{{[0-9]+}}.4s
tt.func @square(%x: !tt.ptr<f32>, %n: i32) {
  %i = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %ns = tt.splat %n : i32 -> tensor<1024xi32>
  %mask = arith.cmpi slt, %i, %ns : tensor<1024xi32>
  %xs = tt.splat %x : !tt.ptr<f32> -> tensor<1024x!tt.ptr<f32>>
  %p = tt.addptr %xs, %i : tensor<1024x!tt.ptr<f32>>, tensor<1024xi32>
  %v = tt.load %p, %mask : tensor<1024x!tt.ptr<f32>>
  %square = arith.mulf %v, %v : tensor<1024xf32>
  tt.store %p, %square, %mask : tensor<1024x!tt.ptr<f32>>
  tt.return
}
