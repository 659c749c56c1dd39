// Remembers plans by a key of words, so that a repeated call costs a hash and a comparison.
//
// The values of scalars are no part of a key. If a plan depends on something about them, its key leads to a question,
// and each answer that has been seen leads on to a plan, or to the next question.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "lower/plan.h"

namespace foothill::lower {

// All the scalars of a call.
using CallScalars = std::span<const Scalar* const>;
using Question = std::function<Value(CallScalars)>;

class PlanCache {
 public:
  // Its first word is not 0.
  using Key = std::span<const uint64_t>;

  // Null if there is none. Valid until the next insert().
  const std::shared_ptr<const Plan>* find(Key key, CallScalars scalars);
  // `questions` are those that making the plan asked, in order. To make room, the least recently used plans go.
  void insert(Key key, CallScalars scalars, std::span<const Question> questions, std::shared_ptr<const Plan> plan);

 private:
  struct Entry {
    std::vector<uint64_t> key;
    std::shared_ptr<const Plan> plan{};  // or else a question
    Question question{};
    uint64_t serial = 0;  // stands for the key in those of the answers
    size_t bytes = 0;
  };
  using Entries = std::list<Entry>;

  const Entry* use(Key key);
  const Entry& add(Entry entry);
  void erase(Entries::iterator entry);

  Entries entries_;  // the most recently used first
  std::unordered_map<uint64_t, Entries::iterator> by_hash_;
  size_t bytes_ = 0;
  uint64_t last_serial_ = 0;
};

}  // namespace foothill::lower
