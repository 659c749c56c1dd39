// What a Val is made of: a graph of instructions whose leaves are views of memory.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "lower/plan.h"
#include "lower/values/shape.h"

namespace foothill::lower {

class Val;
struct Node;
struct Proxy;
using NodePointer = std::shared_ptr<const Node>;

// A shape whose elements fall into rows, which run along some of its axes.
struct Domain {
  Shape shape;
  unsigned row_axes = 0;  // a bit for each, and none has size 1

  bool is_row_axis(size_t axis) const { return (row_axes >> axis & 1U) != 0; }
  bool operator==(const Domain&) const = default;
};

// A reduction or a scan.
struct RowWork {
  Opcode opcode{};
  Primitive primitive{};
  NodePointer input;
  Domain domain;
};

// A dense array that is no tensor of the call. It takes scratch memory only if some task has to read it from there.
struct Intermediate {
  Shape shape;
  DType type{};
  // While one of these is set, nothing has computed it yet.
  std::optional<RowWork> row_work{};
  std::function<void(const Val& target)> produce{};
  std::optional<size_t> block{};  // of scratch memory

  bool pending() const { return row_work || produce; }
};

struct View {
  uint32_t binding = Place::kNowhere;
  std::shared_ptr<Intermediate> intermediate{};
  int64_t offset = 0;
  Shape strides{};                 // of the last axes; those before have the stride 0
  std::shared_ptr<Proxy> proxy{};  // if it is a view of one

  int64_t stride(size_t axis, size_t rank) const {
    return axis + strides.size() < rank ? 0 : strides[axis + strides.size() - rank];
  }
  bool same_memory(const View& other) const { return binding == other.binding && intermediate == other.intermediate; }
  bool has_strides(Dims wanted) const;
};

struct IndexedAxis {
  int64_t extent = 0;
  int64_t stride = 0;
};

struct Node {
  Opcode opcode{};
  DType type{};
  Primitive primitive{};
  bool narrows = false;  // a kConvert that is ProgramBuilder::narrow
  uint64_t serial = 0;   // programs keep the order in which the operator wrote its formula
  std::vector<NodePointer> inputs{};
  View view{};                         // of a load, a gather or a position
  ArgumentSource source{};             // of an argument or a constant
  std::vector<IndexedAxis> indexed{};  // what each input of a gather steps along
  mutable uint64_t last_search = 0;    // by nodes_under(), which has then met it

  bool has_view() const { return opcode == Opcode::kLoad || opcode == Opcode::kGather || opcode == Opcode::kPosition; }
  // The reduction or scan that it loads, if that is still to be computed.
  const RowWork* row_work() const {
    return view.intermediate && view.intermediate->row_work ? &*view.intermediate->row_work : nullptr;
  }
};

// Gives it the next serial.
NodePointer make_node(Node node);

// Every node under the roots once, inputs before their users. The input of a pending reduction or scan counts as an
// input of the load of its result, if `enter` says so.
std::vector<const Node*> nodes_under(std::span<const NodePointer> roots,
                                     const std::function<bool(const Node&)>& enter = {});

}  // namespace foothill::lower
