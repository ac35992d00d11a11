// One kernel source for every instruction set and for a GPU. A file of kernels reads:
//
//   #define PATHSUM_KERNEL_FILE "its/own/path.cpp"
//   #include "lanes/kernel.hpp"
//   PATHSUM_BEGIN_LANES
//   PATHSUM_LANE_ROUTINE void body(const Task& task) { for (std::size_t c : Columns<T>(task.columns)) ... }
//   PATHSUM_END_LANES
//   PATHSUM_KERNEL(entry, Task, body);
//
// and is listed in device/kernels.hpp. That defines `void pathsum::entry(const Task&)`, which runs the body
// where the calling thread is. Anything else in the file goes under `#if PATHSUM_HOST_PASS`.
// The file is read once for each target, so this header has no guard.

#undef PATHSUM_BEGIN_LANES
#undef PATHSUM_END_LANES
#undef PATHSUM_KERNEL
#undef PATHSUM_HOST_PASS

#ifdef PATHSUM_THREAD_TARGET

#include "lanes/thread_pack.hpp"

#undef PATHSUM_KERNEL_FILE
#define PATHSUM_HOST_PASS 0
#define PATHSUM_BEGIN_LANES                  \
  namespace pathsum::PATHSUM_THREAD_TARGET { \
  namespace {
#define PATHSUM_END_LANES \
  }                       \
  }
#define PATHSUM_KERNEL(entry, Task, body)                                   \
  namespace pathsum::PATHSUM_THREAD_TARGET {                                \
  template <>                                                               \
  struct Kernel<Task> {                                                     \
    static PATHSUM_LANE_FUNCTION void run(const Task& task) { body(task); } \
    static inline const bool is_enrolled = enrol<Task>();                   \
  };                                                                        \
  }                                                                         \
  static_assert(true)

#else

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE PATHSUM_KERNEL_FILE
#include <hwy/foreach_target.h>

#include "lanes/pack_math.hpp"

// The passes for other targets, which ran within that include, have left their own definitions.
#undef PATHSUM_KERNEL_AT
#undef PATHSUM_HOST_PASS

#define PATHSUM_BEGIN_LANES          \
  HWY_BEFORE_NAMESPACE();            \
  namespace pathsum::HWY_NAMESPACE { \
  namespace {
#define PATHSUM_END_LANES \
  }                       \
  }                       \
  HWY_AFTER_NAMESPACE();
#define PATHSUM_KERNEL(entry, Task, body) PATHSUM_KERNEL_AT(HWY_CONCAT(kernel_, __LINE__), entry, Task, body)
#define PATHSUM_TARGET_KERNEL(name, Task, body)               \
  namespace pathsum::HWY_NAMESPACE {                          \
  static HWY_ATTR void name(const Task& task) { body(task); } \
  }                                                           \
  static_assert(true)

#if HWY_ONCE
#define PATHSUM_HOST_PASS 1
#define PATHSUM_KERNEL_AT(name, entry, Task, body)                           \
  PATHSUM_TARGET_KERNEL(name, Task, body);                                   \
  namespace pathsum {                                                        \
  HWY_EXPORT(name);                                                          \
  void entry(const Task& task) {                                             \
    Driver* driver = Stream::current_driver();                               \
    if (driver == nullptr) return HWY_DYNAMIC_DISPATCH(name)(task);          \
    if (task.columns > 0) driver->launch(typeid(Task), &task, task.columns); \
  }                                                                          \
  }                                                                          \
  static_assert(true)
#else
#define PATHSUM_HOST_PASS 0
#define PATHSUM_KERNEL_AT(name, entry, Task, body) PATHSUM_TARGET_KERNEL(name, Task, body)
#endif

#endif
