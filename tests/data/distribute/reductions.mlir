// Reductions of each kind, over all and over some axes, on warps of several sizes.
func.func @all_flags(%lane: index, %x: f32, %A: memref<128xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %r = gpu.warp_execute_on_lane_0(%lane)[32] -> (f32) {
    %a = vector.load %A[%c0] : memref<128xf32>, vector<128xf32>
    %s = vector.reduction <add>, %a, %x fastmath<fast> : vector<128xf32> into f32
    gpu.yield %s : f32
  }
  return %r : f32
}

func.func @columns(%lane: index, %x: vector<64xf32>, %A: memref<8x64xf32>) -> vector<2xf32> {
  %c0 = arith.constant 0 : index
  %r = gpu.warp_execute_on_lane_0(%lane)[32] -> (vector<2xf32>) {
    %a = vector.load %A[%c0, %c0] : memref<8x64xf32>, vector<8x64xf32>
    %s = vector.multi_reduction <add>, %a, %x [0] : vector<8x64xf32> to vector<64xf32>
    gpu.yield %s : vector<64xf32>
  }
  return %r : vector<2xf32>
}

func.func @everything(%lane: index, %x: i32, %A: memref<4x16xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %r = gpu.warp_execute_on_lane_0(%lane)[32] -> (i32) {
    %a = vector.load %A[%c0, %c0] : memref<4x16xi32>, vector<4x16xi32>
    %s = vector.multi_reduction <add>, %a, %x [0, 1] : vector<4x16xi32> to i32
    gpu.yield %s : i32
  }
  return %r : i32
}

func.func @everything_wide(%lane: index, %x: i32, %A: memref<4x128xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %r = gpu.warp_execute_on_lane_0(%lane)[32] -> (i32) {
    %a = vector.load %A[%c0, %c0] : memref<4x128xi32>, vector<4x128xi32>
    %s = vector.multi_reduction <add>, %a, %x [0, 1] : vector<4x128xi32> to i32
    gpu.yield %s : i32
  }
  return %r : i32
}

func.func @fewer_elements_than_lanes(%lane: index, %x: i32, %A: memref<8xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %r = gpu.warp_execute_on_lane_0(%lane)[32] -> (i32) {
    %a = vector.load %A[%c0] : memref<8xi32>, vector<8xi32>
    %s = vector.reduction <add>, %a, %x : vector<8xi32> into i32
    gpu.yield %s : i32
  }
  return %r : i32
}

func.func @float_maximum(%lane: index, %x: f16, %A: memref<128xf16>) -> f16 {
  %c0 = arith.constant 0 : index
  %r = gpu.warp_execute_on_lane_0(%lane)[64] -> (f16) {
    %a = vector.load %A[%c0] : memref<128xf16>, vector<128xf16>
    %s = vector.reduction <maximumf>, %a, %x : vector<128xf16> into f16
    gpu.yield %s : f16
  }
  return %r : f16
}

func.func @float_minnum(%lane: index, %x: f32, %A: memref<32xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %r = gpu.warp_execute_on_lane_0(%lane)[16] -> (f32) {
    %a = vector.load %A[%c0] : memref<32xf32>, vector<32xf32>
    %s = vector.reduction <minnumf>, %a, %x : vector<32xf32> into f32
    gpu.yield %s : f32
  }
  return %r : f32
}

func.func @float_product(%lane: index, %x: f32, %A: memref<64xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %r = gpu.warp_execute_on_lane_0(%lane)[32] -> (f32) {
    %a = vector.load %A[%c0] : memref<64xf32>, vector<64xf32>
    %s = vector.reduction <mul>, %a, %x : vector<64xf32> into f32
    gpu.yield %s : f32
  }
  return %r : f32
}

