/* Foothill: the profiler. It collects the time of each call on the devices' streams. `msprof` exports the result. */
#ifndef FOOTHILL_ACL_PROF_H
#define FOOTHILL_ACL_PROF_H

#include "acl_base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* For dataTypeConfig: the host's waits and copies, and by either of the other two, the streams' work. The remaining
   bits ask for what only a card has. They are accepted, and add nothing to the result. */
#define ACL_PROF_ACL_API 0x1U
#define ACL_PROF_TASK_TIME 0x2U
#define ACL_PROF_TASK_TIME_L0 0x800U

/* A card's hardware counters, of which Foothill has none. */
typedef enum aclprofAicoreMetrics { ACL_AICORE_NONE = 0xFF } aclprofAicoreMetrics;
typedef struct aclprofAicoreEvents aclprofAicoreEvents;
typedef struct aclprofConfig aclprofConfig;

/* Names the folder for the results, and makes it. */
aclError aclprofInit(const char* profilerResultPath, size_t length);
aclError aclprofFinalize(void);

/* Returns NULL if it fails. aicoreEvents is NULL. */
aclprofConfig* aclprofCreateConfig(uint32_t* deviceIdList, uint32_t deviceNums, aclprofAicoreMetrics aicoreMetrics,
                                   const aclprofAicoreEvents* aicoreEvents, uint64_t dataTypeConfig);
aclError aclprofDestroyConfig(const aclprofConfig* profilerConfig);

/* Each stop writes a folder PROF_* with the work that has ended since the start, so synchronise first. */
aclError aclprofStart(const aclprofConfig* profilerConfig);
aclError aclprofStop(const aclprofConfig* profilerConfig);

#ifdef __cplusplus
}
#endif

#endif
