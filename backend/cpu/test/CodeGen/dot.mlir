// RUN: graft-cpu --triple=x86_64-unknown-linux-gnu --cpu=nehalem --print=loops %s | FileCheck %s --check-prefix=OWN
// RUN: graft-cpu --triple=x86_64-unknown-linux-gnu --cpu=haswell --print=loops %s | FileCheck %s --check-prefix=FLOATS
// RUN: graft-cpu --triple=x86_64-unknown-linux-gnu --cpu=znver4 --print=loops %s | FileCheck %s --check-prefix=VNNI
// RUN: graft-cpu --triple=x86_64-unknown-linux-gnu --cpu=sapphirerapids --print=loops %s | FileCheck %s --check-prefix=AMX
// RUN: graft-cpu --triple=aarch64-unknown-linux-gnu --cpu=neoverse-n1 --print=loops %s | FileCheck %s --check-prefix=NEON

// OWN: dot 32x32x32 in tiles of 6x8
// FLOATS: dot 32x32x32 in fp32 by AVX2
// VNNI: dot 32x32x32 in int8 by AVX-512
// AMX: dot 32x32x32 in int8 by AMX
// NEON: dot 32x32x32 in int8 by NEON
tt.func @bytes(%x: !tt.ptr<i8>, %y: !tt.ptr<i32>) {
  %i = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %xs = tt.splat %x : !tt.ptr<i8> -> tensor<1024x!tt.ptr<i8>>
  %p = tt.addptr %xs, %i : tensor<1024x!tt.ptr<i8>>, tensor<1024xi32>
  %ys = tt.splat %y : !tt.ptr<i32> -> tensor<1024x!tt.ptr<i32>>
  %q = tt.addptr %ys, %i : tensor<1024x!tt.ptr<i32>>, tensor<1024xi32>
  %flat = tt.load %p : tensor<1024x!tt.ptr<i8>>
  %a = tt.reshape %flat : tensor<1024xi8> -> tensor<32x32xi8>
  %zero = arith.constant dense<0> : tensor<32x32xi32>
  %d = tt.dot %a, %a, %zero : tensor<32x32xi8> * tensor<32x32xi8> -> tensor<32x32xi32>
  %result = tt.reshape %d : tensor<32x32xi32> -> tensor<1024xi32>
  tt.store %q, %result : tensor<1024x!tt.ptr<i32>>
  tt.return
}
