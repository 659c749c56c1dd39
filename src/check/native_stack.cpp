// Unwinding takes about a microsecond for each frame, which is far more than the call that is being checked. So a
// thread remembers where it found each return address. From one stack pointer on, a return address tells where the next
// one lies, and following that is a walk down a tree.
#include "check/native_stack.h"

#include <unwind.h>

#include <cstdint>
#include <memory>
#include <set>
#include <unordered_map>

namespace foothill::check {
namespace {

constexpr size_t kDeepest = 160;

struct Unwound {
  NativeStack addresses;
  std::vector<const void* const*> slots;  // where x86 keeps each
  size_t interrupted = 0;                 // the first frame that a signal stopped
};

Unwound unwind() {
  Unwound found;
  found.addresses.reserve(kDeepest);
  found.slots.reserve(kDeepest);
  const auto note = [](_Unwind_Context* context, void* argument) {
    auto& into = *static_cast<Unwound*>(argument);
    int was_interrupted = 0;
    const uintptr_t address = _Unwind_GetIPInfo(context, &was_interrupted);
    if (address == 0) return _URC_END_OF_STACK;
    if (was_interrupted != 0 && into.interrupted == 0) into.interrupted = into.addresses.size();
    // A return address is just past its instruction, so this one is made to look the same.
    into.addresses.push_back(reinterpret_cast<const void*>(address + (was_interrupted != 0 ? 1 : 0)));
    into.slots.push_back(reinterpret_cast<const void* const*>(_Unwind_GetCFA(context)) - 1);
    return into.addresses.size() < kDeepest ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(note, &found);
  return found;
}

const NativeStack* interned(const NativeStack& stack) {
  static auto& all = *new std::set<NativeStack>;
  return &*all.insert(stack).first;
}

__attribute__((no_sanitize("address", "thread"))) const void* content_of(const void* const* slot) { return *slot; }

struct Branch {
  const void* const* slot = nullptr;  // of the next return address
  bool varies = false;                // that is not always in one place, as after alloca
  const NativeStack* stack = nullptr;
  std::vector<std::pair<const void*, std::unique_ptr<Branch>>> next;

  Branch* follow(const void* address) const {
    for (const auto& [known, branch] : next) {
      if (known == address) return branch.get();
    }
    return nullptr;
  }
};

// What lies below `floor` is gone by the next look.
void remember(Branch* branch, const Unwound& found, const NativeStack* stack, const void* floor) {
  for (size_t i = 0; i < found.slots.size(); ++i) {
    if (found.slots[i] < floor) continue;
    if (branch->slot == nullptr && branch->stack == nullptr) branch->slot = found.slots[i];
    branch->varies |= branch->slot != found.slots[i] || content_of(found.slots[i]) != found.addresses[i];
    if (branch->varies) return;
    Branch* known = branch->follow(found.addresses[i]);
    branch = known != nullptr ? known
                              : branch->next.emplace_back(found.addresses[i], std::make_unique<Branch>()).second.get();
  }
  branch->stack = stack;
}

using Roots = std::unordered_map<const void*, Branch>;  // by stack pointer

// Null once the thread's objects have been destroyed.
Roots* roots_of_thread() {
  thread_local bool has_ended = false;
  struct Owner {
    Roots roots;
    ~Owner() { has_ended = true; }
  };
  if (has_ended) return nullptr;
  thread_local Owner owner;
  return &owner.roots;
}

}  // namespace

[[gnu::noinline]] const NativeStack* native_stack() {
  Roots* roots = roots_of_thread();
  if (roots == nullptr) return interned(unwind().addresses);
  const void* floor = __builtin_frame_address(0);
  Branch& root = (*roots)[floor];
  const Branch* branch = &root;
  while (branch != nullptr && branch->slot != nullptr && !branch->varies)
    branch = branch->follow(content_of(branch->slot));
  if (branch != nullptr && branch->stack != nullptr && !branch->varies) return branch->stack;

  const Unwound found = unwind();
  const NativeStack* stack = interned(found.addresses);
  remember(&root, found, stack, floor);
  return stack;
}

const NativeStack* interrupted_stack() {
  const Unwound found = unwind();
  return interned({found.addresses.begin() + static_cast<ptrdiff_t>(found.interrupted), found.addresses.end()});
}

}  // namespace foothill::check
