// LSTM and GRU of any number of layers, with PyTorch's order of parameters.
#include "ops/composite/fields.h"
#include "ops/recurrent/families.h"
#include "ops/recurrent/run.h"

namespace foothill::ops {
namespace {

// Its runs go layer by layer, and forwards before backwards. Sequences are [time, batch, feature].
class Network {
 public:
  Network(Cell cell, const In& input, const std::vector<In>& parameters, const std::vector<In>& starts,
          OptionalIn batch_sizes, bool has_biases, Int64 layers, bool is_bidirectional, bool is_batch_first)
      : cell_(std::move(cell)),
        input_(input),
        parameters_(parameters),
        per_run_(has_biases ? 4 : 2),
        directions_(is_bidirectional ? 2 : 1),
        runs_(directions_ * require_between(layers, 1, INT32_MAX)),
        is_batch_first_(is_batch_first),
        x_(batch_sizes ? unpacked(input, *batch_sizes, is_batch_first) : whole(input, is_batch_first)) {
    if (batch_sizes)
      live_ = stored_copy((positions(batch()) < batch_sizes->to(kInt64).unsqueeze(1)).to(kBool)).unsqueeze(2);
    require_between("the length of params", std::ssize(parameters), runs_ * per_run_, runs_ * per_run_);
    require_rank(parameters[1], 2);
    require_not_empty(parameters[1]);
    hidden_ = parameters[1].size(1);
    for (int64_t p = 0; p < std::ssize(parameters); ++p) {
      const int64_t features = p / per_run_ < directions_ ? x_.size(2) : directions_ * hidden_;
      const Shape matrix{cell_.gates * hidden_, p % per_run_ == 0 ? features : hidden_};
      require_shape(parameters[p], p % per_run_ < 2 ? matrix : Shape{matrix[0]});
      require_same_type(parameters[p], input);
    }
    if (!starts.empty())
      require_between("the length of hx", std::ssize(starts), std::ssize(cell_.saved_states),
                      std::ssize(cell_.saved_states));
    for (size_t s = 0; s < cell_.saved_states.size(); ++s)
      starts_.push_back(for_each_run(starts.empty() ? nullptr : &starts[s]));
  }

  // Without training, `saved` is empty.
  void forward(const Out& result, const std::vector<Out>& ends,
               const std::vector<const std::vector<Out>*>& saved) const {
    for (const auto* list : saved) require_saved(*list);
    Val x = x_;
    for (int64_t first = 0; first < runs_; first += directions_) {
      const Val y = scratch(x.shape_with(2, directions_ * hidden_), kFloat);
      for (int64_t run = first; run < first + directions_; ++run) {
        Vals targets;
        for (const auto* list : saved) targets.push_back((*list)[run]);
        store_states(ends, run, run_over(x, run).forward(own_part(y, run), targets));
      }
      x = y;
    }
    result = by_time(x).to(input_.type());
  }

  void backward(OptionalIn result_grad, const std::vector<std::optional<In>>& end_grads,
                const std::vector<const std::vector<In>*>& saved, const Out& input_grad,
                const std::vector<Out>& start_grads, const std::vector<Out>& parameter_grads) const {
    for (const auto* list : saved) require_saved(*list);
    require_between("the length of dparams", std::ssize(parameter_grads), runs_ * per_run_, runs_ * per_run_);
    if (result_grad) require_shape(*result_grad, by_time(x_).shape_with(2, directions_ * hidden_));
    Val y_grad =
        result_grad ? by_time(*result_grad).widened() : zero(kFloat).broadcast(x_.shape_with(2, directions_ * hidden_));
    const std::vector<In>& results = *saved[cell_.saved_states[0]];
    for (int64_t first = runs_ - directions_; first >= 0; first -= directions_) {
      const Val x = first == 0 ? x_ : concatenate({results.begin() + first - directions_, results.begin() + first}, 2);
      Val x_grad = zero(kFloat);
      for (int64_t run = first; run < first + directions_; ++run) {
        Vals kept, grads;
        for (const auto* list : saved) kept.push_back((*list)[run].widened());
        for (const std::optional<In>& grad : end_grads)
          grads.push_back(for_each_run(grad ? &*grad : nullptr).at(0, run));
        const Run::Gradients found = run_over(x, run).backward(kept, own_part(y_grad, run), grads);
        for (int64_t p = 0; p < per_run_; ++p)
          parameter_grads[run * per_run_ + p].assign((p < 2 ? found.weights : found.biases)[p % 2]);
        store_states(start_grads, run, found.starts);
        x_grad = stored_copy(x_grad + found.x);
      }
      y_grad = x_grad;
    }
    input_grad = by_time(y_grad).reshape(input_.shape()).to(input_.type());
  }

 private:
  static Val whole(const In& input, bool is_batch_first) {
    require_rank(input, 3);
    require_terms(input, {is_batch_first ? 1 : 0, 2});
    return is_batch_first ? input.move_axis(0, 1) : Val(input);
  }

