package gclog

import (
	"bytes"
	"strings"
)

// messageFields name the JSON field or CSV column that holds the logged line.
var messageFields = wordSet("log message msg line textpayload body raw content text")

// originFields name those that tell one process from another, in the order in
// which a process's name gives them.
var originFields = strings.Fields(`cluster cluster_name hostname host instance instance_id namespace namespace_name
	app job service service_name syslog_identifier unit loggroup logstream logstreamname log_stream task_id
	pod pod_name podname container container_name containername container_id filename pid`)

var originField = func() map[string]int {
	index := map[string]int{}
	for i, name := range originFields {
		index[name] = i
	}
	return index
}()

// maxName bounds each of the names in an origin.
const maxName = 200

// fieldName brings "@logStream", "_PID", "kubernetes.pod_name" and
// "k8s.pod.name" to the form of the tables above, in buf.
func fieldName(buf, key []byte) []byte {
	buf = appendLower(buf[:0], bytes.TrimLeft(key, "@_"))
	if bytes.HasSuffix(buf, []byte(".name")) || bytes.HasSuffix(buf, []byte(".id")) {
		buf[bytes.LastIndexByte(buf, '.')] = '_'
	}
	n := copy(buf, buf[bytes.LastIndexByte(buf, '.')+1:])
	return buf[:n]
}

// appendName adds the value of one of originFields to an origin.
func appendName(origin []byte, field int, value []byte) []byte {
	if len(value) == 0 {
		return origin
	}
	if originFields[field] == "pid" {
		origin = append(origin, "pid "...)
	}
	return append(append(origin, value[:min(len(value), maxName)]...), 0)
}
