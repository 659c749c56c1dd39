#include "backend/cuda/launch/launch.h"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "acl/error_codes/rt_error_codes.h"
#include "core/error.h"

namespace foothill::cuda {
namespace {

constexpr int64_t kMostBlocks = INT32_MAX;
// A group that needs more short tables than this gets a kernel with the long one.
constexpr size_t kMostShortLaunches = 2;
// The top of a fault's key is its task's place in the wave.
constexpr int kPlaceShift = 52;
constexpr Word kLastPlace = 4095;

void write_layout(Word* words, const Record& record, const Assignment& assignment) {
  const Task& task = *assignment.task;
  for (int dim = 0; dim < record.dims; ++dim) {
    const size_t d = assignment.task_dim(dim);
    const auto steps = static_cast<Word>(assignment.steps(dim));
    words[record.extent(dim)] = task.extent(d);
    words[record.steps(dim)] = steps;
    words[record.reciprocal(dim)] =
        assignment.variant.wide || (d >= task.rank && !assignment.variant.taps) ? 0 : reciprocal_of(steps);
    for (int i = 0; i < record.operands; ++i) words[record.stride(i, dim)] = task.stride(i, d);
  }
}

// The interpreter goes by rows, then by instructions, and then by columns.
void write_fault_keys(Word* words, const Record& record, const Assignment& assignment, Word place) {
  const Task& task = *assignment.task;
  words[record.name()] = reinterpret_cast<uintptr_t>(task.name);
  words[record.first_key()] = std::min(place, kLastPlace) << kPlaceShift;
  words[record.instruction_key()] = task.extent_of(0, task.row_rank);
  for (int dim = 0; dim < assignment.variant.rank; ++dim) {
    const size_t d = assignment.task_dim(dim);
    words[record.key_stride(dim)] = task.extent_of(0, d) * (d < task.row_rank ? 1 : task.program->code.size());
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

void add_row_passes(Launch& launch, const Task& task) {
  const Program& program = *task.program;
  const int64_t length = task.extent_of(0, task.row_rank);
  const int64_t rows = task.count / length;
  const Word stages = stages_of(program).back();
  for (Word stage = 0; stage <= stages; ++stage) {
    if (stage < stages || stores_elements(program)) launch.passes.push_back({2 * stage, launch.blocks});
    if (stage < stages || stores_rows(program))
      launch.passes.push_back({2 * stage + 1, static_cast<unsigned>(divide_up(rows, kBlockWarps))});
  }
  launch.scratch_bytes = stages * rows * (divide_up(length, kReductionRun) + 1) * totals_bytes(program);
}

void add_merge_passes(Launch& launch, Word padded) {
  for (Word length = 2 * Word{kSortTile}; length <= padded; length *= 2) {
    for (Word distance = length / 2; distance >= kSortTile / 2; distance /= 2)
      launch.passes.push_back({length + distance, launch.blocks});
  }
  launch.scratch_bytes = size_t{launch.blocks} * kSortTile * sizeof(SortEntry);
}

void add_thinning_passes(Launch& launch, const Task& task) {
  const unsigned shrinks = thinning_bits(task.extent(task.rank));
  const int64_t rows = task.extent_of(sort::kFirstRow, task.rank);
  int64_t entries = int64_t{launch.blocks} * kSortTile;
  for (Word pass = 1; entries / rows > kSortTile; ++pass) {
    entries >>= shrinks;
    launch.passes.push_back({pass, static_cast<unsigned>(divide_up(entries, kSortTile))});
    if (pass <= 2) launch.scratch_bytes += entries * sizeof(SortEntry);
  }
}

// The files of kernel/ say what each walk does in its passes.
void plan_passes(Launch& launch, const Assignment& first) {
  const Variant variant = launch.variant;
  launch.passes.clear();
  launch.scratch_bytes = 0;
  if (variant.split && variant.walk == Walk::kRows) return add_row_passes(launch, *first.task);
  launch.passes.push_back({0, launch.blocks});
  if (variant.walk == Walk::kThinning) return add_thinning_passes(launch, *first.task);
  if (variant.split) return add_merge_passes(launch, Word{1} << first.detail);
  if (variant.walk == Walk::kReduce && launch.blocks > launch.tasks) {
    launch.passes.push_back({1, launch.tasks});
    launch.scratch_bytes = launch.blocks * static_cast<size_t>(size_of(launch.program->code.back().type));
  }
}

auto kernel_of(const Assignment& assignment) { return std::tuple(assignment.task->program->id, assignment.variant); }

}  // namespace

void LaunchPacker::add(const Task& task, size_t place) { entries_.push_back({assignment_of(task), place}); }

void LaunchPacker::pack(const std::function<void(const Launch&)>& start) {
  const auto kernel = [](const Entry& entry) { return kernel_of(entry.assignment); };
  if (!std::ranges::is_sorted(entries_, {}, kernel)) std::ranges::sort(entries_, {}, kernel);
  for (auto first = entries_.begin(); first != entries_.end();) {
    const auto last = std::ranges::upper_bound(first, entries_.end(), kernel(*first), {}, kernel);
    pack_group({first, last}, start);
    first = last;
  }
}

void LaunchPacker::pack_group(std::span<const Entry> group, const std::function<void(const Launch&)>& start) {
  Launch& launch = launch_;
  launch.program = group[0].assignment.task->program;
  launch.variant = group[0].assignment.variant;
  launch.table = table_.data();
  const Record record = record_of(*launch.program, launch.variant);
  const auto capacity = [&] {
    return static_cast<size_t>((launch.variant.table_words() - kHeaderWords) / record.words());
  };
  launch.variant.long_table = (launch.variant.split ? 1 : group.size()) > kMostShortLaunches * capacity();
  const size_t most_tasks = launch.variant.split ? std::min<size_t>(capacity(), 1) : capacity();

  while (!group.empty()) {
    launch.tasks = launch.blocks = 0;
    for (const auto& [assignment, place] : group.first(std::min(group.size(), most_tasks))) {
      if (assignment.blocks > kMostBlocks - launch.blocks) break;
      launch.blocks += static_cast<unsigned>(assignment.blocks);
      Word* words = &table_[kHeaderWords + launch.tasks++ * record.words()];
      write_record(words, record, assignment, launch.blocks);
      if (record.indexes) write_fault_keys(words, record, assignment, place);
    }
    const Assignment& first = group[0].assignment;
    if (launch.tasks == 0) {
      fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "{} on {} elements is more than one CUDA launch can hold",
           first.task->name, first.task->count);
    }
    table_[kTaskCountWord] = launch.tasks;
    plan_passes(launch, first);
    start(launch);
    group = group.subspan(launch.tasks);
  }
}

}  // namespace foothill::cuda
