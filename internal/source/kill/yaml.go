package kill

import (
	"bytes"
	"fmt"
	"regexp"

	"github.com/tidwall/gjson"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/paste"
)

// maxYAML bounds one pod. It is above what etcd stores for an object.
const maxYAML = 4 * units.MiB

var (
	yamlStart = newForm(
		"apiVersion:|containerID:|metadata:|spec:|status:|Statuses:|tate:|terminated:|exitCode:|reason:",
		`(?:^|\s)((?:- )?(?:apiVersion: v1|containerID: \S+://\w+|exitCode: 137|reason: OOMKilled)|`+
			`(?:metadata|spec|status|(?:initC|c)ontainerStatuses|lastState|state|terminated):)$`)
	// yamlKey may begin a line that is not indented. Kubernetes has no other keys near the top.
	yamlKey = regexp.MustCompile(`^(- |[a-z]\w*:( |$))`)
)

// A podYAML reads a document in pieces: each item of a List, and each stretch of a
// fragment that is YAML by itself. That also keeps a long List out of memory.
type podYAML struct {
	objects
	piece  []byte
	lines  int
	indent int  // of the piece's first line
	isList bool // the piece begins with "- "
	ended  bool
	err    error
}

func (y *podYAML) Take(l paste.Line) bool {
	text := bytes.TrimLeft(l.Text, " ")
	if elision.Match(text) || bytes.HasPrefix(text, []byte("#")) {
		return !y.ended
	}
	indent, isElement := len(l.Text)-len(text), bytes.HasPrefix(text, []byte("- "))
	if y.ended = y.ended || (indent == 0 || indent <= y.indent) && !yamlKey.Match(text); y.ended {
		return false
	}
	// A selection that begins at the first letter loses the indentation of that line.
	if lost := indent - len("  "); y.lines == 1 && y.indent == 0 && lost > 0 {
		if isElement {
			lost = indent
		}
		y.piece, y.indent = append(bytes.Repeat([]byte(" "), lost), y.piece...), lost
	}
	isItems := string(text) == "items:" && indent == y.indent
	if y.lines == 0 || indent < y.indent || indent == y.indent && y.isList || isItems {
		y.endPiece()
		y.indent, y.isList = indent, isElement || isItems
	}
	if y.lines++; units.Bytes(len(y.piece)) > maxYAML {
		y.err = fmt.Errorf("more than %v of YAML in one object; cut it down to the pod in question", maxYAML)
	} else {
		y.piece = append(append(y.piece, l.Text...), '\n')
	}
	return true
}

var worthParsing = paste.NewSearcher(paste.Kind{Words: objectWords})

func (y *podYAML) endPiece() {
	piece := y.piece
	if y.piece = y.piece[:0]; y.err != nil || worthParsing.Index(piece) < 0 {
		return
	}
	text, ok := paste.YAMLAsJSON(piece)
	if !ok { // its last line may be cut short
		text, ok = paste.YAMLAsJSON(piece[:bytes.LastIndexByte(piece[:len(piece)-1], '\n')+1])
	}
	// Of YAML that has lost its indentation, only the reason is sure.
	if !ok && bytes.Contains(piece, []byte("reason: OOMKilled\n")) {
		y.pods = append(y.pods, &pod{containers: []*container{{last: termination{reason: reasonOOMKilled}}}})
	}
	y.read(gjson.ParseBytes(text), 0)
}

func (y *podYAML) End() (*recording.Recording, error) {
	if y.endPiece(); y.err != nil {
		return nil, y.err
	}
	return y.result()
}
