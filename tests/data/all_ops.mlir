// Every op, type and attribute that the IR can express.
#tile = affine_map<(i, j)[n] -> (i * 4 + j floordiv 2 + n)>
#transposed = affine_map<(i, j) -> (j, i)>
!matrix = memref<4x8xf32>

module @everything attributes {gpu.container_module} {
  memref.global "private" constant @table : memref<2x2xi8> = dense<[[1, -2], [3, 255]]> {alignment = 16}
  memref.global "private" @scratch : memref<32xf32, 3> = uninitialized
  memref.global @zero : memref<f64> = dense<0.0>
  memref.global @"elsewhere \22\C3\A9" : memref<4xindex, #gpu.address_space<workgroup>>

  func.func private @sink(f32, memref<?xf32> {llvm.noalias}) -> (i1, index) attributes {llvm.emit_c_interface}

  func.func @constants() {
    %0 = arith.constant true
    %1 = arith.constant -128 : i8
    %2 = arith.constant 0xFFFFFFFFFFFFFFFF : i64
    %3 = arith.constant -9223372036854775808 : index
    %4 = arith.constant 0.1 : f16
    %5 = arith.constant 3.14159 : bf16
    %6 = arith.constant 1.0e-45 : f32
    %7 = arith.constant -0.0 : f64
    %8 = arith.constant 0xFFC00001 : f32
    %9 = arith.constant 1.0e10 : f16
    // Rounding straight to f32 would give the next number after 1.
    %10 = arith.constant 1.0000000596046447753906251 : f32
    %11 = arith.constant dense<[[1.5, 2.0], [0x7F800000, -4.0]]> : vector<2x2xf32>
    %12 = arith.constant dense<[7, 7]> : vector<2xi5>
    %13 = arith.constant dense<"0x0100FEFF"> : vector<2xi16>
    %14 = arith.constant dense<"0x05"> : vector<3xi1>
    %15 = arith.constant dense<3> : vector<index>
    %16 = ub.poison : vector<4xf32>
    return
  }

  func.func @integers(%arg0: i32, %arg1: vector<4xindex>) -> i32 {
    %0 = arith.addi %arg0, %arg0 overflow<nuw, nsw> : i32
    %1 = arith.subi %0, %arg0 overflow<nsw> : i32
    %2 = arith.muli %arg1, %arg1 : vector<4xindex>
    %3 = arith.divsi %0, %1 exact : i32
    %4 = arith.divui %0, %1 : i32
    %5 = arith.ceildivsi %0, %1 : i32
    %6 = arith.ceildivui %0, %1 : i32
    %7 = arith.floordivsi %0, %1 : i32
    %8 = arith.remsi %0, %1 : i32
    %9 = arith.remui %0, %1 : i32
    %10 = arith.andi %0, %1 : i32
    %11 = arith.ori %0, %1 : i32
    %12 = arith.xori %0, %1 : i32
    %13 = arith.shli %0, %1 overflow<nuw> : i32
    %14 = arith.shrsi %0, %1 : i32
    %15 = arith.shrui %0, %1 exact : i32
    %16 = arith.minsi %0, %1 : i32
    %17 = arith.minui %0, %1 : i32
    %18 = arith.maxsi %0, %1 : i32
    %19 = arith.maxui %0, %1 : i32
    %20 = math.absi %0 : i32
    %21 = math.ctlz %0 : i32
    %22 = math.cttz %0 : i32
    %23 = math.ctpop %0 : i32
    %24 = arith.cmpi ule, %0, %1 : i32
    %25 = arith.cmpi sgt, %2, %arg1 : vector<4xindex>
    %26 = arith.select %24, %0, %1 : i32
    %27 = arith.select %24, %2, %arg1 : vector<4xindex>
    %28 = arith.select %25, %2, %arg1 : vector<4xi1>, vector<4xindex>
    return %26 : i32
  }

  func.func @floats(%arg0: f32, %arg1: vector<4xf16>) {
    %0 = arith.addf %arg0, %arg0 fastmath<fast> : f32
    %1 = arith.subf %arg0, %0 fastmath<nsz, reassoc> : f32
    %2 = arith.mulf %arg1, %arg1 : vector<4xf16>
    %3 = arith.divf %0, %1 : f32
    %4 = arith.remf %0, %1 : f32
    %5 = arith.negf %0 : f32
    %6 = arith.minimumf %0, %1 : f32
    %7 = arith.maximumf %0, %1 : f32
    %8 = arith.minnumf %0, %1 : f32
    %9 = arith.maxnumf %0, %1 : f32
    %10 = math.fma %0, %1, %3 : f32
    %11 = vector.fma %arg1, %2, %2 : vector<4xf16>
    %12 = math.absf %0 : f32
    %13 = math.copysign %0, %1 : f32
    %14 = math.ceil %0 : f32
    %15 = math.floor %0 : f32
    %16 = math.round %0 : f32
    %17 = math.roundeven %0 : f32
    %18 = math.trunc %0 : f32
    %19 = math.sqrt %0 : f32
    %20 = math.rsqrt %0 fastmath<afn> : f32
    %21 = math.cbrt %0 : f32
    %22 = math.powf %0, %1 : f32
    %23 = math.exp %0 : f32
    %24 = math.exp2 %0 : f32
    %25 = math.expm1 %0 : f32
    %26 = math.log %0 : f32
    %27 = math.log2 %0 : f32
    %28 = math.log10 %0 : f32
    %29 = math.log1p %0 : f32
    %30 = math.sin %0 : f32
    %31 = math.cos %0 : f32
    %32 = math.tan %0 : f32
    %33 = math.asin %0 : f32
    %34 = math.acos %0 : f32
    %35 = math.atan %0 : f32
    %36 = math.atan2 %0, %1 : f32
    %37 = math.sinh %0 : f32
    %38 = math.cosh %0 : f32
    %39 = math.tanh %0 : f32
    %40 = math.asinh %0 : f32
    %41 = math.acosh %0 : f32
    %42 = math.atanh %0 : f32
    %43 = math.erf %0 : f32
    %44 = math.erfc %0 : f32
    %45 = arith.cmpf une, %0, %1 fastmath<nnan, ninf> : f32
    %46 = arith.cmpf true, %arg1, %2 : vector<4xf16>
    return
  }

  func.func @casts(%arg0: i16, %arg1: vector<2xf32>) {
    %0 = arith.extsi %arg0 : i16 to i32
    %1 = arith.extui %arg0 : i16 to i64
    %2 = arith.trunci %arg0 overflow<nsw> : i16 to i1
    %3 = arith.index_cast %arg0 : i16 to index
    %4 = arith.index_castui %3 : index to i8
    %5 = arith.extf %arg1 fastmath<contract> : vector<2xf32> to vector<2xf64>
    %6 = arith.truncf %arg1 : vector<2xf32> to vector<2xbf16>
    %7 = arith.sitofp %arg0 : i16 to f32
    %8 = arith.uitofp %arg0 : i16 to f16
    %9 = arith.fptosi %arg1 : vector<2xf32> to vector<2xi8>
    %10 = arith.fptoui %7 : f32 to i32
    %11 = arith.bitcast %arg0 : i16 to bf16
    return
  }

  func.func @indices(%arg0: index, %arg1: index) {
    %0 = affine.apply #tile(%arg0, %arg1)[%arg1]
    %1 = affine.min affine_map<(i)[n] -> (16, i - n)>(%arg0)[%arg1]
    %2 = affine.max affine_map<(i)[n] -> ((i + 3) mod n, -i, (i ceildiv 8) * 8 - 5)>(%arg0)[%arg1]
    %3:3 = affine.delinearize_index %arg0 into (%arg1, 4) : index, index, index
    %4, %5 = affine.delinearize_index %3#2 into (2, 2) : index, index
    %6 = affine.linearize_index disjoint [%4, %5] by (2, %arg1) : index
    %7 = affine.linearize_index [%3#0, %3#1] by (8) : index
    return
  }

  func.func @tiles(%arg0: f32, %arg1: vector<2x4xf32>, %arg2: index) {
    %0 = vector.broadcast %arg0 : f32 to vector<4xf32>
    %1 = vector.broadcast %0 : vector<4xf32> to vector<3x2x4xf32>
    %2 = vector.broadcast %arg0 : f32 to vector<f32>
    %3 = vector.extract %1[2, %arg2] : vector<4xf32> from vector<3x2x4xf32>
    %4 = vector.extract %0[-1] : f32 from vector<4xf32>
    %5 = vector.extract %2[] : f32 from vector<f32>
    %6 = vector.insert %4, %arg1[%arg2, 3] : f32 into vector<2x4xf32>
    %7 = vector.insert %0, %arg1[1] : vector<4xf32> into vector<2x4xf32>
    %8 = vector.extract_strided_slice %1 {offsets = [1, 0], sizes = [2, 1], strides = [1, 1]} : vector<3x2x4xf32> to vector<2x1x4xf32>
    %9 = vector.insert_strided_slice %0, %arg1 {offsets = [1, 0], strides = [1]} : vector<4xf32> into vector<2x4xf32>
    %10 = vector.shape_cast %arg1 : vector<2x4xf32> to vector<8xf32>
    %11 = vector.transpose %1, [2, 0, 1] : vector<3x2x4xf32> to vector<4x3x2xf32>
    %12 = vector.shuffle %0, %10 [11, -1, 0] : vector<4xf32>, vector<8xf32>
    %13 = vector.shuffle %2, %2 [1, 0] : vector<f32>, vector<f32>
    %14 = vector.from_elements %arg0, %4 : vector<1x2xf32>
    %15:2 = vector.to_elements %14 : vector<1x2xf32>
    %16 = vector.step : vector<4xindex>
    %17 = vector.create_mask %arg2, %arg2 : vector<2x4xi1>
    %18 = vector.constant_mask [1, 3] : vector<2x4xi1>
    %19 = vector.constant_mask [1] : vector<i1>
    %20 = vector.reduction <add>, %0, %15#1 fastmath<reassoc> : vector<4xf32> into f32
    %21 = vector.reduction <maxui>, %16 : vector<4xindex> into index
    %22 = vector.multi_reduction <minnumf>, %1, %0 [1, 0] : vector<3x2x4xf32> to vector<4xf32>
    %23 = vector.multi_reduction <mul>, %0, %arg0 [0] : vector<4xf32> to f32
    return
  }

  func.func @accesses(%arg0: !matrix {llvm.noalias}, %arg1: index, %arg2: vector<4xi1>, %arg3: vector<2x4xi1>) {
    %0 = memref.load %arg0[%arg1, %arg1] {nontemporal = true} : !matrix
    memref.store %0, %arg0[%arg1, %arg1] : !matrix
    %1 = vector.load %arg0[%arg1, %arg1] : !matrix, vector<4xf32>
    vector.store %1, %arg0[%arg1, %arg1] : !matrix, vector<4xf32>
    %2 = vector.maskedload %arg0[%arg1, %arg1], %arg2, %1 : !matrix, vector<4xi1>, vector<4xf32> into vector<4xf32>
    vector.maskedstore %arg0[%arg1, %arg1], %arg2, %2 : !matrix, vector<4xi1>, vector<4xf32>
    %3 = vector.transfer_read %arg0[%arg1, %arg1], %0 : !matrix, vector<4xf32>
    %4 = vector.transfer_read %arg0[%arg1, %arg1], %0, %arg3 {in_bounds = [true, false], permutation_map = #transposed} : !matrix, vector<4x2xf32>
    %5 = vector.transfer_read %arg0[%arg1, %arg1], %0, %arg2 {permutation_map = affine_map<(i, j) -> (0, i, 0)>} : !matrix, vector<3x4x2xf32>
    %6 = vector.transfer_read %arg0[%arg1, %arg1], %0 : !matrix, vector<f32>
    vector.transfer_write %3, %arg0[%arg1, %arg1] {in_bounds = [true]} : vector<4xf32>, !matrix
    vector.transfer_write %4, %arg0[%arg1, %arg1], %arg3 {permutation_map = #transposed} : vector<4x2xf32>, !matrix
    return
  }

  func.func @buffers(%arg0: index, %arg1: memref<4x8xf32, affine_map<(i, j) -> (i, j)>, 0>) {
    %0 = memref.alloc(%arg0) {alignment = 64} : memref<?x8xf32>
    %1 = memref.alloca() : memref<256xi8, #gpu.address_space<private>>
    %2 = memref.get_global @scratch : memref<32xf32, 3>
    %3 = memref.dim %0, %arg0 : memref<?x8xf32>
    %4 = memref.cast %arg1 : memref<4x8xf32> to memref<?x8xf32, strided<[?, 1], offset: ?>>
    memref.copy %arg1, %0 : memref<4x8xf32> to memref<?x8xf32>
    %5 = memref.subview %arg1[1, 2] [2, 3] [1, 2] : memref<4x8xf32> to memref<2x3xf32, strided<[8, 2], offset: 10>>
    %6 = memref.subview %0[%arg0, 0] [1, %3] [1, %arg0] : memref<?x8xf32> to memref<?xf32, strided<[?], offset: ?>>
    %7 = memref.view %1[%arg0][%3] : memref<256xi8, #gpu.address_space<private>> to memref<?x2xi32, #gpu.address_space<private>>
    memref.dealloc %0 : memref<?x8xf32>
    return
  }

  func.func private @control(%arg0: index, %arg1: i8, %arg2: f32, %arg3: memref<?xf32>) -> (f32, i8) attributes {no_inline} {
    %0:2 = call @sink(%arg2, %arg3) : (f32, memref<?xf32>) -> (i1, index)
    %1:2 = scf.for %i = %arg0 to %0#1 step %arg0 iter_args(%sum = %arg2, %count = %arg1) -> (f32, i8) {
      %2 = scf.if %0#0 -> f32 {
        scf.yield %sum : f32
      } else {
        %3 = arith.negf %sum : f32
        scf.yield %3 : f32
      }
      scf.yield %2, %count : f32, i8
    }
    scf.for unsigned %i = %arg1 to %1#1 step %arg1 : i8 {
      scf.if %0#0 {
        func.call @constants() : () -> ()
      }
    }
    return %1#0, %1#1 : f32, i8
  }

  func.func @lanes(%arg0: index {tilecert.lane_id}, %arg1: vector<2xf32>, %arg2: i32) attributes {tilecert.warp_size = 32} {
    %0 = gpu.lane_id
    %1 = gpu.lane_id upper_bound 32
    %2:2 = gpu.warp_execute_on_lane_0(%0)[32] args(%arg1 : vector<2xf32>) -> (vector<1x2xf32>, i32) {
    ^bb0(%whole: vector<64xf32>):
      %3 = vector.shape_cast %whole : vector<64xf32> to vector<4x16xf32>
      gpu.yield %3, %arg2 : vector<4x16xf32>, i32
    }
    gpu.warp_execute_on_lane_0(%arg0)[32] {
      "some_use"(%arg2) : (i32) -> ()
    }
    %4, %5 = gpu.shuffle xor %arg1, %arg2, %arg2 : vector<2xf32>
    %6, %7 = gpu.shuffle idx %arg2, %arg2, %arg2 : i32
    gpu.barrier
    return
  }

  func.func @opaque(%arg0: memref<4xf32, #gpu.address_space<global>>) {
    %0:2 = "some_def"() : () -> (index, vector<4xf32>)
    "my.event"(%0#1, %arg0) <{mode = "a\n\"b"}> {b = 1.0 : f32, a = 1, "odd key" = unit, c = 255 : i8, d = 1 : i1} : (vector<4xf32>, memref<4xf32, #gpu.address_space<global>>) -> ()
    "my.lists"() {a = [1, 2.5, [@f, {}], !matrix], b = array<i32: 1, -2>, c = array<f32>, d = dense<[1, 1]> : tensor<2xi32>, e = dense<[true, false]> : vector<2xi1>} : () -> ()
    "my.maps"() {a = affine_map<(i, j)[n] -> (1 + n + 2 * i - j + j, 0)>, b = strided<[1], offset: 0>, c = (i32) -> (f32)} : () -> ()
    "my.dialects"() {a = #my.mode<fast,  1>, b = #my<flag>, c = #arith.fastmath<nnan, reassoc>, d = #gpu<shuffle_mode up>, e = #vector.kind<xor>} : () -> ()
    return
  }

  func.func @while_loops(%arg0: i1, %arg1: index, %arg2: vector<4xf32>) {
    %0 = scf.while (%i = %arg1, %v = %arg2) : (index, vector<4xf32>) -> vector<4xf32> {
      scf.condition(%arg0) %v : vector<4xf32>
    } do {
    ^bb0(%w: vector<4xf32>):
      scf.yield %arg1, %w : index, vector<4xf32>
    }
    scf.while : () -> () {
      scf.condition(%arg0)
    } do {
      scf.yield
    }
    return
  }

  module @on_chip {
    func.func @placed(%arg0: index) attributes {tilecert.stage = "yields-copy", tilecert.target = "Ascend950"} {
      %buffer = "tilecert.buffer"() {name = "vec", space = "Vec"} : () -> memref<256xi8>
      "tilecert.reserve"() {space = "Mat", bytes = 64} : () -> ()
      "tilecert.reserve"() {space = "Vec", bytes = 64, start = 0} : () -> ()
      %0 = "tilecert.arbitrary"() : () -> vector<2x2xf32>
      %1 = "tilecert.matmul"(%0, %0, %0) : (vector<2x2xf32>, vector<2x2xf32>, vector<2x2xf32>) -> vector<2x2xf32>
      %2 = "tilecert.digest"(%1) : (vector<2x2xf32>) -> i64
      %3 = "tilecert.unknown"(%2, %arg0) {tag = -7} : (i64, index) -> f32
      %a = "tilecert.tile"(%1) : (vector<2x2xf32>) -> vector<2x2xf32>
      %b = "tilecert.tile"(%a, %arg0, %arg0, %buffer, %a) {name = "b", origin = "move", space = "Vec", partial, offset = 32, constraints = ["apart"]} : (vector<2x2xf32>, index, index, memref<256xi8>, vector<2x2xf32>) -> vector<2x2xf32>
      %c = "tilecert.tile"(%b, %arg0, %arg0) {origin = "slice", space = "Vec"} : (vector<2x2xf32>, index, index) -> vector<1x2xf32>
      %d = "tilecert.tile"(%c, %buffer, %arg0) {origin = "reshape", space = "Vec", offset = "dynamic"} : (vector<1x2xf32>, memref<256xi8>, index) -> vector<4xi16>
      %4 = scf.for %i = %arg0 to %arg0 step %arg0 iter_args(%carried = %b) -> vector<2x2xf32> {
        %e = "tilecert.tile"(%carried) {origin = "carry", space = "Vec"} : (vector<2x2xf32>) -> vector<2x2xf32>
        scf.yield %e : vector<2x2xf32>
      }
      %f = "tilecert.tile"(%4) {origin = "carry", space = "Vec"} : (vector<2x2xf32>) -> vector<2x2xf32>
      return
    }
  }

  module {
    func.func @constants() {
      return
    }
  }
}
