// The kinds of finding.
#pragma once

#include <array>
#include <string_view>

#include "core/error.h"

namespace foothill::check {

struct Kind {
  Mistake mistake;
  std::string_view name;
  bool is_error;
  std::string_view fix;
};

inline constexpr auto kKinds = std::to_array<Kind>({
    {Mistake::kMissingSync, "missing-sync", true,
     "call aclrtSynchronizeStream first, or queue this on the same stream"},
    {Mistake::kStreamRace, "stream-race", true,
     "order the streams with aclrtRecordEvent after the first call and aclrtStreamWaitEvent before the second"},
    {Mistake::kWorkspace, "workspace", true,
     "allocate the size that phase one returned, and keep one workspace for each stream"},
    {Mistake::kDeadHandle, "dead-handle", true,
     "use a handle only until it is destroyed, and an executor once unless it is repeatable"},
    {Mistake::kOutOfBounds, "out-of-bounds", true,
     "keep the shape, strides, offset and byte count inside one live block from aclrtMalloc, or inside mapped memory; "
     "in a kernel, mask what lies outside"},
    {Mistake::kUninitialized, "uninitialized", true,
     "copy to the memory or fill it first: aclrtMalloc does not clear it"},
    {Mistake::kHostAccess, "host-access", true,
     "copy the bytes with aclrtMemcpy: the host cannot reach a card's memory"},
    {Mistake::kWrongDevice, "wrong-device", true,
     "copy the tensor to the stream's device, or call aclrtDeviceEnablePeerAccess first"},
    {Mistake::kNotFinite, "not-finite", true, "look at the values of its inputs, or suppress it if this is meant"},
    {Mistake::kCollective, "collective", true, "make every rank call the same collectives, in the same order"},
    {Mistake::kNotPortable, "not-portable", false,
     "change the call before it runs on a card, where it may fail or give other results"},
    {Mistake::kLeak, "leak", false, "destroy or free it before aclFinalize"},
    {Mistake::kNone, "unproven", true,
     "change the call to one that `foothill ops NAME` has evidence for, or ask a card with `foothill probe`"},
});

// It is no mistake, and so a finding only for a user who asks for that.
inline constexpr const Kind& kUnproven = kKinds.back();

inline const Kind& kind_of(Mistake mistake) { return kKinds[static_cast<size_t>(mistake) - 1]; }

}  // namespace foothill::check
