package gclog

import (
	"bytes"
	"regexp"

	"github.com/gctriage/gctriage/internal/source/paste"
)

// gcloud prints each log entry as a YAML document of its own, and the AWS CLI as an
// element of a list. Both sort the keys and fold long lines. An entry is gathered
// into one row, and read as the JSON that it stands for.

// documentStart stands before each of gcloud's entries, and begins each gathered row.
const documentStart = "---"

// maxEntry is four times Cloud Logging's limit on an entry.
const maxEntry = 1 << 20

// entryKey matches the fields that can come first in an entry of Cloud Logging or
// CloudWatch. Any other YAML is the program's own output, such as its configuration.
var entryKey = regexp.MustCompile(`^(- ){0,2}(apphub\w*|errorGroups|httpRequest|insertId|jsonPayload|labels|logName|operation|` +
	`protoPayload|receiveTimestamp|resource|severity|textPayload|eventId|ingestionTime|logStreamName|message|field):(\s|$)`)

// documentLine matches a key or a list's element at the top level of a document.
var documentLine = regexp.MustCompile(`^(\w+:(\s|$)|- )`)

// A yamlEntry says what is being gathered.
type yamlEntry uint8

const (
	noEntry yamlEntry = iota
	documentEntry
	listEntry
)

// takes reports whether a line can go on with the entry.
func (e yamlEntry) takes(line []byte) bool {
	return len(line) == 0 || isBlank(line[0]) || e == documentEntry && documentLine.Match(line)
}

// gatherYAML takes a line if it is part of an entry. Any other line ends the entry before it.
func (r *reader) gatherYAML(line []byte) bool {
	line = bytes.TrimSuffix(line, []byte("\r"))
	afterStart := r.atDocument
	r.atDocument = string(line) == documentStart
	if r.entry != noEntry && (!r.entry.takes(line) || len(r.gathered) > maxEntry) {
		r.endRow()
	}
	if r.entry == noEntry {
		inList := begins(line, "- ")
		mayBegin := inList || afterStart || begins(line, "insertId: ")
		if !mayBegin || len(r.gathered) > 0 || !entryKey.Match(line) {
			return false
		}
		if r.yaml, r.entry = true, documentEntry; inList {
			r.entry = listEntry
		}
		r.gathered = append(r.gathered, documentStart+"\r"...)
	}
	r.gathered = append(append(r.gathered, line...), '\r')
	return true
}

// yamlAsJSON fails for a row that is no whole entry.
func yamlAsJSON(row []byte) (text []byte, ok bool) {
	if !begins(row, documentStart+"\r") {
		return nil, false
	}
	text, ok = paste.YAMLAsJSON(row)
	return text, ok && isJSON(text)
}
