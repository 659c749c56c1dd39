/* Foothill: here so that existing includes compile. No online compiler calls are provided. */
#ifndef FOOTHILL_ACL_OP_COMPILER_H
#define FOOTHILL_ACL_OP_COMPILER_H

#include "acl_base.h"

#endif
