/* Foothill: the collective library. It has its settings, and no collective calls. */
#ifndef FOOTHILL_HCCL_H
#define FOOTHILL_HCCL_H

#include "hccl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The value is 0 or 1, and is only kept. */
HcclResult HcclSetConfig(HcclConfig config, HcclConfigValue configValue);
HcclResult HcclGetConfig(HcclConfig config, HcclConfigValue* configValue);

#ifdef __cplusplus
}
#endif

#endif
