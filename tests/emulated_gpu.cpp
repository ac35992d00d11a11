#include "emulated_gpu.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <map>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "lanes/rows.hpp"

#define PATHSUM_THREAD_TARGET emulated_threads
#define PATHSUM_LANE_FUNCTION inline
#define PATHSUM_LANE_ROUTINE inline
#define PATHSUM_RARE_ROUTINE inline
#define PATHSUM_UNROLL

namespace pathsum::emulated_threads {

/// One for every four bytes of the device: 0 outside allocations, else the last thread that wrote there.
/// Threads are numbered on from launch to launch.
using Writer = std::uint32_t;

struct Launch {
  const char* kernel = nullptr;
  std::uintptr_t memory = 0;
  std::size_t bytes = 0;
  Writer* writers = nullptr;
  Writer first_thread = 0;
  std::size_t threads = 0;
  std::size_t thread = 0;
  std::uintptr_t stack_top = 0;
};

namespace {
thread_local Launch launch;
}

[[noreturn]] void fail(const char* fault) {
  throw std::logic_error(std::string("The kernel for ") + launch.kernel + " failed: " + fault);
}

inline std::size_t thread_index() { return launch.thread; }
inline std::size_t thread_count() { return launch.threads; }

template <class T>
T reciprocal_root(T x) {
  return T{1} / std::sqrt(x);
}

template <class T>
inline T* accessed(T* pointer) {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  if (address - launch.memory >= launch.bytes) {
    if (launch.stack_top - address < (1 << 20)) return pointer;
    fail("it touched the host's memory");
  }
  Writer& writer = launch.writers[(address - launch.memory) / sizeof(Writer)];
  const auto self = static_cast<Writer>(launch.first_thread + launch.thread);
  if (writer == 0 || address % sizeof(T) != 0) fail("it strayed from its allocation");
  if (writer >= launch.first_thread && writer != self) fail("two threads raced");
  if constexpr (!std::is_const_v<T>) writer = self;
  return pointer;
}

/// Reads of tables don't pass through `accessed`, so the task's words are searched for host addresses.
template <class Task>
void require_device_pointers([[maybe_unused]] Task task) {
#if __has_builtin(__builtin_clear_padding)
  __builtin_clear_padding(&task);
  const auto page = static_cast<std::uintptr_t>(getpagesize());
  for (const auto word : std::bit_cast<std::array<std::uintptr_t, sizeof(Task) / sizeof(void*)>>(task)) {
    if (word >> 32 == 0 || word >> 48 != 0 || word - launch.memory < launch.bytes) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (msync(reinterpret_cast<void*>(word - word % page), 1, MS_ASYNC) == 0)
      fail("its task points to the host's memory");
  }
#endif
}

template <class Task>
struct Kernel;

/// Copies a task, and returns the work of running it.
using Binder = std::function<void()> (*)(const void* task);

std::unordered_map<std::type_index, Binder>& kernels() {
  static std::unordered_map<std::type_index, Binder> by_task;
  return by_task;
}

template <class Task>
void run_threads(const Task& task) {
  require_device_pointers(task);
  // A read before another thread's write is seen as a race only in the opposite order.
  thread_local bool is_backwards = false;
  is_backwards = !is_backwards;
  for (std::size_t t = 0; t < launch.threads; ++t) {
    launch.thread = is_backwards ? launch.threads - 1 - t : t;
    Kernel<Task>::run(task);
  }
}

template <class Task>
bool enrol() {
  const Binder bind = [](const void* task) -> std::function<void()> {
    return [copy = *static_cast<const Task*>(task)] { run_threads(copy); };
  };
  return kernels().emplace(typeid(Task), bind).second;
}

}  // namespace pathsum::emulated_threads

#include "device/kernels.hpp"

