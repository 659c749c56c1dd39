#include "lower/values/collectives.h"

#include <numeric>

#include "lower/planning/scheduler.h"
#include "lower/values/effects.h"

namespace foothill::lower {
namespace {

// The sizes are in elements.
Val exchanged(Collective::Kind kind, const NamedGroup& group, const Val& x, const Shape& result, const Shape& sent,
              const Shape& received) {
  const Val source = stored_copy(x);
  Val target = scratch(result, x.type());
  // The ranks of an all-to-all may have different numbers of rows.
  const Dims agreed = Dims(x.shape()).subspan(kind == Collective::Kind::kAllToAll ? 1 : 0);
  end_step();
  Scheduler::current().plan().add_collective({.kind = kind,
                                              .group = std::string(group.name),
                                              .type = x.type(),
                                              .agreed = fmt::format("{} {}", name_of(x.type()), to_text(agreed)),
                                              .sent = {.counts = {sent.begin(), sent.end()}},
                                              .received = {.counts = {received.begin(), received.end()}}},
                                             *source.node()->view.intermediate, *target.node()->view.intermediate);
  return target;
}

Shape same_for_each_rank(const NamedGroup& group, int64_t count) {
  Shape counts(static_cast<size_t>(group.ranks), count);
  return counts;
}

}  // namespace

Val all_reduce(const NamedGroup& group, const Val& x) {
  Shape shares = same_for_each_rank(group, x.count() / group.ranks);
  for (int64_t rank = 0; rank < x.count() % group.ranks; ++rank) ++shares[rank];
  return exchanged(Collective::Kind::kAllReduce, group, x, x.shape(), shares, shares);
}

Val reduce_scatter(const NamedGroup& group, const Val& x) {
  const Shape shares = same_for_each_rank(group, x.count() / group.ranks);
  return exchanged(Collective::Kind::kReduceScatter, group, x, x.shape_with(0, x.size(0) / group.ranks), shares,
                   {shares[0]});
}

Val all_gather(const NamedGroup& group, const Val& x) {
  return exchanged(Collective::Kind::kAllGather, group, x, x.shape_with(0, product(x.size(0), group.ranks)),
                   {x.count()}, same_for_each_rank(group, x.count()));
}

Val all_to_all(const NamedGroup& group, const Val& x, const Shape& rows_sent, const Shape& rows_received) {
  const auto in_elements = [&](Shape rows) {
    for (int64_t& count : rows) count = count_of(x.shape_with(0, count));
    return rows;
  };
  const Shape result = x.shape_with(0, std::accumulate(rows_received.begin(), rows_received.end(), int64_t{0}));
  return exchanged(Collective::Kind::kAllToAll, group, x, result, in_elements(rows_sent), in_elements(rows_received));
}

void barrier(const NamedGroup& group) { all_gather(group, scratch({0}, DType::kInt8)); }

}  // namespace foothill::lower
