// Where the recorder keeps things, for its assembly as well as for interface.h, which checks these against its types.
#pragma once

// NOLINTBEGIN(modernize-macro-to-enum): the assembler has no enums.

// From the recorder's start. Each part is a mapping, so they are as far apart as the largest pages.
#define RECORDER_ALLOWED 0x40     // The kernel filter lets calls through from here to the end of the code.
#define RECORDER_PRIVATE 0x10000  // A word that says whether the next part is mapped, and the stack for errands.
#define RECORDER_SHARED 0x20000   // Control, and then the lanes.

#define CONTROL_IS_ON 0
#define CONTROL_ONLY_LANE 4
#define CONTROL_SEATS 512

#define LANE_ARGUMENTS 0
#define LANE_NUMBER 48
#define LANE_SITE 56
#define LANE_STACK_POINTER 64
#define LANE_FLAGS 72
#define LANE_RESULT 80
#define LANE_IS_MADE 88
#define LANE_KEPT 96
#define LANE_STACK_TOP 2048

// NOLINTEND(modernize-macro-to-enum)
