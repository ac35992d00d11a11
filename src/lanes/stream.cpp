#include "lanes/stream.hpp"

#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "pathsum/options.hpp"
#include "pathsum/problem.hpp"

namespace pathsum {
namespace {

constexpr std::size_t max_mirrored_bytes = std::size_t{128} << 20;
constexpr std::size_t least_allocation = 512;

class Scratch {
 public:
  void* take(Driver* driver, std::size_t bytes) {
    if (bytes > capacity_) {
      memory_ = allocate(driver, bytes);
      capacity_ = bytes;
    }
    return memory_.get();
  }

 private:
  Memory memory_;
  std::size_t capacity_ = 0;
};

struct ContentHash : std::hash<std::string_view> {
  using is_transparent = void;
};

}  // namespace

std::function<std::unique_ptr<Driver>()> open_gpu = open_cuda;

void Release::operator()(void* memory) const noexcept {
  if (driver != nullptr) {
    driver->release(memory);
  } else {
    hwy::FreeAlignedBytes(memory, nullptr, nullptr);
  }
}

Memory allocate(Driver* driver, std::size_t bytes) {
  void* memory =
      driver != nullptr ? driver->allocate(bytes) : hwy::AllocateAlignedBytes(bytes, nullptr, nullptr);
  if (memory != nullptr) return {memory, {driver}};
  if (driver == nullptr) throw std::bad_alloc();
  throw InputError(
      "The GPU has too little free memory for this run; lower --threads, as each thread keeps a tile of "
      "paths there, or use the device cpu.");
}

struct Stream::Holdings {
  std::unordered_map<std::string, Memory, ContentHash, std::equal_to<>> mirrors;
  std::size_t mirrored_bytes = 0;
  Scratch scratch;
};

std::unique_ptr<Stream> Stream::open(Device device) {
  return device == Device::cpu ? nullptr : std::make_unique<Stream>(open_gpu());
}

Stream::Stream(std::unique_ptr<Driver> driver)
    : driver_(std::move(driver)), holdings_(std::make_unique<Holdings>()) {}

Stream::~Stream() = default;

Stream::Scope::Scope(Stream* stream) : outer_(std::exchange(current_, stream)) {}

const void* Stream::mirror(const void* table, std::size_t bytes) {
  if (bytes == 0) return nullptr;
  const std::string_view contents(static_cast<const char*>(table), bytes);
  if (const auto found = holdings_->mirrors.find(contents); found != holdings_->mirrors.end())
    return found->second.get();
  Memory copy = allocate(driver_.get(), bytes);
  driver_->copy(copy.get(), table, bytes, Driver::Direction::to_device);
  holdings_->mirrored_bytes += std::max(bytes, least_allocation);
  return holdings_->mirrors.emplace(contents, std::move(copy)).first->second.get();
}

void Stream::trim_mirrors() {
  if (holdings_->mirrored_bytes < max_mirrored_bytes) return;
  holdings_->mirrors.clear();
  holdings_->mirrored_bytes = 0;
}

void* Stream::scratch(std::size_t bytes) {
  thread_local Scratch on_host;
  return (current_ != nullptr ? current_->holdings_->scratch : on_host).take(current_driver(), bytes);
}

}  // namespace pathsum
