package source

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/sys/atomicfile"
)

var errCannotKeep = errors.New("cannot keep it for --save")

func cannotKeep(cause error) error {
	// The cause is not wrapped, or it would be taken for a fault of the item's own path.
	return fmt.Errorf("%w: %s; set TMPDIR to a writable directory", errCannotKeep, cause.Error())
}

// A keeper gathers the items that are to be saved. A nil one keeps nothing.
type keeper struct {
	set evidence.Set
	// spool holds, one after another, the kept items that cannot be opened again.
	// What lies past size is of the item being read, or of one that was not kept.
	spool   *os.File
	size    int64
	dispose func()
}

func (k *keeper) close() {
	if k.spool != nil {
		k.dispose()
	}
}

// begin has an item copied aside as it is read, if it cannot be read again.
func (k *keeper) begin(item evidence.Item, in *input) (err error) {
	if k == nil || !item.Once {
		return nil
	}
	if k.spool == nil {
		if k.spool, k.dispose, err = atomicfile.Scratch(); err != nil {
			return cannotKeep(err)
		}
	}
	in.copy = io.NewOffsetWriter(k.spool, k.size)
	return nil
}

// end takes an item whose reading ended with that error, and passes the error on. What was
// given by itself is kept even if it is of no use. A folder or an archive never is: its files are.
func (k *keeper) end(item evidence.Item, in *input, outcome error) error {
	if k == nil || in.holdsFiles || outcome != nil && (item.Within != "" || endsAll(outcome)) {
		return outcome
	}
	if item.Once {
		// A format's reader may stop before the end.
		if _, err := io.Copy(io.Discard, in); err != nil {
			return err
		}
		start := k.size
		size, _ := in.copy.Seek(0, io.SeekCurrent)
		k.size += size
		item.Once, item.Open = false, func() (io.ReadCloser, error) {
			return io.NopCloser(io.NewSectionReader(k.spool, start, size)), nil
		}
	}
	k.set.Items = append(k.set.Items, item)
	return outcome
}
