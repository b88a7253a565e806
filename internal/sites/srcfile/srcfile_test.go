package srcfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLine(t *testing.T) {
	root := t.TempDir()
	for name, head := range map[string]string{
		"secret.go":                           "package main",
		"shop/go.mod":                         "module example.com/Shop",
		"shop/main.go":                        "package main",
		"shop/cmd/admin/main.go":              "package main",
		"shop/store/load.go":                  "package store",
		"shop/http/server.go":                 "package http",
		"shop/tools/go.mod":                   `module "example.com/tools"`,
		"shop/tools/gen.go":                   "package tools",
		"shop/vendor/github.com/b/lib/lib.go": "package lib",
	} {
		path := filepath.Join(root, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(head+"\r\n\t// "+name+"\r\n"), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	_ = os.Symlink(filepath.Join(root, "secret.go"), filepath.Join(root, "shop", "store", "link.go")) // Windows may refuse

	for _, test := range []struct{ dir, function, file, want string }{
		{"shop", "main.main", "/build/4711/main.go", "shop/main.go"},
		{"shop", "main.main", "/build/4711/cmd/admin/main.go", "shop/cmd/admin/main.go"},
		{"shop", "main.main", "./main.go", "shop/main.go"},
		{"shop", "example.com/Shop/store.Load", "example.com/Shop/store/load.go", "shop/store/load.go"},
		{"shop", "example.com/Shop/store.Load", "example.com/!shop@v1.2.3/store/load.go", "shop/store/load.go"},
		{"shop", "example.com/Shop/store.Load.func1", `C:\ci\shop\store\load.go`, "shop/store/load.go"},
		{"shop", "example.com/tools.Gen", "example.com/tools/gen.go", "shop/tools/gen.go"},
		{"shop", "github.com/b/lib.F", "github.com/b/lib@v1.0.0/lib.go", "shop/vendor/github.com/b/lib/lib.go"},
		{"shop/store", "example.com/Shop/store.Load", "/src/store/load.go", "shop/store/load.go"},
		{".", "example.com/Shop/store.Load", "example.com/Shop/store/load.go", "shop/store/load.go"},
		// Files of the same name that are not ours, and paths that lead outside.
		{"shop", "net/http.(*conn).serve", "/go/src/net/http/server.go", ""},
		{"shop", "github.com/b/store.Load", "github.com/b/store@v1.0.0/load.go", ""},
		{"shop", "main.main", "../secret.go", ""},
		{"shop", "main.main", filepath.ToSlash(filepath.Join(root, "secret.go")), ""},
		{"shop", "main.main", "store/link.go", ""},
	} {
		tree, err := Open(filepath.Join(root, test.dir))
		if err != nil {
			t.Fatal(err)
		}
		if line, _ := tree.Line(test.function, test.file, 2); strings.TrimPrefix(line, "// ") != test.want {
			t.Errorf("%s under %s: got %q, want %q", test.file, test.dir, line, test.want)
		}
	}
	if _, err := Open(filepath.Join(root, "secret.go")); err == nil {
		t.Error("a file was opened as a tree")
	}
}

func TestPackage(t *testing.T) {
	for function, want := range map[string]string{
		"main.main.func1":                       "main",
		"net/http.(*conn).serve":                "net/http",
		"gopkg.in/yaml%2ev3.(*parser).node":     "gopkg.in/yaml.v3",
		"slices.Grow[go.shape.example.com/a.T]": "slices",
		"type:.eq.example.com/a.T":              "",
		"gcWriteBarrier":                        "",
	} {
		if got := Package(function); got != want {
			t.Errorf("%s: got %q, want %q", function, got, want)
		}
	}
}
