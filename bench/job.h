// Tasks on random numbers, run by the CPU back end without the runtime.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <random>

#include "backend/backend.h"
#include "ir/verify.h"

namespace foothill::bench {

using Sizes = std::vector<int64_t>;

struct Array {
  DType type = DType::kFloat;
  Sizes strides{};  // none if it is absent
  std::function<double(int64_t offset)> number{};
};

// Tasks of one shape, and their memory.
class Job {
 public:
  Job() : backend_(make_cpu_backend(Settings::from_environment())), queue_(backend_->make_queue(0)) {}
  ~Job() {
    for (const std::span<std::byte> block : blocks_) backend_->release(0, Space::kDevice, block.data(), block.size());
  }

  void set(std::unique_ptr<const Program> program, const Sizes& extents, const std::vector<Array>& arrays,
           const std::vector<Value>& arguments = {}, uint8_t indexed_rank = 0) {
    program_ = std::move(program);
    Sizes layout = extents;
    std::vector<std::byte*> addresses;
    for (const Array& array : arrays) {
      addresses.push_back(filled(array, extents));
      layout.insert(layout.end(), array.strides.begin(), array.strides.end());
      layout.resize((addresses.size() + 1) * extents.size());
    }
    Task task{.program = program_.get(),
              .rank = extents.size() - indexed_rank,
              .indexed_rank = indexed_rank,
              .layout = layout.data(),
              .addresses = addresses.data(),
              .arguments = arguments.data()};
    task.count = task.extent_of(0, task.rank);
    verify(*program_);
    verify(task);
    tasks_ = {task.copy_to(arena_)};
  }

  // Adds tasks that have copies of their own of these operands.
  void repeat(int64_t times, std::initializer_list<size_t> slots = {}) {
    while (std::ssize(tasks_) < times) {
      Task task = tasks_[0];
      std::byte** addresses = arena_.copy(task.addresses, task.operand_count());
      for (const size_t slot : slots)
        addresses[slot] = std::ranges::copy(blocks_[slot], allocate(blocks_[slot].size())).out - blocks_[slot].size();
      task.addresses = addresses;
      tasks_.push_back(task);
    }
  }

  int64_t traffic() const { return tasks_[0].traffic(); }

  // The seconds of one task, in the quickest of several runs.
  double time() {
    using Clock = std::chrono::steady_clock;
    const auto tasks = static_cast<double>(tasks_.size());
    const auto deadline = Clock::now() + std::chrono::milliseconds(300);
    double least = HUGE_VAL;
    for (int runs = 0; runs < 3 || Clock::now() < deadline; ++runs) {
      const auto start = Clock::now();
      queue_->run_in_turn(tasks_);
      queue_->finish();
      least = std::min(least, std::chrono::duration<double>(Clock::now() - start).count() / tasks);
    }
    return least;
  }

 private:
  std::byte* allocate(size_t bytes) {
    return blocks_.emplace_back(backend_->allocate(0, Space::kDevice, bytes), bytes).data();
  }

  std::byte* filled(const Array& array, const Sizes& extents) {
    int64_t count = 1;
    for (size_t d = 0; d < array.strides.size(); ++d) count += (extents[d] - 1) * array.strides[d];
    const DType type = array.type == DType::kInt4 ? DType::kInt8 : array.type;
    if (array.type == DType::kInt4) count = (count + 1) / 2;
    std::byte* start = allocate(count * size_of(type));
    std::uniform_real_distribution<double> uniform(-1, 1);
    for (int64_t i = 0; i < count; ++i) {
      const double number = array.number ? array.number(i) : uniform(random_) * (type == DType::kInt8 ? 127 : 1);
      std::copy_n(convert(Value::of(number), DType::kDouble, type).bytes.begin(), size_of(type),
                  start + i * size_of(type));
    }
    return start;
  }

  std::unique_ptr<Backend> backend_;
  std::unique_ptr<Queue> queue_;
  std::unique_ptr<const Program> program_;
  std::vector<std::span<std::byte>> blocks_;  // the first task's come first, by slot
  std::vector<Task> tasks_;
  Arena arena_;
  std::minstd_rand random_;
};

inline std::unique_ptr<const Program> program_of(Kind kind, const std::vector<Array>& arrays, size_t output,
                                                 std::vector<DType> arguments) {
  std::vector<Operand> operands;
  for (const Array& array : arrays) {
    const bool written = operands.size() == output;
    operands.push_back({.type = array.type, .read = !written && !array.strides.empty(), .written = written});
  }
  return make_program(kind, operands, std::move(arguments));
}

}  // namespace foothill::bench
