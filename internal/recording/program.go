package recording

// A Program is the executable that a profile was taken of. A zero field is unknown.
type Program struct {
	// Name is the last element of its path.
	Name    string
	BuildID string
	// Address is where its code was loaded, which may change each time that it starts. It counts only
	// beside a BuildID.
	Address uint64
}

// Differs reports whether no one process can have been both. A nil Program is unknown.
func (p *Program) Differs(other *Program) bool {
	switch {
	case p == nil || other == nil:
		return false
	case p.BuildID != "" && other.BuildID != "":
		return p.BuildID != other.BuildID || p.Address != other.Address
	}
	return p.Name != other.Name && p.Name != "" && other.Name != ""
}
