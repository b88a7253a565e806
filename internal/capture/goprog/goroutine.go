package goprog

import "github.com/gctriage/gctriage/internal/capture/process"

// A Status is a goroutine's state, numbered as in runtime/runtime2.go.
type Status uint8

// The states that matter here.
const (
	idle      Status = 0
	Running   Status = 2
	Waiting   Status = 4
	dead      Status = 6
	leaked    Status = 10 // from Go 1.26; it waits for good
	deadExtra Status = 11 // from Go 1.26; kept for calls from C
)

// A Goroutine is what the runtime's g says.
type Goroutine struct {
	// Addr is the g's own.
	Addr, ID uint64
	Status   Status
	Stack    Extent
	// At is where it last stopped. Its SP is 0, or out of date, while it runs.
	At process.Thread
	// CreatedAt is the return address of its go statement, and Start its function's entry.
	CreatedAt, Start uint64
	// Closure, Defer and Panic may point into its stack.
	Closure, Defer, Panic uint64

	thread    uint64 // its m
	inSyscall bool
}

// GoroutineDecoder gives a function that reads a g, of Field("g").Size bytes.
// That reports false for a goroutine that has ended or not begun.
func (p *Program) GoroutineDecoder() func(g process.Range) (Goroutine, bool) {
	f := func(name string) Field { return p.Field("g." + name) }
	id, status, low, high, thread := f("goid"), f("atomicstatus"), f("stack.lo"), f("stack.hi"), f("m")
	pc, sp, lr, syscallPC, syscallSP := f("sched.pc"), f("sched.sp"), f("sched.lr"), f("syscallpc"), f("syscallsp")
	createdAt, start, closure, deferred, panicking := f("gopc"), f("startpc"), f("sched.ctxt"), f("_defer"), f("_panic")
	return func(r process.Range) (Goroutine, bool) {
		b := r.Data
		g := Goroutine{
			Addr: r.Addr, ID: id.In(b), Stack: Extent{low.In(b), high.In(b)}, thread: thread.In(b),
			Status:    Status(status.In(b)), // drops the bit that says that it is being scanned
			At:        process.Thread{PC: pc.In(b), SP: sp.In(b), LR: lr.In(b)},
			CreatedAt: createdAt.In(b), Start: start.In(b), Closure: closure.In(b), Defer: deferred.In(b),
			Panic: panicking.In(b),
		}
		if g.inSyscall = syscallSP.In(b) != 0; g.inSyscall {
			g.At = process.Thread{PC: syscallPC.In(b), SP: syscallSP.In(b)}
		}
		if g.Status == leaked {
			g.Status = Waiting
		}
		return g, g.Status != idle && g.Status != dead && g.Status != deadExtra && g.Stack.Start < g.Stack.End
	}
}

// Resume finds where a goroutine of a stopped process is. The result has Registers if it
// was interrupted, so that nothing describes its last frame. Its SP is outside the stack if
// that can't be told.
func (p *Program) Resume(g Goroutine, threads []process.Thread) process.Thread {
	if g.Status != Running || g.inSyscall {
		return g.At
	}
	// Errors leave zeros, which match nothing.
	signalG, _ := p.Value(g.thread, p.Field("m.gsignal"))
	raw, _ := p.Bytes(signalG, p.Field("g").Size)
	handler, _ := p.GoroutineDecoder()(raw)
	for _, t := range threads {
		if handler.Stack.Holds(t.SP) {
			t = p.beforeSignal(g, Extent{t.SP &^ 7, handler.Stack.End})
		}
		if g.Stack.Holds(t.SP) {
			return t
		}
	}
	// It is on the thread's own stack: reading the clock, or in the runtime.
	if sp, _ := p.Value(g.thread, p.Field("m.vdsoSP")); g.Stack.Holds(sp) {
		pc, _ := p.Value(g.thread, p.Field("m.vdsoPC"))
		return process.Thread{PC: pc, SP: sp}
	}
	return g.At
}

// beforeSignal finds the registers that the kernel saved on a signal handler's stack. On both
// processors the general ones come first, then SP, then PC.
func (p *Program) beforeSignal(g Goroutine, used Extent) process.Thread {
	const largestSignalStack = 1 << 20
	count := map[string]uint64{"amd64": 15, "arm64": 31}[p.Arch]
	r, _ := p.Bytes(used.Start, min(used.Size(), largestSignalStack))
	for at := r.End() - 16; r.Holds(at, 16); at -= 8 {
		t := process.Thread{SP: r.Word(at), PC: r.Word(at + 8), LR: r.Word(at - 8)}
		if g.Stack.Holds(t.SP) && p.FuncAt(t.PC) != nil {
			for i := range count {
				t.Registers = append(t.Registers, r.Word(at-8*(i+1)))
			}
			return t
		}
	}
	return process.Thread{}
}
