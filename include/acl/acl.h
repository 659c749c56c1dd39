/* Foothill: the whole AscendCL runtime interface. */
#ifndef FOOTHILL_ACL_H
#define FOOTHILL_ACL_H

#include "acl_mdl.h"
#include "acl_op.h"
#include "acl_rt.h"

#endif
