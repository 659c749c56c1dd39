// The values of a task's code that no data decides, such as the indices of a flip, worked out on the host.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "ir/task.h"

namespace foothill::check {

// A bit for each of a task's walked dimensions.
using DimSet = uint32_t;

class KnownValues {
 public:
  // `earlier` are the tasks of its call that run before it, one of which may fill a table of indices.
  KnownValues(const Task& task, std::span<const Task> earlier);

  // The dimensions along which the value changes, or nothing if data decides it.
  std::optional<DimSet> dims_of(ValueId value);
  // For element n of the task, once dims_of() has had an answer. Needs a DefaultFloatMode.
  Value at(ValueId value, int64_t n);
  bool holds(ValueId condition, int64_t n) {
    return convert(at(condition, n), task_.program->code[condition].type, DType::kBool) != Value();
  }

 private:
  // What a load reads: `value` of an earlier task, from its element `first` on.
  struct Table {
    std::unique_ptr<KnownValues> filler;
    ValueId value = 0;
    int64_t first = 0;
  };
  struct Entry {
    bool is_examined = false;
    std::optional<DimSet> dims;
    Table table;
    int64_t element = -1;  // that `value` is of
    Value value;
  };

  std::optional<DimSet> examine(ValueId value);
  Table table_of(size_t slot) const;
  DimSet moving_dims(size_t slot) const;
  Value compute(ValueId value, int64_t n);

  const Task& task_;
  std::span<const Task> earlier_;
  std::vector<Entry> entries_;
};

}  // namespace foothill::check
