// A function with a warp op is called twice, with buffers that overlap and a scalar that varies.
memref.global "private" @total : memref<1xi32> = dense<0>
memref.global "private" constant @__shared_0 : memref<32xi32> = dense<7>
func.func private @log(i32)

func.func private @count(%x: i32) {
  %c0 = arith.constant 0 : index
  %total = memref.get_global @total : memref<1xi32>
  memref.store %x, %total[%c0] : memref<1xi32>
  return
}

func.func private @shift(%lane: index, %x: i32, %from: memref<33xi32>, %to: memref<33xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  gpu.warp_execute_on_lane_0(%lane)[32] {
    %a = vector.load %from[%c1] : memref<33xi32>, vector<32xi32>
    %b = "mix"(%a, %x) : (vector<32xi32>, i32) -> vector<32xi32>
    %c = vector.broadcast %x : i32 to vector<32xi32>
    %d = arith.addi %b, %c : vector<32xi32>
    vector.store %d, %to[%c0] : memref<33xi32>, vector<32xi32>
  }
  return
}

func.func @kernel(%A: memref<33xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %lane = gpu.lane_id
  %x = arith.index_cast %lane : index to i32
  func.call @shift(%lane, %x, %A, %A) : (index, i32, memref<33xi32>, memref<33xi32>) -> ()
  func.call @shift(%lane, %x, %A, %A) : (index, i32, memref<33xi32>, memref<33xi32>) -> ()
  %r = gpu.warp_execute_on_lane_0(%lane)[32] -> (i32) {
    %table = memref.get_global @__shared_0 : memref<32xi32>
    %a = vector.load %table[%c0] : memref<32xi32>, vector<32xi32>
    %s = vector.reduction <add>, %a : vector<32xi32> into i32
    func.call @count(%s) : (i32) -> ()
    func.call @log(%s) : (i32) -> ()
    %total = memref.get_global @total : memref<1xi32>
    %t = memref.load %total[%c0] : memref<1xi32>
    gpu.yield %t : i32
  }
  return %r : i32
}
