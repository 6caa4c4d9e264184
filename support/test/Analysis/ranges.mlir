// RUN: graft-opt --pass=graft-print-ranges %s -o /dev/null | FileCheck %s --check-prefixes=CHECK,EXACT
// RUN: graft-opt --pass='graft-print-ranges{no-overflow positive-divisors}' %s -o /dev/null \
// RUN:   | FileCheck %s --check-prefixes=CHECK,ASSUMED

// CHECK-LABEL: @lanes_and_programs
// CHECK-NEXT: %arg0: -2147483648 to 2147483647
// CHECK-NEXT: tt.get_program_id: 0 to 2147483646
// CHECK-NEXT: tt.get_num_programs: 1 to 2147483647
// EXACT-NEXT: arith.muli: -2147483648 to 2147483647
// ASSUMED-NEXT: arith.muli: 0 to 2147483647
// CHECK-NEXT: arith.remsi: 0 to 63
// CHECK-NEXT: arith.remsi: 0 to 2147483646
// EXACT-NEXT: arith.divsi: -2147483648 to 2147483647
// ASSUMED-NEXT: arith.divsi: 0 to 2147483646
// CHECK-NEXT: arith.shrsi: 0 to 2147483646
// CHECK-NEXT: tt.make_range: 8 to 15
// CHECK-NEXT: tt.splat: 0 to 63
// CHECK-NEXT: arith.subi: -55 to 15
// CHECK-NEXT: math.absi: 0 to 55
// CHECK-NEXT: tt.reshape: 0 to 55
// CHECK-NEXT: ttg.convert_layout: 0 to 55
// CHECK-NEXT: some.op: -2147483648 to 2147483647
tt.func @lanes_and_programs(%n: i32) {
  %c64 = arith.constant 64 : i32
  %pid = tt.get_program_id x : i32
  %programs = tt.get_num_programs x : i32
  %first = arith.muli %pid, %c64 : i32
  %slot = arith.remsi %pid, %c64 : i32
  %column = arith.remsi %pid, %n : i32
  %row = arith.divsi %pid, %n : i32
  %shifted = arith.shrsi %pid, %n : i32
  %lanes = tt.make_range {start = 8 : i32, end = 16 : i32} : tensor<8xi32>
  %slots = tt.splat %slot : i32 -> tensor<8xi32>
  %gaps = arith.subi %lanes, %slots : tensor<8xi32>
  %sizes = math.absi %gaps : tensor<8xi32>
  %matrix = tt.reshape %sizes : tensor<8xi32> -> tensor<2x4xi32>
  %moved = "ttg.convert_layout"(%matrix) : (tensor<2x4xi32>) -> tensor<2x4xi32>
  %unknown = "some.op"(%moved) : (tensor<2x4xi32>) -> i32
  tt.return
}

// An assumption counts only if it runs whenever the value is computed, and it follows a call.
// CHECK-LABEL: @assumptions
// CHECK-NEXT: %arg0: 1 to 1023
// CHECK-NEXT: %arg1: -2147483648 to 2147483647
// CHECK: tt.call: 2 to 2046
// CHECK-LABEL: @twice
// CHECK-NEXT: %arg0: 1 to 1023
tt.func @assumptions(%n: i32, %m: i32, %flag: i1) {
  %c0 = arith.constant 0 : i32
  %c1024 = arith.constant 1024 : i32
  %positive = arith.cmpi sgt, %n, %c0 : i32
  %small = arith.cmpi ugt, %c1024, %n : i32
  %both = arith.andi %positive, %small : i1
  tt.assume %both
  scf.if %flag {
    %here = arith.cmpi sge, %m, %c0 : i32
    tt.assume %here
  }
  %doubled = tt.call @twice(%n) : (i32) -> i32
  tt.return
}

tt.func private @twice(%x: i32) -> i32 {
  %sum = arith.addi %x, %x : i32
  tt.return %sum : i32
}

