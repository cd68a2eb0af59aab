// In the portable build, the first 4 MiB that C++ allocates come from one block and are never reused. That
// covers a whole resolve, whose time otherwise goes a fifth into malloc and page faults.

#ifdef CUDAPLAN_PORTABLE

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <new>

namespace {

constexpr size_t huge_page_bytes = size_t{2} << 20U;
alignas(huge_page_bytes) std::array<std::byte, 2 * huge_page_bytes> arena;
std::atomic<size_t> arena_used;

}  // namespace

void* operator new(size_t size) {
  constexpr size_t step = __STDCPP_DEFAULT_NEW_ALIGNMENT__;
  if (size < huge_page_bytes / 4 && arena_used.load(std::memory_order_relaxed) < arena.size()) {
    const size_t rounded = (size / step + 1) * step;
    const size_t at = arena_used.fetch_add(rounded, std::memory_order_relaxed);
    if (at == 0) {
      ::madvise(arena.data(), arena.size(), MADV_HUGEPAGE);
    }
    if (at + rounded <= arena.size()) {
      return &arena[at];
    }
  }
  if (void* memory = std::malloc(size)) {
    return memory;
  }
  throw std::bad_alloc();
}

void operator delete(void* memory) noexcept {
  if (reinterpret_cast<std::uintptr_t>(memory) - reinterpret_cast<std::uintptr_t>(arena.data()) >=
      arena.size()) {
    std::free(memory);
  }
}

void operator delete(void* memory, size_t /*size*/) noexcept {
  operator delete(memory);
}

#endif
