#include "runtime/stream/runner.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

namespace foothill::runtime {
namespace {

// The tensors of one list are worth sorting into waves, for the threads to share, well before they are worth fusing.
constexpr int64_t kListGrainDivisor = 8;
// Just above the grain, a plan that finds nothing costs a sixth of the work. So after a run of those, up to 31 batches
// go unplanned, unless their tasks are this many times larger.
constexpr int64_t kNegligiblePlanning = 16;
constexpr int kLongestFruitlessRun = 6;
// A task that starts early is left out of the plan, so only a plan of many shows that it had nothing to join.
constexpr size_t kManyTasks = 16;
constexpr int kLongStreak = 3;
constexpr size_t kMostTracedCalls = 64;

thread_local bool inside_host_step = false;

bool worth_planning(std::span<const Task> tasks, int64_t grain) {
  int64_t shortfall = grain * std::ssize(tasks);
  for (size_t i = 0; i < tasks.size() && shortfall > 0; ++i) shortfall -= tasks[i].count;
  return tasks.size() > 1 && shortfall <= 0;
}

}  // namespace

bool in_host_step() { return inside_host_step; }

Runner::Runner(const Processor& processor, bool fuse, std::shared_ptr<Trace> trace, int track)
    : backend_(processor.backend),
      queue_(backend_->make_queue(processor.ordinal)),
      fuse_(fuse),
      grain_(backend_->fusion_grain()),
      trace_(std::move(trace)),
      track_(track) {}

void Runner::preview(std::span<const Task> tasks) noexcept {
  first_has_started_ = nothing_to_fuse_ == kLongStreak && tasks.size() == 1 && !trace_ && queue_->start(tasks[0]);
}

void Runner::run(const Batch& batch, std::span<const Task> tasks) {
  const int streak = std::min(std::exchange(nothing_to_fuse_, 0) + 1, kLongStreak);
  if (batch.tasks().size() == 1) nothing_to_fuse_ = streak;
  if (std::exchange(first_has_started_, false)) {
    queue_->finish();
    tasks = tasks.subspan(1);
  }
  if (fuse_ && worth_planning(tasks, grain_)) {
    if (batches_to_skip_ == 0 || worth_planning(tasks, grain_ * kNegligiblePlanning)) {
      if (run_fused(batch, tasks) == tasks.size() && tasks.size() >= kManyTasks) nothing_to_fuse_ = streak;
      return;
    }
    --batches_to_skip_;
  }
  while (!tasks.empty()) {
    size_t size = 1;
    while (size < tasks.size() && tasks[size].call == tasks[0].call) ++size;
    const Trace::Time start = trace_ ? Trace::now() : Trace::Time();
    run_call(tasks.first(size));
    if (trace_) trace_tasks(batch, tasks.first(size), tasks.first(size), start);
    tasks = tasks.subspan(size);
  }
}

void Runner::run_call(std::span<const Task> tasks) {
  if (!worth_planning(tasks, grain_ / kListGrainDivisor)) return queue_->run_in_turn(tasks);
  const schedule::Waves waves = schedule::fuse(tasks, nullptr);
  for (size_t wave = 0; wave < waves.ends.size(); ++wave) queue_->run(waves.wave(wave));
}

size_t Runner::run_fused(const Batch& batch, std::span<const Task> tasks) {
  const schedule::Waves waves = schedule::fuse(tasks, &programs_);
  fruitless_ = waves.ends.size() < tasks.size() ? 0 : std::min(fruitless_ + 1, kLongestFruitlessRun);
  batches_to_skip_ = fruitless_ > 0 ? (1 << (fruitless_ - 1)) - 1 : 0;
  std::vector<std::vector<Task>> queued(trace_ ? waves.ends.size() : 0);
  for (size_t i = 0; trace_ && i < tasks.size(); ++i) queued[waves.wave_of[i]].push_back(tasks[i]);
  for (size_t wave = 0; wave < waves.ends.size(); ++wave) {
    if (waves.wave(wave).empty()) continue;
    const Trace::Time start = trace_ ? Trace::now() : Trace::Time();
    queue_->run(waves.wave(wave));
    if (trace_) trace_tasks(batch, queued[wave], waves.wave(wave), start);
  }
  return waves.tasks.size();
}

void Runner::trace_tasks(const Batch& batch, std::span<const Task> queued, std::span<const Task> passes,
                         Trace::Time start) {
  const bool fused = passes.size() < queued.size();
  Trace::Span span{.track = track_,
                   .category = fused ? "fused" : "operator",
                   .start = start,
                   .tasks = queued.size(),
                   .passes = passes.size()};
  std::vector<std::string_view> names;
  for (size_t i = 0; i < queued.size(); ++i) {
    if (i > 0 && queued[i].call == queued[i - 1].call) continue;
    if (span.calls.size() < kMostTracedCalls) span.calls.push_back(batch.description(queued[i].call));
    if (std::ranges::find(names, queued[i].name) == names.end()) names.emplace_back(queued[i].name);
  }
  span.name = fmt::format("{}{}", fused ? "fused: " : "", fmt::join(names, " + "));
  for (const Task& pass : passes) span.bytes += pass.traffic();
  queue_->finish();
  trace_->add(span);
}

void Runner::run(const Command& command) {
  Trace::Span span{.track = track_, .start = trace_ ? Trace::now() : Trace::Time()};
  if (const auto* copy = std::get_if<Copy>(&command.action)) {
    queue_->copy(*copy);
    span.category = "copy";
    span.bytes = static_cast<int64_t>(copy->width * copy->rows);
  } else if (const auto* fill = std::get_if<Fill>(&command.action)) {
    queue_->fill(*fill);
    span.category = "fill";
    span.bytes = static_cast<int64_t>(fill->bytes);
  } else if (const auto* stamp = std::get_if<Stamp>(&command.action)) {
    if (stamp->time) *stamp->time = queue_->timestamp();
    span.category = "event";
  } else {
    inside_host_step = true;  // Only the stream's own thread gets here, and it runs no other code of the user's.
    std::get<HostStep>(command.action)();
    span.category = "wait";
  }
  if (!trace_) return;
  queue_->finish();
  span.name = command.name;
  trace_->add(span);
}

}  // namespace foothill::runtime
