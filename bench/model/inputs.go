package main

import (
	"fmt"
	"strings"
)

// inputs are the programs' files, by name. Each gives about a second's work.
func inputs() map[string]string {
	all := map[string]string{
		"records.json": "[" + numbered(50_000, jsonRecord+",\n") + "{}]",
		"order.json":   "[" + numbered(30, jsonRecord+",\n") + "{}]",
		"cities.jq":    `map(select(.id) | .tags |= join("-") | tojson | fromjson) | group_by(.city) | map(length)`,
		"hosts.toml":   numbered(25_000, "[host%[1]d]\nname = \"web-%[1]d\"\nports = [80, 443]\nzone = {id = %[2]d}\n"),
		"manual.md":    numbered(12_000, "# Part %[1]d\n\nSome *text*, `code` and a [link](/%[2]d).\n\n- one\n- two\n\n"),
		"rules.yml":    "groups:\n- name: services\n  rules:\n" + numbered(2500, alertRule),
		"sites.caddy":  numbered(400, "http://site%[1]d.test {\n\tencode gzip\n\theader X-Zone %[2]d\n\trespond ok\n}\n"),
		"server.caddy": caddyServer, "site/index.html": caddyPage, "words.star": starlarkWords,

		"deploy.sh": numbered(25_000, shellFunction), "app.js": numbered(25_000, jsFunction),
		"manifests.yml": numbered(3000, manifest), "services.jsonnet": jsonnetServices,
		"trees.lua": luaTrees, "words.yaegi": goWords,
	}
	for i := range 150 {
		all[fmt.Sprintf("sources/file%d.go", i)] = "package sources\n" + numbered(100, goFunction)
	}
	return all
}

// numbered repeats a format, whose arguments are a serial number and one of few.
func numbered(n int, format string) string {
	const few = 97
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i, i%few)
	}
	return text.String()
}

const jsonRecord = `{"id": %[1]d, "name": "user %[1]d", "city": "city %[2]d", "tags": ["a", "b", "t%[2]d"]}`

const alertRule = `  - alert: Slow%[1]d
    expr: histogram_quantile(0.99, sum by (le) (rate(seconds_bucket{service="s%[1]d"}[5m]))) > %[2]d
    annotations: {summary: "{{ $labels.job }} takes {{ $value }} s"}
`

const goFunction = `
func sum%[1]d(values []int) (sum int) {
	for _, v := range values {
		sum += v * %[2]d
	}
	return sum
}
`

const caddyServer = `{
	admin off
	auto_https off
}
http://127.0.0.1:{$PORT} {
	bind 127.0.0.1
	root * site
	templates
	file_server
}
`

const caddyPage = `{{markdown "# Stock\n\nWhat is *left*:\n"}}{{range until 20}}<p>{{.}}</p>{{end}}`

// prometheusConfig has it scrape itself, and nothing else.
const prometheusConfig = `scrape_configs:
- job_name: self
  scrape_interval: 1s
  static_configs: [{targets: ["127.0.0.1:%s"]}]
`

const starlarkWords = `def count():
    seen = {}
    for i in range(400000):
        words = ("w%d x%d" % (i % 20000, i % 7)).split(" ")
        seen[words[0]] = [w.upper() for w in words]
    return len(seen)

print(count())
`

const shellFunction = `deploy_%[1]d() {
	for host in $(cat "zone%[2]d"); do
		[ -n "$host" ] && echo "${host%%.*}" | tee -a log
	done
}
`

const jsFunction = `function total%[1]d(items) {
	let sum = 0;
	for (const item of items) { if (item.price > %[2]d) sum += item.price * item.count; }
	return {sum: sum, label: "total " + sum};
}
`

const manifest = `---
kind: Deployment
metadata: {name: web-%[1]d, labels: {zone: z%[2]d}}
spec:
  containers:
  - {name: app, image: "app:%[1]d", ports: [80, 443]}
`

const jsonnetServices = `local base = { replicas: 2, labels: { app: $.name }, ports: [{ port: p } for p in std.range(80, 89)] };
[base { name: 'service-%d' % i, replicas: super.replicas + i % 3 } for i in std.range(1, 1200)]
`

const luaTrees = `local function tree(depth)
  if depth == 0 then return {} end
  return {tree(depth - 1), tree(depth - 1)}
end
local kept = tree(16)
for i = 1, 600 do tree(10) end
print(#kept)
`

const goWords = `package main

import (
	"fmt"
	"strings"
)

func main() {
	seen := map[string]int{}
	for i := 0; i < 100000; i++ {
		for _, word := range strings.Fields(fmt.Sprintf("w%d x%d", i%3000, i%7)) {
			seen[word]++
		}
	}
	fmt.Println(len(seen))
}
`
