// Package model is the what-if model. It replays a recording under any GOGC
// and memory limit, with bytes allocated as its clock, and recommends a setting.
// params.go has its constants, and docs/collector.md says where it fails.
//
// A prediction has five steps.
//
//  1. Reconstruct the program: its live heap, the price of marking that, and how much it
//     allocates meanwhile (workload.go, price.go). With only totals, it is taken as steady.
//  2. Replay the runtime's pacer over it: goal, trigger, assists, forced cycles and the
//     two-minute timer, but not the CPU limiter (replay.go). A log shows nothing after its
//     last cycle, so the replay tries a short, a likely and a long tail.
//  3. Replay the recorded setting too, and take its error off the others (predict.go).
//  4. Find the peak heap (peak.go).
//  5. Turn that into RSS, with a range (memory.go).
//
// These hold by construction, and are tested on every kind of source:
//
//   - A higher GOGC or limit never predicts more cycles, or less memory.
//   - The recorded setting predicts the recorded cycles and mark CPU, less long waits for a CPU.
//   - Its peak is never under the measured RSS, heap or Go's own memory, except for
//     pages that a measured RSS shows not to be resident.
//
// Each term that is not the runtime's own must improve a score. These are from the 363
// predictions of the development set in docs/performance.md:
//
//	Term                                       Score                      Without   With
//	Fragmentation under a limit                Cycles within 20%, or 1        87%    90%
//	A correction that fades as the room grows  Cycles within 20%, or 1        87%    90%
//	The tail                                   RSS under the high bound       95%    98%
//	4 MiB for the executable                   RSS, median error            10.7%  10.1%
//	The recorded peak, if the replay's is less RSS, median error            10.9%  10.1%
//	Up to 40 MiB for the executable, not 22    RSS under the high bound       89%    98%
//	Less for it beside a tiny heap             High bound ÷ real RSS         1.46   1.37
//	Doubts added as squares                    High bound ÷ real RSS         1.41   1.37
package model
