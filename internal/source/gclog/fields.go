package gclog

import (
	"path"
	"strings"
)

// messageFields name the JSON field or CSV column that holds the logged line.
var messageFields = strings.Fields("log message msg line textpayload body raw content text")

// originFields name those that tell one process from another, in the order in
// which a process's name gives them.
var originFields = strings.Fields(`cluster cluster_name hostname host instance instance_id instanceid namespace namespace_name
	app job service service_name syslog_identifier unit loggroup logstream logstreamname log_stream task_id
	pod pod_name podname container container_name containername container_id filename pid`)

// timeFields name those that say when the line was logged, best first.
var timeFields = strings.Fields(`source_realtime_timestamp realtime_timestamp timestamp time ts date datetime tsns
	lasttimestamp`)

func stampOf(fields map[string]string) string {
	for _, field := range timeFields {
		if value := fields[field]; value != "" {
			return value
		}
	}
	return ""
}

// fieldName brings "@logStream", "_PID", "kubernetes.pod_name" and
// "k8s.pod.name" to the form of the lists above.
func fieldName(key string) string {
	name := strings.ToLower(strings.TrimLeft(key, "@_"))
	if ending := path.Ext(name); ending == ".name" || ending == ".id" {
		name = strings.TrimSuffix(name, ending) + "_" + ending[1:]
	}
	return name[strings.LastIndexByte(name, '.')+1:]
}

// maxName bounds each of the names in an origin.
const maxName = 200

// originOf joins the values of an entry's originFields, each followed by a NUL.
func originOf(fields map[string]string) (origin string) {
	for _, field := range originFields {
		if value := fields[field]; value != "" {
			if field == "pid" {
				value = "pid " + value
			}
			origin += value[:min(len(value), maxName)] + "\x00"
		}
	}
	return origin
}