namespace pathsum::support {
namespace {

using emulated_threads::Writer;

constexpr std::size_t gap = 256;

struct Unmap {
  std::size_t bytes;
  void operator()(void* pages) const { munmap(pages, bytes); }
};

template <class T>
std::unique_ptr<T[], Unmap> reserve(std::size_t bytes, int protection) {
  void* pages = mmap(nullptr, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  return {static_cast<T*>(pages), {bytes}};
}

class EmulatedGpu final : public Driver {
 public:
  explicit EmulatedGpu(std::size_t capacity)
      : capacity_(capacity),
        memory_(reserve<char>(capacity, PROT_NONE)),
        writers_(reserve<Writer>(capacity, PROT_READ | PROT_WRITE)) {}

  void* allocate(std::size_t bytes) override {
    std::size_t start = used_;
    if (const auto spare = spare_.find(bytes); spare != spare_.end()) {
      start = spare_.extract(spare).mapped();
    } else if (used_ + bytes + 2 * gap > capacity_) {
      return nullptr;
    } else {
      used_ += round_up(bytes, gap) + gap;
    }
    sizes_[start] = bytes;
    char* memory = &memory_[start];
    queue_.emplace_back([=, this] {
      mark(start, bytes, 1);
      std::memset(memory, 0xFF, bytes + gap);
    });
    return memory;
  }

  void release(void* memory) noexcept override {
    const auto block = sizes_.extract(offset_of(memory));
    queue_.emplace_back([this, start = block.key(), bytes = block.mapped()] { mark(start, bytes, 0); });
    spare_.emplace(block.mapped(), block.key());
  }

  void clear(void* memory, std::size_t bytes) override {
    require_side(memory, bytes, true);
    queue_.emplace_back([=] { std::memset(memory, 0, bytes); });
  }

  void copy(void* to, const void* from, std::size_t bytes, Direction direction) override {
    require_side(to, bytes, direction != Direction::to_host);
    require_side(from, bytes, direction != Direction::to_device);
    if (direction == Direction::to_device) {
      queue_.emplace_back([to, staged = std::string(static_cast<const char*>(from), bytes)] {
        staged.copy(static_cast<char*>(to), staged.size());
      });
      return;
    }
    queue_.emplace_back([=] { std::memcpy(to, from, bytes); });
    if (direction == Direction::to_host) finish();
  }

  void launch(std::type_index type, const void* task, std::size_t threads) override {
    queue_.emplace_back([=, this, run = emulated_threads::kernels().at(type)(task)] {
      emulated_threads::launch = {.kernel = type.name(),
                                  .memory = reinterpret_cast<std::uintptr_t>(memory_.get()),
                                  .bytes = capacity_,
                                  .writers = writers_.get(),
                                  .first_thread = next_thread_,
                                  .threads = round_up(threads, 128),  // whole blocks, as CUDA has
                                  .stack_top = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0))};
      next_thread_ += static_cast<Writer>(emulated_threads::launch.threads);
      run();
    });
  }

 private:
  /// Work is done as late as it may be, and only meanwhile is the device's memory open.
  void finish() {
    mprotect(memory_.get(), used_, PROT_READ | PROT_WRITE);
    for (const auto& work : std::exchange(queue_, {})) work();
    mprotect(memory_.get(), used_, PROT_NONE);
  }

  [[nodiscard]] std::size_t offset_of(const void* pointer) const {
    return reinterpret_cast<std::uintptr_t>(pointer) - reinterpret_cast<std::uintptr_t>(memory_.get());
  }

  void mark(std::size_t start, std::size_t bytes, Writer writer) {
    std::fill_n(&writers_[start / sizeof(Writer)], bytes / sizeof(Writer), writer);
  }

  void require_side(const void* pointer, std::size_t bytes, bool is_device) const {
    const std::size_t start = offset_of(pointer);
    const auto block = sizes_.find(start);
    if (is_device ? block == sizes_.end() || bytes > block->second : start < capacity_)
      throw std::logic_error("A copy has the wrong direction or size.");
  }

  std::size_t capacity_;
  std::unique_ptr<char[], Unmap> memory_;
  std::unique_ptr<Writer[], Unmap> writers_;
  std::size_t used_ = 0;
  std::map<std::size_t, std::size_t> sizes_;       ///< Of live blocks, by their start.
  std::multimap<std::size_t, std::size_t> spare_;  ///< Starts of released blocks, by their size.
  std::vector<std::function<void()>> queue_;
  Writer next_thread_ = 2;
};

}  // namespace

std::unique_ptr<Driver> open_emulated_gpu(std::size_t capacity_bytes) {
  return std::make_unique<EmulatedGpu>(capacity_bytes);
}

}  // namespace pathsum::support
