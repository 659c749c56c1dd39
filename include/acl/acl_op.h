/* Foothill: here so that existing includes compile. No single-operator calls older than aclnn are provided. */
#ifndef FOOTHILL_ACL_OP_H
#define FOOTHILL_ACL_OP_H

#include "acl_base.h"

#endif
