// What an operator does with its Vals. Each of these adds to the plan of the call that is being planned.
//
// A target is a view of one of the call's tensors or of scratch(), or what pick() or take() gives of one. Values
// broadcast to it and convert to its type.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lower/values/val.h"

namespace foothill::lower {

// Where the target names an element twice, the last value wins.
void store(const Val& target, const Val& value);
// Combines in the order of the elements, so the target may name one several times. Its type is a compute type.
void accumulate(const Val& target, const Val& value, Primitive primitive = Primitive::kAdd);

// Scratch memory that holds the value from now on, and can be stored to.
Val stored_copy(const Val& value);

enum class Order : uint8_t { kElements, kMemory };
// Combines all of `value`, which is not empty, into a target of one element.
void store_total(const Val& target, Primitive primitive, const Val& value, Order order);

// For shapes that depend on data: phase two waits for the INT64 `count`, and gives it to the outputs' descriptors.
void report_size(const Val& count, std::vector<Resized> outputs);

// Calls body(0), body(1) and so on up to `count`, but plans only a few of them, however many there are. Apart from the
// first and the last, each body(i) must do what body(i - period) does, to views that lie the same distance further on.
// What one leaves for the next must be in scratch memory that they share.
void repeat(int64_t count, int64_t period, const std::function<void(int64_t)>& body);

// Until this is called, reads of the call's tensors give what they held before, whatever has been stored.
void end_step();

// For check mode: Foothill computes the call, although a card may not.
void note_not_portable(std::string text);

}  // namespace foothill::lower
