package goprog

import (
	"github.com/gctriage/gctriage/internal/capture/gotype"
	"github.com/gctriage/gctriage/internal/capture/process"
)

// Descriptors lists the executable's types that hold pointers and that keep accepts.
func (p *Program) Descriptors(keep func(gotype.Entry) bool) (found []*gotype.Descriptor) {
	if p.catalog == nil {
		area := p.Modules[0].types
		p.catalog = gotype.Search(process.Range{Addr: area.Start, Data: p.constant(area.Start, area.Size())})
	}
	for _, entry := range p.catalog {
		if keep(entry) && p.Types.At(entry.Addr) != nil {
			found = append(found, p.Types.At(entry.Addr))
		}
	}
	return found
}
