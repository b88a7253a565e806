package main

// A program is a command and the work that it is given.
type program struct {
	name string
	// install is the package to build, with its version. Without one, the command
	// is the Go distribution's or Debian's.
	install string
	// command is split at spaces, and run in the directory of inputs. $SELF is this
	// executable. A server is given $PORT, and an empty directory, $DATA.
	command string
	load    *traffic
}

// traffic is what a server is sent, at a rate that leaves the machine mostly idle.
type traffic struct {
	ready, path string
	body        string // an input to post
	rate        int    // requests a second
	seconds     int
}

var sets = map[string][]program{"development": development, "held-out": heldOut}

var development = []program{
	{name: "gojq", install: "github.com/itchyny/gojq/cmd/gojq@v0.12.20", command: "gojq -f cities.jq records.json"},
	{
		name: "starlark", install: "go.starlark.net/cmd/starlark@v0.0.0-20260908191801-89a6a09411d5",
		command: "starlark words.star",
	},
	{name: "misspell", install: "github.com/client9/misspell/cmd/misspell@v0.3.4", command: "misspell $GOROOT/src/net"},
	{name: "tomlv", install: "github.com/BurntSushi/toml/cmd/tomlv@v1.6.0", command: "tomlv hosts.toml"},
	{name: "md2man", install: "github.com/cpuguy83/go-md2man/v2@v2.0.7", command: "go-md2man -in manual.md"},
	{
		name: "golangci", install: "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0",
		command: "golangci-lint fmt --no-config --enable gofmt --diff sources",
	},
	{name: "golist", command: "go list -json std"},
	{name: "promtool", command: "promtool check rules rules.yml"},
	{name: "adapt", command: "caddy adapt --adapter caddyfile --config sites.caddy"},
	{
		name: "caddy", command: "caddy run --adapter caddyfile --config server.caddy",
		load: &traffic{ready: "/", path: "/", rate: 60, seconds: 15},
	},
	{name: "types", command: "$SELF types"},
	{name: "xml", command: "$SELF xml"},
	{name: "template", command: "$SELF template"},
	{name: "lru", command: "$SELF lru"},
	{name: "index", command: "$SELF index"},
	{name: "bigint", command: "$SELF bigint"},
}

// heldOut is the blind test. Once the model is changed to suit one of these, that
// one belongs to development.
var heldOut = []program{
	{name: "jsonnet", install: "github.com/google/go-jsonnet/cmd/jsonnet@v0.22.0", command: "jsonnet services.jsonnet"},
	{name: "shfmt", install: "mvdan.cc/sh/v3/cmd/shfmt@v3.14.1", command: "shfmt deploy.sh"},
	{name: "minify", install: "github.com/tdewolff/minify/v2/cmd/minify@v2.25.0", command: "minify app.js"},
	{name: "glua", install: "github.com/yuin/gopher-lua/cmd/glua@v1.1.2", command: "glua trees.lua"},
	{name: "yq", install: "github.com/mikefarah/yq/v4@v4.54.3", command: "yq --output-format json . manifests.yml"},
	{name: "yaegi", install: "github.com/traefik/yaegi/cmd/yaegi@v0.16.1", command: "yaegi run words.yaegi"},
	{
		name: "httpbin", install: "github.com/mccutchen/go-httpbin/v2/cmd/go-httpbin@v2.26.0",
		command: "go-httpbin -host 127.0.0.1 -port $PORT",
		load:    &traffic{ready: "/get", path: "/anything", body: "order.json", rate: 40, seconds: 130},
	},
	{
		name: "prometheus",
		command: "prometheus --config.file $DATA/prometheus.yml --storage.tsdb.path $DATA/tsdb " +
			"--web.listen-address 127.0.0.1:$PORT",
		load: &traffic{ready: "/-/ready", path: "/api/v1/query?query=%7Bjob%3D%22self%22%7D", rate: 10, seconds: 130},
	},
}
