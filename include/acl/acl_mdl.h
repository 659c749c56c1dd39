/* Foothill: here so that existing includes compile. No model calls are provided. */
#ifndef FOOTHILL_ACL_MDL_H
#define FOOTHILL_ACL_MDL_H

#include "acl_base.h"

#endif
