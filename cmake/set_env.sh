# shellcheck shell=bash
# Source this from bash or zsh, to build and run programs against the Foothill in this folder.
ASCEND_HOME_PATH=$(dirname -- "$(readlink -f -- "${BASH_SOURCE:-$0}")")
if [ ! -e "$ASCEND_HOME_PATH/lib64/libfoothill_core.so" ]; then
  echo "set_env.sh: this shell does not tell a sourced file where it is; source it from bash or zsh" >&2
  unset ASCEND_HOME_PATH
  return 1
fi

export ASCEND_HOME_PATH
export ASCEND_TOOLKIT_HOME="$ASCEND_HOME_PATH"
export ASCEND_HOME="$ASCEND_HOME_PATH"
export ASCEND_CUSTOM_PATH="$ASCEND_HOME_PATH"
export ASCEND_OPP_PATH="$ASCEND_HOME_PATH/opp"
export PATH="$ASCEND_HOME_PATH/bin:$PATH"
export LD_LIBRARY_PATH="$ASCEND_HOME_PATH/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
export PYTHONPATH="$ASCEND_HOME_PATH/python/site-packages${PYTHONPATH:+:$PYTHONPATH}"
export PKG_CONFIG_PATH="$ASCEND_HOME_PATH/lib64/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}"
export CMAKE_PREFIX_PATH="$ASCEND_HOME_PATH${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}"
