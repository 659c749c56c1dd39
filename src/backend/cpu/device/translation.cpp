#include "backend/cpu/device/translation.h"

#include <cstring>
#include <mutex>

#include "backend/cpu/device/pages.h"

namespace foothill::cpu {
namespace {

class TranslatingQueue final : public Queue {
 public:
  TranslatingQueue(std::unique_ptr<Queue> queue, const Translation& translation)
      : queue_(std::move(queue)), translation_(translation) {}

  void run(std::span<const Task> wave) override { queue_->run(translation_.is_identity() ? wave : translated(wave)); }
  void run_in_turn(std::span<const Task> tasks) override {
    queue_->run_in_turn(translation_.is_identity() ? tasks : translated(tasks));
  }
  void launch(const KernelLaunch& launch, const Reach& reach) override { queue_->launch(launch, reach); }
  void copy(const Copy& copy) override { queue_->copy(translation_.real(copy)); }
  void fill(const Fill& fill) override { queue_->fill(translation_.real(fill)); }
  std::unique_ptr<Timestamp> timestamp() override { return queue_->timestamp(); }
  void finish() override { queue_->finish(); }

 private:
  [[gnu::noinline]] std::span<const Task> translated(std::span<const Task> tasks) {
    arena_.clear();
    const std::span copies(arena_.copy(tasks.data(), tasks.size()), tasks.size());
    for (Task& task : copies) {
      auto* addresses = arena_.allocate<std::byte*>(task.operand_count());
      for (size_t i = 0; i < task.operand_count(); ++i) {
        const uintptr_t shift = task.operand(i).has_memory() ? translation_.shift_of(task.range(i).begin) : 0;
        addresses[i] = reinterpret_cast<std::byte*>(reinterpret_cast<uintptr_t>(task.addresses[i]) + shift);
      }
      task.addresses = addresses;
    }
    return copies;
  }

  std::unique_ptr<Queue> queue_;
  const Translation& translation_;
  Arena arena_;
};

}  // namespace

uintptr_t Translation::shift_of(uintptr_t address) const {
  if (has_moved_.load(std::memory_order_acquire)) {
    const std::shared_lock lock(mutex_);
    if (const auto found = moved_.lower_bound(address); found != moved_.end() && address < found->second.end)
      return reinterpret_cast<uintptr_t>(found->second.pages.get()) - found->first;
  }
  if (hidden_ == nullptr) return 0;
  return reinterpret_cast<uintptr_t>(hidden_->real(reinterpret_cast<std::byte*>(address))) - address;
}

std::shared_ptr<const OpenFile> Translation::move_to_file(std::byte* start, size_t bytes) {
  // Vector loops may read a little past the end.
  const size_t length = round_up(bytes + kGuardBytes, page_size());
  PageFile file;
  file.allocate(length);
  std::shared_ptr<std::byte> pages = file.view(length, 0);
  std::memcpy(pages.get(), real(start), bytes);
  const ByteRange range = ByteRange::of(start, bytes);
  const std::lock_guard lock(mutex_);
  moved_.emplace(range.begin, Moved{range.end, std::move(pages)});
  has_moved_ = true;
  hidden_ != nullptr ? hidden_->discard(start, bytes) : discard_pages(start, bytes);
  return file.file();
}

void Translation::forget(std::byte* start) noexcept {
  if (!has_moved_) return;
  const std::lock_guard lock(mutex_);
  moved_.erase(reinterpret_cast<uintptr_t>(start));
  has_moved_ = !moved_.empty();
}

std::unique_ptr<Queue> translating(std::unique_ptr<Queue> queue, const Translation& translation) {
  return std::make_unique<TranslatingQueue>(std::move(queue), translation);
}

}  // namespace foothill::cpu
