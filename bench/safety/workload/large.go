//go:build linux && large

package main

import "github.com/gctriage/gctriage/bench/safety/spec"

// One byte that is not zero puts the whole array in the file.
var table = [spec.MaxStaticMiB * mib]byte{1}

func init() { static = table[:] }
