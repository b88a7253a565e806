package main

import (
	"fmt"
	"testing"
)

// A fix must not take this name.
var slugPattern = 1

func TestIsLeftAlone(t *testing.T) { t.Log(fmt.Sprintf("%d", slugPattern)) }
