// What the observer makes of the launch of a user's kernel.
#include "check/kernel_watch.h"
#include "runtime/observer/listeners.h"
#include "runtime/observer/observer.h"
#include "runtime/state.h"

namespace foothill::runtime::observer {

void watch(KernelLaunch& launch, std::vector<ByteRange> bounds, bool is_captured) {
  if (checker == nullptr) return;
  bounds.push_back(state().backend->hidden_addresses());
  launch.watcher = std::make_shared<check::KernelWatch>(*launch.kernel, std::move(bounds), checker->here(),
                                                        checker->strays(), !is_captured);
}

check::Work possible_work_of(const KernelLaunch& launch) {
  return launch.watcher ? static_cast<const check::KernelWatch&>(*launch.watcher).possible_work(launch) : check::Work();
}

void queued_launch(const StreamPointer& stream, const KernelLaunch& launch, const Stream* own) {
  if (!launch.watcher) return;
  const uint64_t position = stream->submitted();
  {
    const Unlocked unlocked;
    stream->wait_unless_held(position, own);
  }
  if (running() == nullptr || checker == nullptr) return;
  // Other threads may have made calls meanwhile.
  checker->enter(current_call());
  checker->report_strays();
  auto& watch = static_cast<check::KernelWatch&>(*launch.watcher);
  checker->queued(stream->id(), stream->has_reached(position) ? watch.take_work(launch) : watch.possible_work(launch));
}

}  // namespace foothill::runtime::observer
