#include "lower/values/proxy.h"

#include "lower/planning/scheduler.h"

namespace foothill::lower {

Val proxy(Shape shape, DType type, Conversions conversions) {
  const Val before = produced(std::move(shape), type, conversions.load);
  Node node = *before.node();
  node.view.proxy = std::make_shared<Proxy>(Proxy{std::move(conversions)});
  return {make_node(std::move(node)), before.shape()};
}

Val destination_of(const Val& target, bool overwrites) {
  const std::shared_ptr<Proxy> proxy = target.node()->view.proxy;
  if (!proxy) return target;
  Node node = *target.node();
  if (!proxy->after) {
    const std::shared_ptr<Intermediate> before = node.view.intermediate;
    proxy->after = scratch(before->shape, before->type);
    // The elements of a target are distinct, so one of this size covers them all.
    const bool whole =
        node.opcode == Opcode::kLoad && node.type == before->type && target.count() == proxy->after->count();
    if (!overwrites || !whole) proxy->conversions.load(*proxy->after);
    Scheduler::current().before_step_ends([proxy, before] {
      proxy->conversions.save(*std::exchange(proxy->after, std::nullopt));
      Scheduler::current().cut();
      *before = {.shape = before->shape, .type = before->type, .produce = proxy->conversions.load};
    });
  }
  node.view.proxy = nullptr;
  node.view.intermediate = proxy->after->node()->view.intermediate;
  return {std::make_shared<const Node>(std::move(node)), target.shape()};
}

}  // namespace foothill::lower
