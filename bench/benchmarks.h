// Each prints its figures beside the peers' and its target. docs/performance.md has the methods.
#pragma once

namespace latescope::bench {

void kernel_paths();
void redis();
void nginx();
void cyclictest();
void markers();
void file_size();
void loss();
void explain_speed();
void start_time();
void stacks();
void stack_memory();
void formats();
void chains();
void scorecard();
void syscalls();
void io_paths();
void cache();
void tasks();
void agreement();

}  // namespace latescope::bench
