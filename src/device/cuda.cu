// The CUDA driver, and the kernels compiled for it.
#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <stdexcept>
#include <string>
#include <unordered_map>

#include "lanes/stream.hpp"
#include "pathsum/problem.hpp"

#define PATHSUM_THREAD_TARGET cuda_threads
#define PATHSUM_LANE_FUNCTION __device__ __forceinline__
#define PATHSUM_LANE_ROUTINE __device__ inline
#define PATHSUM_RARE_ROUTINE __device__ __noinline__
#define PATHSUM_UNROLL _Pragma("unroll")

namespace pathsum::cuda_threads {

constexpr unsigned block_size = 128;
constexpr std::size_t max_blocks = std::size_t{1} << 20;

PATHSUM_LANE_FUNCTION std::size_t thread_index() { return blockIdx.x * block_size + threadIdx.x; }
PATHSUM_LANE_FUNCTION std::size_t thread_count() { return gridDim.x * block_size; }
PATHSUM_LANE_FUNCTION float reciprocal_root(float x) { return rsqrtf(x); }
PATHSUM_LANE_FUNCTION double reciprocal_root(double x) { return rsqrt(x); }

template <class T>
PATHSUM_LANE_FUNCTION T* accessed(T* pointer) {
  return pointer;
}

template <class Task>
struct Kernel;

template <class Task>
__global__ void __launch_bounds__(block_size) run_kernel(const __grid_constant__ Task task) {
  Kernel<Task>::run(task);
}

std::unordered_map<std::type_index, const void*>& kernels() {
  static std::unordered_map<std::type_index, const void*> by_task;
  return by_task;
}

template <class Task>
bool enrol() {
  static_assert(std::is_trivially_copyable_v<Task>);
  return kernels().emplace(typeid(Task), reinterpret_cast<const void*>(&run_kernel<Task>)).second;
}

}  // namespace pathsum::cuda_threads

#include "device/kernels.hpp"

namespace pathsum {
namespace {

void check(cudaError_t status, const char* activity) {
  if (status == cudaSuccess) return;
  throw std::runtime_error(std::string("The GPU failed while ") + activity + ": " +
                           cudaGetErrorString(status) + ".");
}

/// Asking about a kernel starts the driver and loads the code, so it fails however the GPU is unfit.
void require_gpu() {
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, cuda_threads::kernels().begin()->second);
  if (status == cudaSuccess) return;
  const std::string cause =
      status == cudaErrorInsufficientDriver
          ? "no NVIDIA driver for CUDA " + std::to_string(CUDART_VERSION / 1000) + " is installed"
          : cudaGetErrorString(status);
  throw InputError("There is no usable GPU (" + cause + "); use the device cpu.");
}

/// A release can't throw. It fails only once the GPU has, which the next checked call reports.
template <auto Destroy>
struct Destroyer {
  template <class Handle>
  void operator()(Handle handle) const noexcept {
    static_cast<void>(Destroy(handle));
  }
};

template <class Handle, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

class CudaDriver final : public Driver {
 public:
  CudaDriver() {
    require_gpu();
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    check(cudaGetDevice(&properties.location.id), "starting");
    cudaMemPool_t pool = nullptr;
    check(cudaMemPoolCreate(&pool, &properties), "making a memory pool");
    pool_.reset(pool);
    // What one tile frees, the next one needs; it all goes back when the pool does.
    std::uint64_t kept = std::numeric_limits<std::uint64_t>::max();
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept), "making a memory pool");
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "making a stream");
    stream_.reset(stream);
  }

  ~CudaDriver() override { static_cast<void>(cudaStreamSynchronize(stream_.get())); }

  void* allocate(std::size_t bytes) override {
    void* memory = nullptr;
    const cudaError_t status = cudaMallocFromPoolAsync(&memory, bytes, pool_.get(), stream_.get());
    if (status == cudaErrorMemoryAllocation) return nullptr;
    check(status, "allocating memory");
    return memory;
  }

  void release(void* memory) noexcept override { static_cast<void>(cudaFreeAsync(memory, stream_.get())); }

  void clear(void* memory, std::size_t bytes) override {
    check(cudaMemsetAsync(memory, 0, bytes, stream_.get()), "clearing memory");
  }

  void copy(void* to, const void* from, std::size_t bytes, Direction direction) override {
    const cudaMemcpyKind kind = direction == Direction::to_device ? cudaMemcpyHostToDevice
                                : direction == Direction::to_host ? cudaMemcpyDeviceToHost
                                                                  : cudaMemcpyDeviceToDevice;
    // Waiting comes first, as a copy to pageable memory that waits would hold up other threads' copies.
    if (direction == Direction::to_host) finish();
    // The host's memory is pageable, so an upload has taken its own copy when the call returns.
    check(cudaMemcpyAsync(to, from, bytes, kind, stream_.get()), "copying memory");
    if (direction == Direction::to_host) finish();
  }

  void launch(std::type_index type, const void* task, std::size_t threads) override {
    using cuda_threads::block_size;
    const auto blocks =
        static_cast<unsigned>(std::min((threads + block_size - 1) / block_size, cuda_threads::max_blocks));
    void* argument = const_cast<void*>(task);
    check(cudaLaunchKernel(cuda_threads::kernels().at(type), blocks, block_size, &argument, 0, stream_.get()),
          "launching a kernel");
  }

 private:
  void finish() { check(cudaStreamSynchronize(stream_.get()), "running kernels"); }

  Owned<cudaMemPool_t, cudaMemPoolDestroy> pool_;
  Owned<cudaStream_t, cudaStreamDestroy> stream_;
};

}  // namespace

std::unique_ptr<Driver> open_cuda() { return std::make_unique<CudaDriver>(); }

}  // namespace pathsum
