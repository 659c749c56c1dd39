#include "backend/cuda/launch.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <tuple>

#include "acl/error_codes/rt_error_codes.h"
#include "core/error.h"

namespace foothill::cuda {
namespace {

constexpr int64_t kMostBlocks = INT32_MAX;
// Below this, most threads of a tile would idle.
constexpr int64_t kLeastTiledExtent = 8;
// A group that needs more short tables than this gets a kernel with the long one.
constexpr size_t kMostShortLaunches = 2;

int64_t divide_up(int64_t number, int64_t divisor) { return (number + divisor - 1) / divisor; }

// How many elements after a vector boundary the operands start, if they are dense and agree on that.
std::optional<unsigned> common_shift(const Task& task, int width) {
  std::optional<unsigned> shift;
  // The narrowest operand's boundaries are the most elements apart, so it decides.
  for (int64_t size = 1; size <= kVectorBytes; size *= 2) {
    const auto boundary = static_cast<uintptr_t>(std::min<int64_t>(size * width, kVectorBytes));
    for (size_t i = 0; i < task.operand_count(); ++i) {
      if (size_of(task.operand(i).type) != size || !is_walked(*task.program, i)) continue;
      const auto address = reinterpret_cast<uintptr_t>(task.addresses[i]);
      if (!shift) shift = static_cast<unsigned>(address % boundary / size);
      if (!task.is_dense(i) || (address - *shift * size) % boundary != 0) return std::nullopt;
    }
  }
  return shift;
}

bool needs_wide_offsets(const Task& task) {
  int64_t largest = task.count;
  for (size_t i = 0; i < task.operand_count(); ++i) {
    int64_t last = 0;
    for (size_t d = 0; d < task.rank; ++d) last += (task.extent(d) - 1) * task.stride(i, d);
    largest = std::max(largest, last);
  }
  return largest > INT32_MAX;
}

// A bit for each operand whose elements are closer together along `dim` than along dimension 0.
unsigned turned_operands(const Task& task, size_t dim) {
  unsigned turned = 0;
  for (size_t i = 0; i < task.operand_count(); ++i) {
    const int64_t stride = task.stride(i, dim);
    if (is_walked(*task.program, i) && stride > 0 && stride < task.stride(i, 0)) turned |= 1U << i;
  }
  return turned;
}

// Makes the assignment a tiled one if some operand is better met along another dimension.
void consider_tiles(Assignment& assignment) {
  const Task& task = *assignment.task;
  if (task.extent(0) < kLeastTiledExtent) return;
  int64_t closest = INT64_MAX;
  for (size_t d = 1; d < task.rank; ++d) {
    const unsigned turned = task.extent(d) >= kLeastTiledExtent ? turned_operands(task, d) : 0;
    for (size_t i = 0; i < task.operand_count(); ++i) {
      if ((turned >> i & 1U) == 0 || task.stride(i, d) >= closest) continue;
      closest = task.stride(i, d);
      assignment.variant.walk = Walk::kTiled;
      assignment.detail = turned;
      assignment.across = static_cast<uint8_t>(d);
      const int64_t planes = task.count / task.extent(0) / task.extent(d);
      assignment.blocks = planes * divide_up(task.extent(0), kTileSide) * divide_up(task.extent(d), kTileSide);
    }
  }
}

void write_layout(Word* words, const Record& record, const Assignment& assignment) {
  const Task& task = *assignment.task;
  for (int dim = 0; dim < record.rank; ++dim) {
    size_t d = dim == assignment.across ? 1 : dim;
    if (dim == 1) d = assignment.across;
    const bool in_tiles = assignment.variant.walk == Walk::kTiled && dim < 2;
    const auto steps = static_cast<Word>(divide_up(task.extent(d), in_tiles ? kTileSide : 1));
    words[record.extent(dim)] = task.extent(d);
    words[record.steps(dim)] = steps;
    words[record.reciprocal(dim)] = assignment.variant.wide ? 0 : reciprocal_of(steps);
    for (int i = 0; i < record.operands; ++i) words[record.stride(i, dim)] = task.stride(i, d);
  }
}

void write_record(Word* words, const Record& record, const Assignment& assignment, unsigned end_block) {
  const Task& task = *assignment.task;
  words[Record::kBlocks] = Word{assignment.detail} << 32 | end_block;
  words[Record::kCount] = task.count;
  for (int i = 0; i < record.operands; ++i) words[Record::address(i)] = reinterpret_cast<uintptr_t>(task.addresses[i]);
  Word* argument = words + record.argument(0);
  for (size_t i = 0; i < task.program->arguments.size(); ++i) {
    const int count = words_of(task.program->arguments[i]);
    std::memcpy(argument, task.arguments[i].bytes.data(), count * sizeof(Word));
    argument += count;
  }
  write_layout(words, record, assignment);
}

auto kernel_of(const Assignment& assignment) { return std::tuple(assignment.task->program->id, assignment.variant); }

}  // namespace

Assignment assignment_of(const Task& task) {
  Assignment assignment{.task = &task};
  if (!task.program->has_total) {
    const DenseShare share = dense_share(*task.program);
    if (const std::optional<unsigned> shift = common_shift(task, share.width)) {
      assignment.variant = {.walk = Walk::kDense, .wide = true};
      assignment.detail = *shift;
      assignment.blocks = divide_up(task.count + *shift, share.width * share.groups * kBlockThreads);
      return assignment;
    }
  }
  assignment.variant = {.walk = task.program->has_total ? Walk::kReduce : Walk::kStrided,
                        .rank = static_cast<uint8_t>(task.rank),
                        .wide = needs_wide_offsets(task)};
  assignment.blocks = divide_up(task.count, task.program->has_total ? kReductionRun : kStridedUnroll * kBlockThreads);
  if (!task.program->has_total) consider_tiles(assignment);
  return assignment;
}

void LaunchPacker::pack(std::span<const Task> wave, const std::function<void(const Launch&)>& start) {
  assignments_.clear();
  for (const Task& task : wave) assignments_.push_back(assignment_of(task));
  if (!std::ranges::is_sorted(assignments_, {}, kernel_of)) std::ranges::sort(assignments_, {}, kernel_of);
  for (auto first = assignments_.begin(); first != assignments_.end();) {
    const auto last = std::ranges::upper_bound(first, assignments_.end(), kernel_of(*first), {}, kernel_of);
    pack_group({first, last}, start);
    first = last;
  }
}

void LaunchPacker::pack_group(std::span<const Assignment> group, const std::function<void(const Launch&)>& start) {
  Launch launch{.program = group[0].task->program, .variant = group[0].variant, .table = table_.data()};
  const Record record = record_of(*launch.program, launch.variant);
  const auto capacity = [&] {
    return static_cast<size_t>((launch.variant.table_words() - kHeaderWords) / record.words());
  };
  launch.variant.long_table = group.size() > kMostShortLaunches * capacity();

  while (!group.empty()) {
    launch.tasks = launch.blocks = 0;
    for (const Assignment& assignment : group.first(std::min(group.size(), capacity()))) {
      if (assignment.blocks > kMostBlocks - launch.blocks) break;
      launch.blocks += static_cast<unsigned>(assignment.blocks);
      write_record(&table_[kHeaderWords + launch.tasks++ * record.words()], record, assignment, launch.blocks);
    }
    if (launch.tasks == 0) {
      fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "{} on {} elements is more than one CUDA launch can hold",
           group[0].task->name, group[0].task->count);
    }
    table_[kTaskCountWord] = launch.tasks;
    start(launch);
    group = group.subspan(launch.tasks);
  }
}

}  // namespace foothill::cuda
