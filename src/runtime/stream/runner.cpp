#include "runtime/stream/runner.h"

#include <utility>

#include "runtime/stream/planning_policy.h"
#include "runtime/stream/sorted_batch.h"
#include "runtime/stream/spans.h"

namespace foothill::runtime {
namespace {

thread_local bool inside_host_step = false;

// With no memory to sort them, tasks can still run in turn.
std::optional<schedule::Waves> waves_of(std::span<const Task> tasks, schedule::JoinedPrograms* programs) try {
  return schedule::fuse(tasks, programs);
} catch (const std::bad_alloc&) {
  return std::nullopt;
}

}  // namespace

template <class Work>
void Runner::keeping_failure(Work work) noexcept try {
  work();
} catch (...) {
  if (!failure_) failure_ = std::current_exception();
}

bool in_host_step() { return inside_host_step; }

Runner::Runner(const Processor& processor, bool fuse, Track track)
    : backend_(processor.backend),
      queue_(backend_->make_queue(processor.ordinal)),
      grain_(backend_->fusion_grain()),
      fuses_(fuse),
      track_(std::move(track)) {}

void Runner::run(const Batch& batch, std::span<const Task> tasks) {
  traces_ = is_traced();
  replayed_by_.reset();
  // A profiler gives each call a time of its own, as on a card.
  if (fuses_ && !(traces_ && track_.trace->is_collecting()) && worth_fusing(tasks, grain_)) {
    programs_.trim();
    if (const std::optional<schedule::Waves> waves = waves_of(tasks, &programs_))
      return run_waves(batch, tasks, *waves);
  }
  while (!tasks.empty()) {
    const std::span<const Task> call = first_call_of(tasks);
    const Trace::Time start = start_of_span();
    run_call(call);
    if (traces_) end_span(span_of(batch, call, call), start);
    tasks = tasks.subspan(call.size());
  }
}

void Runner::run_call(std::span<const Task> tasks) {
  const std::optional<schedule::Waves> waves = worth_waves(tasks, grain_) ? waves_of(tasks, nullptr) : std::nullopt;
  if (!waves) return keeping_failure([&] { queue_->run_in_turn(tasks); });
  for (size_t wave = 0; wave < waves->ends.size(); ++wave) keeping_failure([&] { queue_->run(waves->wave(wave)); });
}

void Runner::run_waves(const Batch& batch, std::span<const Task> queued, const schedule::Waves& waves) {
  std::vector<std::vector<Task>> queued_by_wave(traces_ ? waves.ends.size() : 0);
  for (size_t i = 0; traces_ && i < queued.size(); ++i) queued_by_wave[waves.wave_of[i]].push_back(queued[i]);
  for (size_t wave = 0; wave < waves.ends.size(); ++wave) {
    if (waves.wave(wave).empty()) continue;
    const Trace::Time start = start_of_span();
    keeping_failure([&] { queue_->run(waves.wave(wave)); });
    if (traces_) end_span(span_of(batch, queued_by_wave[wave], waves.wave(wave)), start);
  }
}

// The first replay runs as it is, which compiles its kernels and shows their failures.
void Runner::replay(const std::shared_ptr<const SortedBatch>& work) {
  if (traces_ || !backend_->is_asynchronous()) return run_sections(*work);
  if (!replays_.contains(work)) std::erase_if(replays_, [](const auto& each) { return each.first.expired(); });
  Replays& replays = replays_[work];
  if (++replays.count == 2) replays.recorded = queue_->record([&] { run_sections(*work); });
  replays.recorded ? replays.recorded() : run_sections(*work);
}

void Runner::run_sections(const SortedBatch& work) {
  for (const SortedBatch::Section& section : work.sections()) {
    if (traces_) {
      run_waves(work.batch(), section.recorded, section.waves);
    } else {
      for (const SortedBatch::Step& step : section.steps) {
        step.is_wave ? queue_->run(step.tasks) : queue_->run_in_turn(step.tasks);
      }
    }
    if (section.command != nullptr) run_command(work.batch(), *section.command);
  }
}

void Runner::run(const Batch& batch, const Command& command) {
  traces_ = is_traced();
  replayed_by_.reset();
  reach_ = command.reach.get();
  if (traces_ && is_replay(command)) replayed_by_ = span_of(batch, command).origin;
  run_command(batch, command);
}

void Runner::run_command(const Batch& batch, const Command& command) {
  if (std::holds_alternative<Fence>(command.action)) return;
  const Trace::Time start = start_of_span();
  if (const auto* copy = std::get_if<Copy>(&command.action)) {
    queue_->copy(*copy);
  } else if (const auto* fill = std::get_if<Fill>(&command.action)) {
    queue_->fill(*fill);
  } else if (const auto* stamp = std::get_if<Stamp>(&command.action)) {
    if (stamp->time) *stamp->time = queue_->timestamp();
  } else if (const auto* replayed = std::get_if<Replay>(&command.action)) {
    replay(replayed->work);
  } else if (const auto* group = std::get_if<GroupReplay>(&command.action)) {
    run_sections(*(*group->ran = group->work->current()));
  } else if (const auto* launch = std::get_if<Launch>(&command.action)) {
    // An earlier failure goes first, and the rest of a replay still runs.
    drain();
    keeping_failure([&] { queue_->launch(**launch, *reach_); });
  } else if (const auto* follow = std::get_if<Follow>(&command.action)) {
    queue_->follow(*follow->mark);
  } else {
    inside_host_step = true;  // Only the stream's own thread gets here, and it runs no other code of the user's.
    std::get<HostStep>(command.action)();
  }
  if (traces_) end_span(span_of(batch, command), start);
}

void Runner::drain() noexcept {
  keeping_failure([&] { queue_->finish(); });
}

void Runner::finish() {
  drain();
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

std::shared_ptr<const Mark> Runner::mark() {
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  return queue_->mark();
}

void Runner::end_span(Trace::Span span, Trace::Time start) {
  drain();
  span.track = track_.stream;
  span.device = track_.device;
  span.start = start;
  if (replayed_by_) span.origin = *replayed_by_;
  track_.trace->add(std::move(span));
}

}  // namespace foothill::runtime
