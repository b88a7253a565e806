package atomicfile

import "os"

// Scratch returns a private temporary file, and a function that disposes of it.
// Where the system allows, it has no name, so that no end of the program leaves it behind.
func Scratch() (f *os.File, dispose func(), err error) {
	defer holdSignals().release()
	if f, err = os.CreateTemp("", "gctriage-"); err != nil {
		return nil, nil, err
	}
	named := os.Remove(f.Name()) != nil
	return f, func() {
		if f.Close(); named {
			os.Remove(f.Name())
		}
	}, nil
}