func.func @lanes_not_a_power_of_two(%lane: index, %x: i32, %A: memref<48xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %r = gpu.warp_execute_on_lane_0(%lane)[24] -> (i32) {
    %a = vector.load %A[%c0] : memref<48xi32>, vector<48xi32>
    %s = vector.reduction <add>, %a, %x : vector<48xi32> into i32
    gpu.yield %s : i32
  }
  return %r : i32
}

func.func @of_bits(%lane: index, %x: i1, %A: memref<64xi1>) -> i1 {
  %c0 = arith.constant 0 : index
  %r = gpu.warp_execute_on_lane_0(%lane)[32] -> (i1) {
    %a = vector.load %A[%c0] : memref<64xi1>, vector<64xi1>
    %s = vector.reduction <or>, %a, %x : vector<64xi1> into i1
    gpu.yield %s : i1
  }
  return %r : i1
}

func.func @of_indices(%lane: index, %x: index, %A: memref<128xindex>) -> index {
  %c0 = arith.constant 0 : index
  %r = gpu.warp_execute_on_lane_0(%lane)[32] -> (index) {
    %a = vector.load %A[%c0] : memref<128xindex>, vector<128xindex>
    %s = vector.reduction <add>, %a, %x : vector<128xindex> into index
    gpu.yield %s : index
  }
  return %r : index
}

func.func @one_lane(%lane: index, %x: i32, %A: memref<2xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %r = gpu.warp_execute_on_lane_0(%lane)[1] -> (i32) {
    %a = vector.load %A[%c0] : memref<2xi32>, vector<2xi32>
    %s = vector.reduction <mul>, %a, %x : vector<2xi32> into i32
    gpu.yield %s : i32
  }
  return %r : i32
}

func.func @own_flag(%lane: index, %x: f32, %A: memref<128xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %r = gpu.warp_execute_on_lane_0(%lane)[32] -> (f32) {
    %a = vector.load %A[%c0] : memref<128xf32>, vector<128xf32>
    %s = vector.reduction <add>, %a, %x fastmath<reassoc> : vector<128xf32> into f32
    gpu.yield %s : f32
  }
  return %r : f32
}

func.func @rows_float_add(%lane: index, %x: vector<4xf32>, %A: memref<4x128xf32>) -> vector<4xf32> {
  %c0 = arith.constant 0 : index
  %r = gpu.warp_execute_on_lane_0(%lane)[32] -> (vector<4xf32>) {
    %a = vector.load %A[%c0, %c0] : memref<4x128xf32>, vector<4x128xf32>
    %s = vector.multi_reduction <add>, %a, %x [1] : vector<4x128xf32> to vector<4xf32>
    gpu.yield %s : vector<4xf32>
  }
  return %r : vector<4xf32>
}

func.func @rows_float_maximumf(%lane: index, %x: vector<4xf32>, %A: memref<4x128xf32>) -> vector<4xf32> {
  %c0 = arith.constant 0 : index
  %r = gpu.warp_execute_on_lane_0(%lane)[32] -> (vector<4xf32>) {
    %a = vector.load %A[%c0, %c0] : memref<4x128xf32>, vector<4x128xf32>
    %s = vector.multi_reduction <maximumf>, %a, %x [1] : vector<4x128xf32> to vector<4xf32>
    gpu.yield %s : vector<4xf32>
  }
  return %r : vector<4xf32>
}

func.func @rows_float_mul(%lane: index, %x: vector<4xf32>, %A: memref<4x128xf32>) -> vector<4xf32> {
  %c0 = arith.constant 0 : index
  %r = gpu.warp_execute_on_lane_0(%lane)[32] -> (vector<4xf32>) {
    %a = vector.load %A[%c0, %c0] : memref<4x128xf32>, vector<4x128xf32>
    %s = vector.multi_reduction <mul>, %a, %x [1] : vector<4x128xf32> to vector<4xf32>
    gpu.yield %s : vector<4xf32>
  }
  return %r : vector<4xf32>
}

