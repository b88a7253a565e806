// Package governor sets GOGC and the memory limit from inside a service, and
// adjusts them as the load and the container change. It spends spare memory to
// save GC CPU, and helps the process to stay inside its container's limit.
//
// Most services need only one line:
//
//	import _ "github.com/gctriage/gctriage/governor/auto"
//
// To configure it from code, call [Start] instead:
//
//	g, err := governor.Start(governor.Config{Budget: 2 << 30})
//	if err != nil {
//		return err
//	}
//	defer g.Stop()
//
// It does not fix a leak, or a live heap that nearly fills the memory: no
// setting frees memory that is in use. It can only report that as [Pressure], so
// that the service can refuse work ([Middleware], [Admit], [Wait]) or exit
// ([Config.OnThrash]), and save evidence before a kill ([Config.Capture]).
// docs/governor.md in this module lists the other limits.
//
// The package links only the standard library. But importing it raises your
// module's Go version, and the versions of dependencies that you share with this
// module, to at least those in this module's go.mod.
//
// # The budget
//
// The budget is the memory that the whole process may use. It is [Config.Budget],
// or else the smallest limit of the process's cgroup and its ancestors. Cgroup
// v1, v2 and hybrid hosts work, and v2's memory.high counts as a limit.
//
// Non-Go memory is what counts against the budget outside the Go runtime and
// cannot be reclaimed: C heaps and anonymous mappings and, when the budget is
// the cgroup's, tmpfs and other processes in the group. Page cache is not counted.
//
// # Adaptive mode
//
// This is the default. The governor chooses GOGC so that the room between the
// live heap and the heap goal is
//
//	Headroom × √(CPU per cycle × allocation rate × budget ÷ 0.75 cores)
//
// So a heap that is expensive to mark, or fills fast, gets more room than
// GOGC=100 gives, and a quiet heap gets no more. The extra room is bounded:
//
//   - It is at most Headroom × 10% of the budget less non-Go memory.
//   - It grows the heap to at most Headroom × a third of that, and never past 80%.
//   - The largest burst of the last days, in Go or outside it, must still fit.
//   - Without a budget it is at most Headroom × 51 MiB, and the limit is unchanged.
//
// GOGC is never off. It is below 100 only for the cycle after the live heap has
// jumped by 5% of the budget, because the runtime would let that cycle pass even
// the memory limit.
//
// The memory limit is 90% of the budget, less non-Go memory. It falls as soon as
// that memory grows, and recovers in about a minute. If this would leave a busy
// heap less room than GOGC=100 gives, the limit and non-Go memory together may
// take nearly 98% of the budget, or 95% if non-Go memory has kept rising in the
// last ten minutes. The limit itself is never above 90%, and non-Go memory never
// pushes it below the live heap. After a large cut the governor forces a cycle
// to return free pages to the system, because an idle program would start none.
//
// # Fixed mode
//
// [Config.GOGC] or [Config.MemoryLimit] selects fixed mode, in which the governor
// applies the values that you give. They can come from a [Config.File], which is
// reloaded when it changes.
//
// # The black box
//
// With [Config.Capture], the governor saves a capture to a folder on each of
// these triggers:
//
//   - memory: memory that the kernel cannot drop reaches 80%, 90% or 95% of the
//     budget; or it is above 50%, and would reach the budget within 15 s.
//   - heap, goroutines: the live heap or the number of goroutines has reached a
//     new high three times, each 10% above the last and lasting 5 s; and again
//     each time that it about doubles.
//   - thrashing: the collector begins to thrash; see [Status.Thrashing].
//   - scheduling, locks: the p99 wait for a processor reaches 10 ms, or the waits
//     for locks 0.5 s a second, and that is 8 times the usual value in two of three
//     readings. Locks count only with [Config.CaptureTrace].
//   - survived: after memory or thrashing, the process has been out of danger for
//     a minute. Without this capture, the report says that it may have been killed.
//
// A capture holds the budget, up to 120 readings of the metrics, and up to eight
// heap profiles and eight goroutine profiles. Within 4 MiB of the budget, plus
// 1 KiB for each goroutine, it takes no new profile, and says so.
//
// When the folder is full, captures are removed in this order:
//
//  1. Those that have a later capture from the same run of the program.
//  2. The last of a run that was never near its budget.
//  3. The last of a run that survived.
//  4. The last before a kill, starting with those that came soonest after another.
//     So a crash loop keeps its first and newest captures, and does not remove
//     that of a replica that was killed once.
package governor