  // The plug-in's packed sequences keep their padding: each step in time has a row for every sequence.
  static Val unpacked(const In& input, const In& batch_sizes, bool is_batch_first) {
    if (is_batch_first) refuse("batchFirst is true, but with batchSizes it must be false");
    require_rank(input, 2);
    require_terms(input, {1});
    require_rank(batch_sizes, 1);
    const int64_t times = batch_sizes.count();
    require_divisor({"the length of batchSizes", times}, "the rows of input", input.size(0));
    return input.split(0, times, input.size(0) / times);
  }

  Run run_over(const Val& x, int64_t run) const {
    const In* own = &parameters_[run * per_run_];
    Run result{.cell = cell_,
               .x = x,
               .starts = starts_,
               .weights = {own[0], own[1]},
               .is_reversed = run % directions_ != 0,
               .live = live_};
    for (Val& start : result.starts) start = start.at(0, run);
    if (per_run_ > 2) result.biases = {own[2], own[3]};
    return result;
  }

  void store_states(const std::vector<Out>& outputs, int64_t run, const Vals& states) const {
    for (size_t s = 0; s < states.size(); ++s)
      store(outputs[s].expect(starts_[s].shape(), input_.type()).at(0, run), states[s]);
  }

  Val for_each_run(const In* states) const {
    const Shape shape{runs_, batch(), hidden_};
    if (states == nullptr) return zero(kFloat).broadcast(shape);
    require_shape(*states, shape);
    return states->widened();
  }

  template <class Tensor>
  void require_saved(const std::vector<Tensor>& list) const {
    require_between("the length of a list of saved values", std::ssize(list), runs_, runs_);
    for (const In& member : list) require_shape(member, x_.shape_with(2, hidden_));
    for (const In& member : list) require_same_type(member, input_);
  }

  Val by_time(const Val& x) const { return is_batch_first_ ? x.move_axis(0, 1) : x; }
  Val own_part(const Val& y, int64_t run) const { return y.slice(2, run % directions_ * hidden_, hidden_); }
  int64_t batch() const { return x_.size(1); }

