// The short-time Fourier transform, as a product of the frames with a matrix of waves.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "lower/values/kinds.h"
#include "ops/composite/composite.h"
#include "ops/recurrent/families.h"

namespace foothill::ops {
namespace {

// For element j of a frame and frequency k, wave j * k % size of the table. So only `size` sines are computed.
Val waves_from(const Val& table, int64_t frequencies) {
  const int64_t size = table.size(0);
  return take(table, 0, fmod(positions(size).unsqueeze(1) * positions(frequencies), size));
}

void stft(In self, OptionalIn window, Out out, Int64 size, Int64 hop, Int64 window_size, bool normalized,
          bool one_sided, bool returns_complex) {
  require_rank(self, 1, 2);
  require_between(size, 1, std::min<int64_t>(self.size(-1), INT32_MAX));
  require_between(window_size, 1, size);
  if (window) require_shape(*window, {window_size});
  const bool is_real = !is_complex(self.type()) && !(window && is_complex(window->type()));
  if (one_sided && !is_real) refuse("onesided is true, but then self and window may not be complex");
  const bool is_wide = self.type() == kDouble || self.type() == kComplex128;
  const DType part = is_wide ? kDouble : kFloat;
  const DType complex = is_wide ? kComplex128 : kComplex64;
  const DType type = is_real ? part : complex;

  const Val frames = self.windows(-1, (self.size(-1) - size) / require_between(hop, 1) + 1, hop, size, 1);
  const int64_t frequencies = one_sided ? size / 2 + 1 : size;
  const Shape shape = joined(Dims(self.shape()).first(self.rank() - 1), Shape{frequencies, frames.size(-2)});
  const Val target = returns_complex ? out.expect(shape, complex) : out.expect(joined(shape, Shape{2}), part);
  if (target.count() == 0) return;

  const Val table = scratch({size}, complex);
  const Val angles = positions(size).to(kDouble) * argument(-2 * std::numbers::pi / static_cast<double>(size), kDouble);
  const Val scale = argument(normalized ? 1 / std::sqrt(static_cast<double>(size)) : 1.0, kDouble);
  store(table.parts(part).at(1, 0), scale * cos(angles));
  store(table.parts(part).at(1, 1), scale * sin(angles));
  const Padding centring{(size - window_size) / 2, (size - window_size + 1) / 2};
  const Val weights =
      pad(window ? window->to(type) : constant(1, type).broadcast({window_size}), {&centring, 1}, zero(type));

  // The two parts of a real signal's spectrum are neighbouring columns of a real product.
  const Val waves = waves_from(is_real ? table.parts(part) : table, frequencies);
  const Val matrix = stored_copy(waves * trailed(weights, waves.rank())).reshape({size, waves.count() / size});
  const Val spectra = stored_copy(matmul(frames.to(type), matrix, type));
  store(returns_complex ? target.parts(part) : target,
        (is_real ? spectra.split(-1, frequencies, 2) : spectra.parts(part)).move_axis(-2, -3));
}

}  // namespace

std::vector<Operator> spectra() {
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "Stft",
       .parameters = {"self", "window", "out", "nFft", "hopLength", "winLength", "normalized", "onesided", "returnComplex"},
       .body = composite("out[k, m] = the sum of window[j] * self[m * hopLength + j] * exp(-2 * pi * i * j * k / nFft)", stft),
       .computes = kComplexTypes | kFloat | kDouble, .accepts = {tested({kFloat}), documented(kComplexTypes | kFloat | kDouble)},
       .note = "It is PyTorch's `stft` without centring. Its workspace holds a matrix of `nFft` by the frequencies.",
       .function = "aclStft"},
  });
  // clang-format on
}

}  // namespace foothill::ops
