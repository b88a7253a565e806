package goprog

import (
	"encoding/binary"
	"iter"
)

// references gives the addresses that a function's code names. It matches the few instructions
// that Go uses for that and decodes no others, so a few of them are not addresses at all.
func (p *Program) references(f *Func) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		if f == nil {
			return
		}
		code := p.constant(f.Start, f.Size())
		if p.Arch == "amd64" {
			amd64References(code, f.Start, yield)
		} else {
			arm64References(code, f.Start, yield)
		}
	}
}

// amd64References looks for an operand that counts from the end of its instruction.
func amd64References(code []byte, pc uint64, yield func(uint64) bool) {
	for i := 1; i+5 <= len(code); i++ {
		const modeAndBase, relative = 0b11_000_111, 0b00_000_101
		if code[i]&modeAndBase != relative {
			continue
		}
		end := i + 5
		switch code[i-1] { // these have a constant after the operand
		case 0x6b, 0x80, 0x83, 0xc6, 0xf6:
			end++
		case 0x69, 0x81, 0xc7:
			end += 4
		}
		if !yield(pc + uint64(end) + uint64(int32(binary.LittleEndian.Uint32(code[i+1:])))) {
			return
		}
	}
}

// arm64References looks for ADRP, which gives a page, and then an ADD, load or store within it.
func arm64References(code []byte, pc uint64, yield func(uint64) bool) {
	for i := 0; i+8 <= len(code); i += 4 {
		first, second := binary.LittleEndian.Uint32(code[i:]), binary.LittleEndian.Uint32(code[i+4:])
		if first&0x9f000000 != 0x90000000 || second>>5&31 != first&31 {
			continue
		}
		pages := int64(int32(first<<8)>>13)<<2 | int64(first>>29&3)
		within := uint64(second >> 10 & 0xfff)
		switch {
		case second&0xffc00000 == 0x91000000: // ADD
		case second&0x3b000000 == 0x39000000: // the offset counts in the operand's size
			within <<= second >> 30
		default:
			continue
		}
		if !yield((pc+uint64(i))&^0xfff + uint64(pages<<12) + within) {
			return
		}
	}
}
