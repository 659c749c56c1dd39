// `foothill install`. The installer is Python, since it must look at the user's environment from inside.
#include "commands.h"
#include "process.h"

namespace foothill::tools {

int install_vllm_command(const std::string& python) { return become({python, "-m", "foothill_vllm.install"}); }

}  // namespace foothill::tools
