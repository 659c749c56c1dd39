#include "runtime/stream/stream.h"

#include <cxxabi.h>
#include <algorithm>
#include <utility>

namespace foothill::runtime {
namespace {

using namespace std::chrono_literals;

// Waking a thread costs more than a small call, so a stream in use is polled instead: its thread starts a batch that
// has not grown for one tick, or has gathered for long enough. After a few ticks without work it sleeps.
constexpr auto kTick = 1ms;
constexpr int kMostTicksGathering = 20;
constexpr int kTicksBeforeSleep = 3;
// Each tick takes a core from the work for a moment. So while callers keep running short batches themselves, the thread
// ticks more slowly.
constexpr auto kLongTick = 8ms;
constexpr int kManyBatches = 3;
// A function of the user's that holds up a wait for longer than this is taken to be waiting for the program.
constexpr auto kLongestFunction = 1s;
// On an asynchronous back end the thread starts a batch only if the program has gone quiet for this long.
constexpr auto kLongQuiet = 50ms;
constexpr size_t kMostUnsentTasks = 4096;
constexpr auto kMarkPoll = 50us;
constexpr auto kHeldPoll = 200ms;
// Waits for values can form a circle.
constexpr int kLongestChainOfWaits = 256;

bool wait_for_mark(const Mark& mark, Deadline deadline) {
  if (!deadline) mark.wait();
  for (; !mark.is_passed(); std::this_thread::sleep_for(kMarkPoll)) {
    if (deadline && std::chrono::steady_clock::now() >= *deadline) return false;
  }
  return true;
}

}  // namespace

Stream::Stream(const Track& track, const Processor& processor, bool fuse, std::shared_ptr<Stop> stop,
               std::shared_ptr<BusyTime> busy_time)
    : id_(track.stream),
      ordinal_(processor.ordinal),
      asynchronous_(processor.backend->is_asynchronous()),
      runner_(processor, fuse, track),
      scratch_(processor),
      busy_time_(std::move(busy_time)),
      stop_(std::move(stop)) {}

bool Stream::submit(Command command) {
  const std::lock_guard lock(mutex_);
  start_thread();
  command.position = submitted_ + 1;
  const bool is_event = std::holds_alternative<Stamp>(command.action);
  const bool on_host = std::holds_alternative<HostStep>(command.action);
  if (runner_.is_traced()) pending_->describe_call(command.position, "");
  pending_->add_command(std::move(command));
  const bool full = submitted_one();
  if (asynchronous_ ? on_host : is_event) hurry_locked();
  return full || (asynchronous_ && !on_host);
}

bool Stream::submit_wait(const Point& point, const char* name) {
  Lock other(point.stream->mutex_);
  std::shared_ptr<const Mark> mark = point.stream->backlog_.mark_after(point.position);
  other.unlock();
  const uint64_t position = submitted() + 1;
  Command command{.action = Follow{mark}, .awaited = Awaited(point.stream, point.position), .name = name};
  if (mark) {
    inherit_followed();
    const std::lock_guard lock(mutex_);
    followed_.emplace_back(point, position);
  } else {
    command.action = [this, point, position] {
      point.stream->wait(point.position);
      inherit(point, position);
    };
  }
  return submit(std::move(command));
}

bool Stream::ends_batch(size_t tasks_before) const {
  const std::span<const Task> tasks = pending_->tasks();
  return tasks.size() >= kMostUnsentTasks ||
         std::ranges::any_of(tasks.subspan(tasks_before), [](const Task& task) { return !task.program->plain; });
}

bool Stream::send() {
  Lock lock(mutex_);
  if (pending_->is_full()) return false;
  progressed_.wait(lock, [&] { return !running_now_ || running_->has_host_steps(); });
  if (!help(lock, submitted_)) hurry_locked();
  return true;
}

bool Stream::submitted_one() {
  ++submitted_;
  if (std::exchange(asleep_, false)) work_arrived_.notify_one();
  return pending_->is_full();
}

uint64_t Stream::submitted() const {
  const std::lock_guard lock(mutex_);
  return submitted_;
}

Point Stream::end() {
  const std::lock_guard lock(mutex_);
  return {shared_from_this(), submitted_, outcome_};
}

Point Stream::next_place() const {
  const std::lock_guard lock(mutex_);
  return {nullptr, submitted_ + 1, outcome_};
}

void Stream::hurry_locked() {
  if (taken_ < submitted_ && !std::exchange(hurried_, true)) work_arrived_.notify_one();
}

void Stream::hurry() {
  const std::lock_guard lock(mutex_);
  hurry_locked();
}

bool Stream::has_reached(uint64_t position) {
  const std::lock_guard lock(mutex_);
  if (position > taken_) hurry_locked();
  if (position > completed_) catch_up();
  return completed_ >= position;
}

void Stream::catch_up() {
  while (!backlog_.empty() && backlog_.oldest().mark->is_passed()) {
    try {
      backlog_.oldest().mark->report();
    } catch (const std::exception&) {
      note_exception(backlog_.oldest().name);
    }
    completed_ = std::max(completed_, backlog_.oldest().position);
    backlog_.drop_oldest();
    note_activity();
  }
}

// Runs the pending batch on the calling thread, if that is the quickest way to `position`.
bool Stream::help(Lock& lock, uint64_t position) {
  if (!has_work() || position != submitted_ || pending_->has_host_steps() || !has_ample_stack()) return false;
  ++run_by_callers_;
  run_pending(lock);
  return true;
}

bool Stream::is_held_before(uint64_t position, const Stream* own, int depth) const {
  Lock lock(mutex_);
  if (completed_ >= position || host_step_ == nullptr) return false;
  if (depth > kLongestChainOfWaits) return true;
  const Awaited awaited = host_step_->awaited;
  if (awaited.program) {
    const auto now = std::chrono::steady_clock::now();
    if (!patience_ends_) patience_ends_ = now + kLongestFunction;
    return this == own || now > *patience_ends_;
  }
  const uint64_t completed = completed_;
  lock.unlock();
  if (awaited.is_held) {
    const bool is_held = awaited.is_held(own, depth + 1);
    // Meanwhile the stream may have passed the wait, and reset the value.
    lock.lock();
    return is_held && completed_ == completed;
  }
  return awaited.stream && awaited.stream->is_held_before(awaited.position, own, depth + 1);
}

void Stream::wait_unless_held(uint64_t position, const Stream* own) {
  if (Lock lock(mutex_); completed_ < position) help(lock, position);
  while (!is_held_before(position, own) && !wait(position, std::chrono::steady_clock::now() + kLongTick)) {
  }
}

bool Stream::wait(uint64_t position, Deadline deadline, void (*while_held)()) {
  Lock lock(mutex_);
  while (completed_ < position) {
    if (const std::shared_ptr<const Mark> mark = backlog_.mark_after(position)) {
      lock.unlock();
      const bool passed = wait_for_mark(*mark, deadline);
      lock.lock();
      catch_up();
      if (passed) continue;
      break;
    }
    if (!deadline && help(lock, position)) continue;
    if (position > taken_) hurry_locked();
    const auto next_look = std::chrono::steady_clock::now() + kHeldPoll;
    if (deadline && *deadline <= next_look) {
      if (progressed_.wait_until(lock, *deadline) == std::cv_status::timeout) break;
    } else if (progressed_.wait_until(lock, next_look) == std::cv_status::timeout && while_held != nullptr) {
      lock.unlock();
      if (is_held_before(position, nullptr)) while_held();
      lock.lock();
    }
  }
  return completed_ >= position;
}

uint64_t Stream::last_conflict(const Footprint& bytes, bool to_write) const {
  const std::lock_guard lock(mutex_);
  if (completed_ == submitted_) return 0;
  const uint64_t position = std::max({backlog_.last_conflict(bytes, to_write), running_->last_conflict(bytes, to_write),
                                      pending_->last_conflict(bytes, to_write)});
  return position > completed_ ? position : 0;
}

void Stream::close() {
  Lock lock(mutex_);
  closing_ = true;
  std::thread thread = std::move(thread_);
  lock.unlock();
  work_arrived_.notify_one();
  if (thread.joinable()) thread.join();
  inherit_followed();
  // An event that was recorded here may keep this object for long.
  lock.lock();
  followed_.clear();
  scratch_.release();
}

// A host function may end its thread, as Python does with one that calls it too late. Another then carries on.
void Stream::live(bool resumes) try {
  Lock lock(mutex_);
  if (resumes) {
    const Command* ended = std::exchange(host_step_, nullptr);
    completed_ = ended->position;
    progressed_.notify_all();
    lock.unlock();
    run_batch(*running_, ended);
    end_batch(lock);
  }
  serve(lock);
} catch (const abi::__forced_unwind&) {
  run_on_own_thread([this] { live(true); });
  throw;
}

void Stream::serve(Lock& lock) {
  uint64_t seen = 0;
  for (int idle_ticks = 0; !closing_ || completed_ < submitted_;) {
    catch_up();
    if (std::exchange(seen, submitted_) != submitted_ || !backlog_.empty()) idle_ticks = 0;
    if (std::exchange(run_by_callers_, 0) >= kManyBatches && !closing_) {
      work_arrived_.wait_for(lock, kLongTick, [&] { return hurried_ || closing_; });
    } else if (has_work()) {
      if (gather(lock)) run_pending(lock);
    } else if (++idle_ticks <= kTicksBeforeSleep || closing_) {
      work_arrived_.wait_for(lock, kTick);
    } else {
      asleep_ = true;
      work_arrived_.wait(lock);
      asleep_ = false;
    }
  }
}

// Returns false if a caller has taken the batch meanwhile.
bool Stream::gather(Lock& lock) {
  const uint64_t batch = taken_;
  for (int ticks = 0; (asynchronous_ || ticks++ < kMostTicksGathering) && taken_ == batch;) {
    const uint64_t seen = submitted_;
    if (work_arrived_.wait_for(lock, asynchronous_ ? kLongQuiet : kTick, [&] { return hurried_ || closing_; }) ||
        seen == submitted_)
      break;
  }
  return taken_ == batch;
}

void Stream::run_pending(Lock& lock) {
  std::swap(pending_, running_);
  taken_ = submitted_;
  running_now_ = true;
  hurried_ = false;
  note_activity();
  for (catch_up(); backlog_.is_full(); catch_up()) {
    const std::shared_ptr<const Mark> oldest = backlog_.oldest().mark;
    lock.unlock();
    oldest->wait();
    lock.lock();
  }
  lock.unlock();
  run_batch(*running_);
  end_batch(lock);
}

void Stream::end_batch(Lock& lock) {
  lock.lock();
  if (backlog_.empty()) {
    running_->clear();
    completed_ = taken_;
  } else {
    backlog_.keep(running_, taken_);
  }
  running_now_ = false;
  note_activity();
  progressed_.notify_all();
  if (has_work()) work_arrived_.notify_one();
}

template <class Work>
void Stream::attempt(const char* name, Work work) {
  try {
    work();
  } catch (const abi::__forced_unwind&) {
    throw;
  } catch (...) {
    const std::lock_guard lock(mutex_);
    note_exception(name);
  }
}

bool Stream::leave_mark(const char* name, uint64_t position) {
  bool left = false;
  attempt(name, [&] {
    Backlog::Entry entry{runner_.mark(), position, name};
    const std::lock_guard lock(mutex_);
    backlog_.add(std::move(entry));
    progressed_.notify_all();
    left = true;
  });
  return left;
}

void Stream::run_batch(const Batch& batch, const Command* skipped) {
  size_t done = skipped != nullptr ? skipped->tasks_before : 0;
  const char* unfinished = nullptr;  // the first call whose work may still be under way
  const auto run_tasks = [&](size_t end) {
    const std::span<const Task> tasks = batch.tasks().subspan(done, end - done);
    done = end;
    if (tasks.empty() || drops_work()) return;
    if (unfinished == nullptr) unfinished = tasks[0].name;
    attempt(tasks[0].name, [&] { runner_.run(batch, tasks); });
  };
  // Returns false if the work is done, and true if the device has it and a mark follows.
  const auto end_work = [&](uint64_t position, bool may_mark) {
    const char* name = std::exchange(unfinished, nullptr);
    if (name == nullptr) return false;
    if (asynchronous_ && may_mark && leave_mark(name, position)) return true;
    attempt(name, [&] { runner_.finish(); });
    return false;
  };
  const auto publish = [&](uint64_t position, const Command* host_step, bool may_mark) {
    if (end_work(position, may_mark)) return;
    const std::lock_guard lock(mutex_);
    catch_up();
    completed_ = position;
    host_step_ = host_step;
    patience_ends_.reset();
    note_activity();
    progressed_.notify_all();
  };

  for (const Command& command :
       batch.commands().subspan(skipped != nullptr ? skipped + 1 - batch.commands().data() : 0)) {
    run_tasks(command.tasks_before);
    const bool is_event = std::holds_alternative<Stamp>(command.action);
    const bool on_host = may_hold_stream(command);
    // The work of earlier batches may be under way too.
    if (on_host && asynchronous_ && unfinished == nullptr) unfinished = command.name;
    // Nothing may leave the device before it is known whether the work so far has failed.
    if (!asynchronous_) end_work(command.position - 1, false);
    if (on_host) publish(command.position - 1, &command, false);
    if (on_host && asynchronous_) inherit_followed();
    if (unfinished == nullptr) unfinished = command.name;
    if (!drops_work() || is_event || command.passes_on_failure)
      attempt(command.name, [&] { runner_.run(batch, command); });
    if (is_event || on_host) publish(command.position, nullptr, is_event);
    // A kernel's failure may stop the work behind it.
    if (command.reach) end_work(command.position, false);
  }
  run_tasks(batch.tasks().size());
  end_work(taken_, true);
}

}  // namespace foothill::runtime
