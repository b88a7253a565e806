package traceback

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/gctriage/gctriage/internal/base/units"
)

const throw = "runtime.throw"

var (
	noMemoryMessage = regexp.MustCompile(`^fatal error: (` +
		`((runtime|pageAlloc|traceRegion|trace|heapdump): )?out of memory( \(stackalloc\)| allocating [\w ]+)?|` +
		`runtime: (cannot allocate memory|C malloc failed|cannot reserve arena virtual address space)|` +
		`failed to reserve page summary memory)$`)
	// Windows's errors are ERROR_NOT_ENOUGH_MEMORY and ERROR_COMMITMENT_LIMIT.
	noMemoryReason = regexp.MustCompile(`^runtime(/cgo)?: (out of memory(: cannot allocate \d| in thread_start)|` +
		`VirtualAlloc of \d+ bytes failed with errno=(8|1455)$)`)

	blockSizes   = regexp.MustCompile(`cannot allocate (\d+)-byte block \((\d+) in use\)`)
	windowsBlock = regexp.MustCompile(`VirtualAlloc of (\d+) bytes`)
)

// allocators throw when the system refuses memory.
var allocators = []string{
	"runtime.sysMap", "runtime.sysMapOS", "runtime.sysUsed", "runtime.sysUsedOS", "runtime.largeAlloc",
	"runtime.(*mcache).allocLarge", "runtime.(*mcache).refill", "runtime.persistentalloc1",
	"runtime.stackalloc", "runtime.stackpoolalloc",
}

// outOfMemory goes by the stack, which may be nil, where the message was cut off.
func (e *ending) outOfMemory(failed *printed) bool {
	if noMemoryMessage.MatchString(e.message) || noMemoryReason.MatchString(e.reason) {
		return true
	}
	return e.message == "" && failed.index(throw) == 0 && failed.index(allocators...) == 1
}

// A sizeArgument is an argument of one of the runtime's functions, counted from 0.
type sizeArgument struct {
	function string
	position int
	unit     uint64 // in bytes
}

const pageSize = 8192

var (
	// objectSizes are what the program asked for.
	objectSizes = []sizeArgument{
		{"runtime.mallocgc", 0, 1}, {"runtime.mallocgcLarge", 0, 1}, {"runtime.largeAlloc", 0, 1},
		{"runtime.(*mcache).allocLarge", 1, 1},
	}
	// mappedSizes are that, rounded up on its way to the system.
	mappedSizes = []sizeArgument{
		{"runtime.(*mheap).allocSpan", 1, pageSize}, {"runtime.(*mheap).grow", 1, pageSize},
		{"runtime.sysMap", 1, 1}, {"runtime.sysMapOS", 1, 1},
	}
)

// sizes gives the block that was refused, and what the heap held by then.
func (e *ending) sizes(stacks ...*printed) (asked, inUse *units.Bytes) {
	if m := blockSizes.FindStringSubmatch(e.reason); m != nil {
		return decimalSize(m[1]), decimalSize(m[2])
	}
	object, block := firstSize(objectSizes, stacks), firstSize(mappedSizes, stacks)
	if m := windowsBlock.FindStringSubmatch(e.reason); m != nil && object == nil && block == nil {
		return decimalSize(m[1]), nil
	}
	// Go 1.17 prints stale arguments without a mark.
	if object != nil && block != nil && *object > *block {
		return block, nil
	}
	return cmp.Or(object, block), nil
}

// firstSize is the first of the arguments that the stacks have, and that the runtime vouched for.
func firstSize(wanted []sizeArgument, stacks []*printed) *units.Bytes {
	// The runtime refuses a larger object by a panic.
	const largest = 1 << 48
	for _, arg := range wanted {
		for _, stack := range stacks {
			i := stack.index(arg.function)
			if i < 0 {
				continue
			}
			if args := strings.Split(stack.calls[i].args, ", "); arg.position < len(args) {
				if n, ok := readHex(args[arg.position]); ok && n > 0 && n <= largest/arg.unit {
					return new(units.Bytes(n * arg.unit))
				}
			}
		}
	}
	return nil
}

func decimalSize(digits string) *units.Bytes {
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return nil
	}
	return new(units.Bytes(n))
}
