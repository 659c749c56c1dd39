// A stream: calls gather in a batch, which a thread of its own runs, or a caller who would otherwise sit and wait.
//
// An asynchronous back end compiles what fusion makes of a batch, so there the calls decide where a batch ends, and not
// the clock: their caller sends it to the device after any call that nothing can fuse with.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

#include "check/order.h"
#include "core/error.h"
#include "core/threads.h"
#include "runtime/stream/backlog.h"
#include "runtime/stream/batch.h"
#include "runtime/stream/busy_time.h"
#include "runtime/stream/failure.h"
#include "runtime/stream/runner.h"

namespace foothill::runtime {

// Empty for no limit.
using Deadline = std::optional<std::chrono::steady_clock::time_point>;

using StreamPointer = std::shared_ptr<Stream>;

// A call's place on a stream.
struct Point {
  StreamPointer stream;  // null for none
  uint64_t position = 0;
  std::shared_ptr<const Outcome> outcome{};
  check::Clock clock{};  // in check mode

  bool is_reached() const;
};

// Any thread may call it. Calls are numbered from 1 by their position.
class Stream : public std::enable_shared_from_this<Stream> {
 public:
  Stream(const Track& track, const Processor& processor, bool fuse, std::shared_ptr<Stop> stop,
         std::shared_ptr<BusyTime> busy_time);
  ~Stream() { close(); }

  int id() const { return id_; }
  int ordinal() const { return ordinal_; }

  // These return whether the batch is now due. Then the caller should send() it, or failing that wait for it. Work that
  // touches memory comes by way of submit.h.
  template <class AddTasks>
  bool submit(AddTasks add_tasks, const std::string& description) {
    const std::lock_guard lock(mutex_);
    start_thread();
    if (!description.empty()) pending_->describe_call(submitted_ + 1, description);
    const size_t tasks_before = pending_->tasks().size();
    pending_->add_call(submitted_ + 1, add_tasks);
    return submitted_one() || (asynchronous_ && ends_batch(tasks_before));
  }
  bool submit(Command command);
  // Later work waits for that point of another stream, and takes on the failure of the work before it.
  bool submit_wait(const Point& point, const char* name);
  // To an asynchronous device. Returns false if the batch is due because the queue is full.
  bool send();

  uint64_t submitted() const;
  // After all that it has been given so far.
  Point end();
  // Of the call that it is given next. It has no stream, so that call can hold it without keeping the stream alive.
  Point next_place() const;
  // Ends the gathering of the batch.
  void hurry();
  // Both hurry the work up to `position`.
  bool has_reached(uint64_t position);
  // If the program or another rank holds the work up for long, `while_held` is called now and then, and may throw.
  bool wait(uint64_t position, Deadline deadline = {}, void (*while_held)() = nullptr);
  // For a wait that a card would not make. It gives up on work that is held up by the program itself: at once if
  // that is the calling thread, in a function of the stream `own`, or a value whose write it has yet to queue, and
  // otherwise after a second.
  void wait_unless_held(uint64_t position, const Stream* own);
  // Whether that wait would give up now. `depth` counts the streams that have asked each other.
  bool is_held_before(uint64_t position, const Stream* own, int depth = 0) const;
  uint64_t last_conflict(const Footprint& bytes, bool to_write) const;

  // Until the result goes, and provided that nothing is submitted, the stream does not touch these bytes. It is empty
  // if the stream has work to do on them first, which is then hurried. Call nothing else of this stream meanwhile.
  using Pause = std::unique_lock<std::mutex>;
  std::optional<Pause> keep_off(std::span<const Footprint> footprints);
  // Adds the work that is under way to its device's busy time.
  void count_busy_time();

  // Whether a failure here stops all the streams of the context.
  void stop_on_failure(bool stops);
  Stop& stop() const { return *stop_; }
  // The first failure of the work before a point that has been reached, or of the work that this has waited for.
  std::optional<Failure> failure_before(const Point& point);
  // The same, for the program: the points that are made from now on no longer have it.
  std::optional<Failure> take_failure_before(const Point& point);

  // Runs what is queued and ends the thread. Nothing more may be submitted.
  void close();

 private:
  using Lock = std::unique_lock<std::mutex>;

  void start_thread() {
    if (!thread_.joinable()) thread_ = foothill::start_thread([this] { live(false); });
  }
  bool submitted_one();
  bool ends_batch(size_t tasks_before) const;
  bool has_work() const { return taken_ < submitted_ && !running_now_; }
  void hurry_locked();
  bool help(Lock& lock, uint64_t position);
  void live(bool resumes);
  void serve(Lock& lock);
  bool gather(Lock& lock);
  void run_pending(Lock& lock);
  void end_batch(Lock& lock);
  // Leaves out the commands up to `skipped`, and the tasks before them.
  void run_batch(const Batch& batch, const Command* skipped = nullptr);
  template <class Work>
  void attempt(const char* name, Work work);
  // In a handler of an exception, and with the lock.
  void note_exception(const char* name) { note_failure({std::current_exception(), id_, name}, completed_); }
  // With the lock.
  void note_failure(const Failure& failure, uint64_t last_sound);
  // Without it. The wait is the call at `position`, and has ended.
  void inherit(const Point& awaited, uint64_t position);
  void inherit_followed(uint64_t up_to = UINT64_MAX);
  // Whether work is to be dropped, which counts as its failure.
  bool drops_work();
  // Returns false if it has to be finish() instead.
  bool leave_mark(const char* name, uint64_t position);
  // Takes note of the marks that the device has passed.
  void catch_up();
  // With the lock, whenever the stream may have started or ceased to keep its device busy.
  void note_activity();

  const int id_;
  const int ordinal_;
  const bool asynchronous_;
  Runner runner_;
  Scratch scratch_;
  std::thread thread_;

  mutable std::mutex mutex_;
  std::condition_variable work_arrived_;
  std::condition_variable progressed_;
  std::unique_ptr<Batch> pending_ = std::make_unique<Batch>(scratch_);
  std::unique_ptr<Batch> running_ = std::make_unique<Batch>(scratch_);
  Backlog backlog_{scratch_};
  uint64_t submitted_ = 0;
  uint64_t taken_ = 0;
  uint64_t completed_ = 0;
  int64_t run_by_callers_ = 0;          // batches, since the thread last looked
  const Command* host_step_ = nullptr;  // that is running, or a kernel that polls
  mutable Deadline patience_ends_;      // with that step, from the first wait that it held up
  bool running_now_ = false;
  bool hurried_ = false;
  bool asleep_ = false;
  bool closing_ = false;

  const std::shared_ptr<BusyTime> busy_time_;
  std::optional<int64_t> busy_since_;

  const std::shared_ptr<Stop> stop_;
  bool stops_on_failure_ = false;
  std::shared_ptr<Outcome> outcome_ = std::make_shared<Outcome>();
  // The waits that an asynchronous device makes by itself, and their positions. It passes on no failure.
  std::deque<std::pair<Point, uint64_t>> followed_;
};

inline bool Point::is_reached() const { return !stream || stream->has_reached(position); }

}  // namespace foothill::runtime