// A counter that steps by more than 1 can wrap past an unknown bound.
// CHECK-LABEL: @loops
// CHECK: %arg1: 0 to 2147483646
// EXACT: %arg1: -2147483648 to 2147483647
// EXACT-NEXT: %arg2: -2147483648 to 2147483647
// ASSUMED: %arg1: 0 to 2147483644
// ASSUMED-NEXT: %arg2: 0 to 2147483647
// CHECK-NEXT: %arg3: 0 to 3
// CHECK: arith.remsi: 0 to 3
// CHECK-NEXT: %arg1: -2147483648 to 2147483647
tt.func @loops(%n: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c4 = arith.constant 4 : i32
  scf.for %i = %c0 to %n step %c1 : i32 {
  }
  scf.for %i = %c0 to %n step %c4 iter_args(%offset = %c0, %slot = %c0) -> (i32, i32) : i32 {
    %further = arith.addi %offset, %c4 : i32
    %next = arith.addi %slot, %c1 : i32
    %around = arith.remsi %next, %c4 : i32
    scf.yield %further, %around : i32, i32
  }
  scf.for %i = %c0 to %c4 step %n : i32 {
  }
  tt.return
}

// CHECK-LABEL: @across_lanes
// CHECK: tt.reduce: -32 to 24
// CHECK: tt.scan: -4 to 3
tt.func @across_lanes() {
  %lanes = tt.make_range {start = -4 : i32, end = 4 : i32} : tensor<8xi32>
  %total = "tt.reduce"(%lanes) <{axis = 0 : i32}> ({
  ^bb0(%a: i32, %b: i32):
    %sum = arith.addi %a, %b : i32
    tt.reduce.return %sum : i32
  }) : (tensor<8xi32>) -> i32
  %peaks = "tt.scan"(%lanes) <{axis = 0 : i32, reverse = false}> ({
  ^bb0(%a: i32, %b: i32):
    %greater = arith.maxsi %a, %b : i32
    tt.scan.return %greater : i32
  }) : (tensor<8xi32>) -> tensor<8xi32>
  tt.return
}

// This cycle passes through no terminator, and must still end.
// CHECK-LABEL: @cycle_through_calls
// EXACT: arith.addi: -9223372036854775808 to 9223372036854775807
// ASSUMED: arith.addi: 1 to 9223372036854775807
tt.func @cycle_through_calls() {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %zero = tt.call @same(%c0) : (i64) -> i64
  %one = arith.addi %zero, %c1 : i64
  %again = tt.call @same(%one) : (i64) -> i64
  tt.return
}

tt.func private @same(%x: i64) -> i64 {
  tt.return %x : i64
}

// The trips bound a carried offset: 2^15 steps of 2^16 fit, and one more does not.
// CHECK-LABEL: @no_wrap
// CHECK: tt.load: 65536*trip{{[0-9]+}} fits i32: proved
// CHECK-NEXT: tt.load: 65536*trip{{[0-9]+}} + 65536 fits i32: not proved
// CHECK-NEXT: tt.load: 65536*pid0 fits i32: not proved
tt.func @no_wrap(%base: !tt.ptr<f32>) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %trips = arith.constant 32768 : i32
  %step = arith.constant 65536 : i32
  scf.for %i = %c0 to %trips step %c1 iter_args(%offset = %c0) -> i32 : i32 {
    %next = arith.addi %offset, %step : i32
    %here = tt.addptr %base, %offset : !tt.ptr<f32>, i32
    %ahead = tt.addptr %base, %next : !tt.ptr<f32>, i32
    %x = tt.load %here : !tt.ptr<f32>
    %y = tt.load %ahead : !tt.ptr<f32>
    scf.yield %next : i32
  }
  %pid = tt.get_program_id x : i32
  %first = arith.muli %pid, %step : i32
  %row = tt.addptr %base, %first : !tt.ptr<f32>, i32
  %z = tt.load %row : !tt.ptr<f32>
  tt.return
}
