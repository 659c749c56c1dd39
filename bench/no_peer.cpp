#include "peer.h"

namespace foothill::bench::peer {

std::string start(int /*threads*/) { return "no libtorch (configure with -DFOOTHILL_TORCH=<prefix>)"; }

std::function<Work(const std::string&)> operators(aclDataType /*type*/, int64_t /*count*/, Range /*range*/) {
  return [](const std::string& /*name*/) { return Work(); };
}

Work matrix_product(const std::vector<int64_t>& /*shape*/, int64_t /*used*/,
                    const std::vector<int64_t>& /*factor_shape*/) {
  return {};
}

Work small_products(int /*calls*/, int64_t /*count*/) { return {}; }

Work list_operator(const std::string& /*name*/, int /*members*/, int64_t /*count*/) { return {}; }

Optimizers adamw(const std::vector<int64_t>& /*counts*/) { return {}; }

}  // namespace foothill::bench::peer
