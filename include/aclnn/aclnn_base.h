/* Foothill: start-up of the operator library. aclInit and aclFinalize cover both calls. */
#ifndef FOOTHILL_ACLNN_BASE_H
#define FOOTHILL_ACLNN_BASE_H

#include "acl_meta.h"

#ifdef __cplusplus
extern "C" {
#endif

aclnnStatus aclnnInit(const char* configPath);
aclnnStatus aclnnFinalize(void);

#ifdef __cplusplus
}
#endif

#endif
