#include "lower/plan_cache.h"

#include <algorithm>
#include <array>
#include <bit>

#include "core/hash.h"

namespace foothill::lower {
namespace {

// Enough for every call of a large model's step, and for an optimiser's calls on lists of ten thousand tensors.
constexpr size_t kMostEntries = 8192;
constexpr size_t kMostBytes = 64 << 20;
// With its layout, places, arguments and hazards.
constexpr size_t kBytesOfTask = 400;

// Two chains, since a long key would otherwise wait for one multiplication after another.
uint64_t hash_of(PlanCache::Key key) {
  uint64_t even = key.size();
  uint64_t odd = key.back();
  for (size_t i = 0; i + 1 < key.size(); i += 2) {
    even = mixed(even, key[i]);
    odd = mixed(odd, key[i + 1]);
  }
  return mixed(even, odd);
}

using AnswerKey = std::array<uint64_t, 4>;

AnswerKey key_of(uint64_t question_serial, const Value& answer) {
  const auto words = std::bit_cast<std::array<uint64_t, 2>>(answer);
  return {0, question_serial, words[0], words[1]};
}

}  // namespace

const std::shared_ptr<const Plan>* PlanCache::find(Key key, CallScalars scalars) {
  const Entry* entry = use(key);
  while (entry != nullptr && !entry->plan) entry = use(key_of(entry->serial, entry->question(scalars)));
  return entry != nullptr ? &entry->plan : nullptr;
}

void PlanCache::insert(Key key, CallScalars scalars, std::span<const Question> questions,
                       std::shared_ptr<const Plan> plan) {
  const size_t plan_bytes = plan->tasks.size() * kBytesOfTask + plan->bindings.size() * sizeof(Binding);
  if (key.size_bytes() + plan_bytes > kMostBytes) return;
  AnswerKey answer{};
  for (const Question& question : questions) {
    const Entry* known = use(key);
    const Entry& asking = known != nullptr ? *known : add({.key = {key.begin(), key.end()}, .question = question});
    answer = key_of(asking.serial, question(scalars));
    key = answer;
  }
  add({.key = {key.begin(), key.end()}, .plan = std::move(plan), .bytes = plan_bytes});
  // The answers to a question that goes are not found again, so they follow it in time.
  while (entries_.size() > kMostEntries || bytes_ > kMostBytes) erase(std::prev(entries_.end()));
}

const PlanCache::Entry* PlanCache::use(Key key) {
  const auto found = by_hash_.find(hash_of(key));
  if (found == by_hash_.end() || !std::ranges::equal(found->second->key, key)) return nullptr;
  entries_.splice(entries_.begin(), entries_, found->second);
  return &*found->second;
}

const PlanCache::Entry& PlanCache::add(Entry entry) {
  const uint64_t hash = hash_of(entry.key);
  if (const auto found = by_hash_.find(hash); found != by_hash_.end()) erase(found->second);
  entry.serial = ++last_serial_;
  entry.bytes += Key(entry.key).size_bytes();
  // All memory is taken before the entry is linked in, so that a lack of it leaves the cache whole.
  Entries added;
  added.push_back(std::move(entry));
  by_hash_.emplace(hash, added.begin());
  entries_.splice(entries_.begin(), added);
  bytes_ += entries_.front().bytes;
  return entries_.front();
}

void PlanCache::erase(Entries::iterator entry) {
  bytes_ -= entry->bytes;
  by_hash_.erase(hash_of(entry->key));
  entries_.erase(entry);
}

}  // namespace foothill::lower
