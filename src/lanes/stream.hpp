// Where kernels run. A thread is on the host unless it has entered a stream; then its kernels are queued
// on that stream's GPU, and the buffers that it makes live there.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <typeindex>

namespace pathsum {

enum class Device : std::uint8_t;

/// All that is specific to a GPU: one queue of work, and its memory. Work is done in the order given.
class Driver {
 public:
  enum class Direction : std::uint8_t { to_device, to_host, within_device };

  virtual ~Driver() = default;

  /// Null if the memory is full.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* memory) noexcept = 0;
  virtual void clear(void* memory, std::size_t bytes) = 0;
  /// Is done with the host's side when it returns.
  virtual void copy(void* to, const void* from, std::size_t bytes, Direction direction) = 0;
  /// Runs the kernel whose task has this type. Any positive number of threads gives the same result.
  virtual void launch(std::type_index type, const void* task, std::size_t threads) = 0;
};

/// Throws InputError if there is no usable GPU, or if this build has no CUDA.
std::unique_ptr<Driver> open_cuda();

/// What stands behind Device::cuda. Tests put an emulator here.
extern std::function<std::unique_ptr<Driver>()> open_gpu;

struct Release {
  Driver* driver = nullptr;  ///< Null for the host's memory.
  void operator()(void* memory) const noexcept;
};
using Memory = std::unique_ptr<void, Release>;

/// Aligned for any pack.
Memory allocate(Driver* driver, std::size_t bytes);

/// A driver, with the tables and the scratch memory of its kernels. One thread uses it at a time, and it
/// must outlive its buffers.
class Stream {
 public:
  /// Null for the CPU.
  static std::unique_ptr<Stream> open(Device device);

  explicit Stream(std::unique_ptr<Driver> driver);
  ~Stream();
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  /// The one that this thread has entered, if any.
  static Stream* current() { return current_; }
  static Driver* current_driver() { return current_ != nullptr ? current_->driver_.get() : nullptr; }

  /// Enters a stream, or the host if that is null, for as long as it lives.
  class Scope {
   public:
    explicit Scope(Stream* stream);
    ~Scope() { current_ = outer_; }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Stream* outer_;
  };

  /// Tables are looked up by their contents, so each is sent once and none can go stale.
  const void* mirror(const void* table, std::size_t bytes);
  /// Frees the mirrors if they have piled up. No pointer to one may be in use.
  void trim_mirrors();

  /// Memory for one kernel or two, with any contents, where this thread is. The next call reuses it.
  static void* scratch(std::size_t bytes);

 private:
  struct Holdings;

  static inline thread_local Stream* current_ = nullptr;

  std::unique_ptr<Driver> driver_;
  std::unique_ptr<Holdings> holdings_;
};

/// A table of the host's, as this thread's kernels can read it: on a stream, a copy of it as it is now.
template <class T>
const T* mirror(const T* table, std::size_t count) {
  Stream* stream = Stream::current();
  if (stream == nullptr || table == nullptr) return table;
  return static_cast<const T*>(stream->mirror(static_cast<const void*>(table), count * sizeof(T)));
}

/// For a vector, an array, or a whole Eigen matrix or a column of one.
template <class Table>
auto mirror(const Table& table) {
  return mirror(table.data(), static_cast<std::size_t>(table.size()));
}

}  // namespace pathsum
