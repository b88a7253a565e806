package goprog

import "github.com/gctriage/gctriage/internal/capture/process"

// A Frame is one call on a stack, as the runtime's stkframe.
type Frame struct {
	*Site
	// SP is its lowest address, and FP its caller's SP.
	SP, FP uint64
	// Locals end at LocalsEnd, and arguments begin at Args.
	LocalsEnd, Args uint64
	// Interrupted says that it stopped where the compiler left no account of its pointers.
	Interrupted bool
}

// A Site is what all frames at one pc have in common.
type Site struct {
	Func *Func
	// PC is within the call, or the instruction that was interrupted.
	PC uint64

	frameSize int64
	last      bool // nothing called it
	lost      bool // it changes SP in ways that the tables don't record
	injected  bool // a signal made it seem to be called
}

// An Unwinder follows stacks, and remembers what it has looked up.
type Unwinder struct {
	p     *Program
	sites map[uint64]*Site
}

// NewUnwinder serves for as long as the program is open.
func (p *Program) NewUnwinder() *Unwinder { return &Unwinder{p, map[uint64]*Site{}} }

func (u *Unwinder) site(pc uint64) *Site {
	s, ok := u.sites[pc]
	if ok {
		return s
	}
	if f := u.p.FuncAt(pc); f != nil {
		const topFrame, writesSP = 1, 2
		flags := u.p.Field("_func.flag").In(f.record)
		s = &Site{
			Func: f, PC: pc, frameSize: u.p.valueAt(f, funcStackSizes.In(f.record), pc), last: flags&topFrame != 0,
			lost: flags&writesSP != 0 && f.Name != "runtime.cgocallback",
			injected: f.Name == "runtime.asyncPreempt" || f.Name == "runtime.sigpanic" ||
				f.Name == "runtime.debugCallV2",
		}
	}
	u.sites[pc] = s
	return s
}

// Unwind appends a stack's frames, innermost first, as runtime/traceback.go finds them.
// It reports false if they end before the goroutine's first function.
func (u *Unwinder) Unwind(frames []Frame, stack process.Range, at process.Thread) (_ []Frame, whole bool) {
	usesLR := u.p.Arch == "arm64"
	pc, sp, lr, interrupted := at.PC, at.SP, at.LR, at.Registers != nil
	for innermost := true; stack.Holds(sp, 0); innermost = false {
		// A return address is past its call. A goroutine that has not begun is at its entry.
		s := u.site(pc)
		if !interrupted && (s == nil || pc != s.Func.Start) {
			s = u.site(pc - 1)
		}
		if s == nil || s.frameSize < 0 || s.lost && (interrupted || !innermost) {
			return frames, false
		}
		f := Frame{Site: s, SP: sp, FP: sp + uint64(s.frameSize), Interrupted: interrupted || s.injected}
		if usesLR {
			f.LocalsEnd, f.Args = f.FP, f.FP+8
			if f.FP > sp || lr == 0 {
				lr = stack.Word(sp)
			}
		} else {
			f.LocalsEnd, f.FP, f.Args, lr = f.FP, f.FP+8, f.FP+8, stack.Word(f.FP)
		}
		if f.LocalsEnd > sp {
			f.LocalsEnd -= 8 // the frame pointer
		}
		if frames = append(frames, f); s.last {
			return frames, true
		}
		if lr == pc && f.FP == sp {
			return frames, false
		}
		pc, sp, lr, interrupted = lr, f.FP, 0, s.injected
		if usesLR && s.injected { // the signal handler pushed the old LR
			lr, sp = stack.Word(sp), sp+16
		}
	}
	return frames, false
}

// A FrameMap says which words of a frame hold live pointers.
type FrameMap struct {
	// Locals has a bit for each of the LocalWords words before Frame.LocalsEnd.
	Locals, Args         []byte
	LocalWords, ArgWords uint64
	Objects              []StackObject
}

// A StackObject is a variable whose address is taken. It is live only if something points to it.
type StackObject struct {
	// Offset counts from Frame.LocalsEnd if it is negative, else from Frame.Args.
	Offset int64
	Size   uint64
	// Mask is nil if any word may be a pointer.
	Mask []byte
}

// ArgBytes is the size of the function's arguments on the stack, or 0 where that varies.
func (f *Func) ArgBytes() uint64 { return uint64(max(0, int32(funcArgs.In(f.record)))) }

// FrameMap is the runtime's getStackMap. It reports false where the compiler left no map.
func (p *Program) FrameMap(f Frame) (m FrameMap, ok bool) {
	index := uint64(max(0, p.tableValue(f.Func, stackMapTable, f.PC)))
	bitmap := func(which uint64) (bits []byte, words uint64, ok bool) {
		at := p.dataOf(f.Func, which)
		head := p.constant(at, 8)
		words = uint32At(head, 4)
		size := (words + 7) / 8
		return p.constant(at+8+index*size, size), words, at != 0 && (words == 0 || index < uint32At(head, 0))
	}
	ok = int32(funcArgs.In(f.Func.record)) >= 0 // not so for reflect's stubs
	if smallest := map[string]uint64{"arm64": 16}[p.Arch]; ok && f.LocalsEnd-f.SP > smallest {
		m.Locals, m.LocalWords, ok = bitmap(localMaps)
	}
	if ok && f.Func.ArgBytes() > 0 {
		m.Args, m.ArgWords, ok = bitmap(argMaps)
	}
	at := p.dataOf(f.Func, stackObjects)
	const recordSize = 16
	records := p.constant(at+8, recordSize*uint32At(p.constant(at, 4), 0))
	for ; len(records) >= recordSize; records = records[recordSize:] {
		o := StackObject{Offset: int64(int32(uint32At(records, 0))), Size: uint32At(records, 4)}
		// Before Go 1.24, a large object has a program in place of a mask.
		if pointerBytes := int32(uint32At(records, 8)); pointerBytes >= 0 {
			o.Mask = p.constant(p.Modules[0].rodata+uint32At(records, 12), (uint64(pointerBytes)/8+7)/8)
		}
		m.Objects = append(m.Objects, o)
	}
	return m, ok
}