  Cell cell_;
  const In& input_;
  const std::vector<In>& parameters_;
  int64_t per_run_;
  int64_t directions_;
  int64_t runs_;
  bool is_batch_first_;
  Val x_;
  std::optional<Val> live_;
  int64_t hidden_ = 0;
  Vals starts_;
};

using Ins = const std::vector<In>&;
using OptionalIns = const std::optional<std::vector<In>>&;
using OptionalOuts = const std::optional<std::vector<Out>>&;

// The call has no seed.
void require_no_dropout(const Double& dropout, Int64 layers, bool training) {
  if (training && layers > 1 && dropout.inspect().real() != 0)
    refuse("dropout is {}, but Foothill does not have dropout between layers", dropout.inspect().real());
}

std::vector<const std::vector<Out>*> lists_to_save(
    bool training, std::initializer_list<const std::optional<std::vector<Out>>*> lists) {
  std::vector<const std::vector<Out>*> present;
  for (const auto* list : lists) {
    if (training && !*list) fail(ACLNN_ERR_PARAM_NULLPTR, "a list of saved values is null, but train needs them all");
    if (training) present.push_back(&**list);
  }
  return present;
}

std::vector<In> as_list(OptionalIn x) { return x ? std::vector{*x} : std::vector<In>(); }

struct LstmOptions {
  In input;
  std::vector<In> parameters;
  std::optional<std::vector<In>> starts;
  std::optional<In> batch_sizes;
  Int64 layers;
  Double dropout;
  bool has_biases, training, is_bidirectional, is_batch_first;
};

struct LstmArguments : LstmOptions {
  Out result, hidden_end, cell_end;
  std::optional<std::vector<Out>> in, update, forget, out, hidden, cell, squashed;
};

struct LstmBackwardArguments : LstmOptions {
  std::optional<In> result_grad, hidden_grad, cell_grad;
  std::vector<In> in, update, forget, out, hidden, cell, squashed;
  std::optional<OutputMask> mask;
  Out input_grad, first_hidden_grad, first_cell_grad;
  std::vector<Out> parameter_grads;
};

Network lstm_network(const LstmOptions& given) {
  require_no_dropout(given.dropout, given.layers, given.training);
  return {lstm_cell(),         given.input,      given.parameters, given.starts.value_or(std::vector<In>()),
          given.batch_sizes,   given.has_biases, given.layers,     given.is_bidirectional,
          given.is_batch_first};
}

void lstm(const LstmArguments& given) {
  lstm_network(given).forward(given.result, {given.hidden_end, given.cell_end},
                              lists_to_save(given.training, {&given.in, &given.update, &given.forget, &given.out,
                                                             &given.hidden, &given.cell, &given.squashed}));
}

void lstm_backward(const LstmBackwardArguments& given) {
  if (given.mask) refuse_present(given.mask->name, "a choice among this operator's outputs");
  lstm_network(given).backward(
      given.result_grad, {given.hidden_grad, given.cell_grad},
      {&given.in, &given.update, &given.forget, &given.out, &given.hidden, &given.cell, &given.squashed},
      given.input_grad, {given.first_hidden_grad, given.first_cell_grad}, given.parameter_grads);
}

// clang-format off
template <class A>
Fields<A> with_lstm_options(std::string_view next, const Fields<A>& fields) {
  return with_fields_before(next, fields, {
      {&A::batch_sizes, "batchSizes", kIndexTypes}, {&A::has_biases, "hasBiases"}, {&A::layers, "numLayers"},
      {&A::dropout, "dropout"}, {&A::training, "train"}, {&A::is_bidirectional, "bidirectional"},
      {&A::is_batch_first, "batchFirst"}});
}

Fields<LstmArguments> lstm_fields() {
  using A = LstmArguments;
  return with_lstm_options<A>("output", {
      {&A::input, "input"}, {&A::parameters, "params"}, {&A::starts, "hx"},
      {&A::result, "output"}, {&A::hidden_end, "hy"}, {&A::cell_end, "cy"},
      {&A::in, "iOut"}, {&A::update, "jOut"}, {&A::forget, "fOut"}, {&A::out, "oOut"}, {&A::hidden, "hOut"},
      {&A::cell, "cOut"}, {&A::squashed, "tanhCOut"}});
}

Fields<LstmBackwardArguments> lstm_backward_fields() {
  using A = LstmBackwardArguments;
  return with_lstm_options<A>("outputMask", {
      {&A::input, "input"}, {&A::starts, "hx"}, {&A::parameters, "params"},
      {&A::result_grad, "dy"}, {&A::hidden_grad, "dh"}, {&A::cell_grad, "dc"},
      {&A::in, "i"}, {&A::update, "j"}, {&A::forget, "f"}, {&A::out, "o"}, {&A::hidden, "h"}, {&A::cell, "c"},
      {&A::squashed, "tanhc"}, {&A::mask, "outputMask"},
      {&A::input_grad, "dxOut"}, {&A::first_hidden_grad, "dhPrevOut"}, {&A::first_cell_grad, "dcPrevOut"},
      {&A::parameter_grads, "dparamsOut"}});
}
// clang-format on

void gru(In input, Ins parameters, OptionalIn start, OptionalIn batch_sizes, bool has_biases, Int64 layers,
         Double dropout, bool training, bool is_bidirectional, bool is_batch_first, Out result, Out end,
         OptionalOuts reset, OptionalOuts keep, OptionalOuts fresh, OptionalOuts recalled, OptionalOuts hidden) {
  require_no_dropout(dropout, layers, training);
  Network(gru_cell(), input, parameters, as_list(start), batch_sizes, has_biases, layers, is_bidirectional,
          is_batch_first)
      .forward(result, {end}, lists_to_save(training, {&reset, &keep, &fresh, &recalled, &hidden}));
}

void gru_backward(In input, Ins parameters, OptionalIn start, OptionalIn result_grad, OptionalIn end_grad, Ins reset,
                  Ins keep, Ins fresh, Ins recalled, Ins hidden, OptionalIn batch_sizes, bool has_biases, Int64 layers,
                  bool is_bidirectional, bool is_batch_first, Out input_grad, Out start_grad,
                  const std::vector<Out>& parameter_grads) {
  Network(gru_cell(), input, parameters, as_list(start), batch_sizes, has_biases, layers, is_bidirectional,
          is_batch_first)
      .backward(result_grad, {end_grad}, {&reset, &keep, &fresh, &recalled, &hidden}, input_grad, {start_grad},
                parameter_grads);
}

}  // namespace

std::vector<Operator> networks() {
  const Parameter packing = index_tensor("batchSizes");
  constexpr const char* kLimits =
      "The lists after the results are written only with `train`. Dropout between layers is refused. "
      "With `batchSizes`, which says how many sequences last to each step, `input` is [time * batch, feature], and "
      "`output` is [time, batch, feature] with 0 after a sequence's end.";
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "LSTM",
       .body = composite("output, hy, cy = those of PyTorch's LSTM", lstm, lstm_fields()), .computes = kFloats,
       .accepts = {tested(kFloat16And32), documented({kFloat})}, .note = kLimits},
      {.name = "LstmBackward",
       .body = composite("dxOut, dhPrevOut, dcPrevOut, dparamsOut = the gradients of LSTM", lstm_backward, lstm_backward_fields()),
       .computes = kFloats, .accepts = {like("LSTM")}},
      {.name = "GRU",
       .parameters = {"input", "params", "hx", packing, "hasBiases", "numLayers", "dropout", "train", "bidirectional",
                      "batchFirst", "output", "hy", "rOut", "zOut", "nOut", "hnOut", "hOut"},
       .body = composite("output, hy = those of PyTorch's GRU", gru), .computes = kFloats,
       .accepts = {tested(kFloat16And32)}, .note = kLimits},
      {.name = "GRUBackward",
       .parameters = {"input", "params", "hx", "dy", "dh", "r", "z", "n", "hn", "h", packing, "hasBiases", "numLayers",
                      "bidirectional", "batchFirst", "dxOut", "dhPrevOut", "dparamsOut"},
       .body = composite("dxOut, dhPrevOut, dparamsOut = the gradients of GRU", gru_backward), .computes = kFloats,
       .accepts = {like("GRU")}},
  });
  // clang-format on
}

}  // namespace foothill::ops