func.func @rows_int_add(%lane: index, %x: vector<4xi32>, %A: memref<4x128xi32>) -> vector<4xi32> {
  %c0 = arith.constant 0 : index
  %r = gpu.warp_execute_on_lane_0(%lane)[32] -> (vector<4xi32>) {
    %a = vector.load %A[%c0, %c0] : memref<4x128xi32>, vector<4x128xi32>
    %s = vector.multi_reduction <add>, %a, %x [1] : vector<4x128xi32> to vector<4xi32>
    gpu.yield %s : vector<4xi32>
  }
  return %r : vector<4xi32>
}

func.func @rows_int_and(%lane: index, %x: vector<4xi32>, %A: memref<4x128xi32>) -> vector<4xi32> {
  %c0 = arith.constant 0 : index
  %r = gpu.warp_execute_on_lane_0(%lane)[32] -> (vector<4xi32>) {
    %a = vector.load %A[%c0, %c0] : memref<4x128xi32>, vector<4x128xi32>
    %s = vector.multi_reduction <and>, %a, %x [1] : vector<4x128xi32> to vector<4xi32>
    gpu.yield %s : vector<4xi32>
  }
  return %r : vector<4xi32>
}

func.func @rows_int_maxsi(%lane: index, %x: vector<4xi32>, %A: memref<4x128xi32>) -> vector<4xi32> {
  %c0 = arith.constant 0 : index
  %r = gpu.warp_execute_on_lane_0(%lane)[32] -> (vector<4xi32>) {
    %a = vector.load %A[%c0, %c0] : memref<4x128xi32>, vector<4x128xi32>
    %s = vector.multi_reduction <maxsi>, %a, %x [1] : vector<4x128xi32> to vector<4xi32>
    gpu.yield %s : vector<4xi32>
  }
  return %r : vector<4xi32>
}

func.func @rows_int_minsi(%lane: index, %x: vector<4xi32>, %A: memref<4x128xi32>) -> vector<4xi32> {
  %c0 = arith.constant 0 : index
  %r = gpu.warp_execute_on_lane_0(%lane)[32] -> (vector<4xi32>) {
    %a = vector.load %A[%c0, %c0] : memref<4x128xi32>, vector<4x128xi32>
    %s = vector.multi_reduction <minsi>, %a, %x [1] : vector<4x128xi32> to vector<4xi32>
    gpu.yield %s : vector<4xi32>
  }
  return %r : vector<4xi32>
}

func.func @rows_on_two_lanes(%lane: index, %x: vector<32xi32>, %A: memref<32x8xi32>) -> vector<1xi32> {
  %c0 = arith.constant 0 : index
  %r = gpu.warp_execute_on_lane_0(%lane)[32] -> (vector<1xi32>) {
    %a = vector.load %A[%c0, %c0] : memref<32x8xi32>, vector<32x8xi32>
    %s = vector.multi_reduction <add>, %a, %x [1] : vector<32x8xi32> to vector<32xi32>
    gpu.yield %s : vector<32xi32>
  }
  return %r : vector<1xi32>
}

func.func @rows_one_each(%lane: index, %x: vector<4xi32>, %A: memref<4x32xi32>) -> vector<4xi32> {
  %c0 = arith.constant 0 : index
  %r = gpu.warp_execute_on_lane_0(%lane)[32] -> (vector<4xi32>) {
    %a = vector.load %A[%c0, %c0] : memref<4x32xi32>, vector<4x32xi32>
    %s = vector.multi_reduction <maxsi>, %a, %x [1] : vector<4x32xi32> to vector<4xi32>
    gpu.yield %s : vector<4xi32>
  }
  return %r : vector<4xi32>
}

func.func @uneven(%lane: index, %x: i32, %A: memref<48xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %r = gpu.warp_execute_on_lane_0(%lane)[32] -> (i32) {
    %a = vector.load %A[%c0] : memref<48xi32>, vector<48xi32>
    %s = vector.reduction <maxui>, %a, %x : vector<48xi32> into i32
    gpu.yield %s : i32
  }
  return %r : i32
}
