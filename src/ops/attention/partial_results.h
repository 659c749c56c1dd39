// Attention over some of the keys, and how such parts join.
#pragma once

#include "lower/values/kinds.h"
#include "ops/composite/composite.h"

namespace foothill::ops {

// All FLOAT. The statistics have one column.
struct PartialResult {
  Val result;
  SoftmaxStatistics statistics;

  Val log_sum_exp() const { return statistics.largest + log(statistics.total); }
};

// Scratch memory for one.
inline PartialResult partial_scratch(const Shape& shape) {
  const Val result = scratch(shape, kFloat);
  return {result, {scratch(result.shape_with(-1, 1), kFloat), scratch(result.shape_with(-1, 1), kFloat)}};
}

// Attention over the keys of both.
inline PartialResult merged(const PartialResult& a, const PartialResult& b) {
  const Val top = max(a.statistics.largest, b.statistics.largest);
  const auto share = [&](const SoftmaxStatistics& own) {
    return in_memory(own.total * select(equal(own.largest, top), 1, exp(own.largest - top)));
  };
  const Val first = share(a.statistics);
  const Val second = share(b.statistics);
  const Val total = first + second;
  return {select(total, (a.result * first + b.result * second) / total, 0), {top, total}};
}

// A sink is one more key for each head, with a given score and a value of zeros.
inline PartialResult with_sink(const PartialResult& part, const Val& scores) {
  return merged(part, {constant(0, kFloat), {scores.to(kFloat), constant(1, kFloat)}});
}

}  // namespace foothill::ops
