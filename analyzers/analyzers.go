// Package analyzers holds the go/analysis passes behind "gctriage vet". They
// find allocations that a program does not need.
//
// A diagnostic carries a suggested fix only where the rewrite preserves
// behaviour in every build of the package; otherwise its message says what to
// do by hand. To know of other builds, the analyzers read the directories of
// the package and of its imports. A fix may leave an import unused, which
// drivers remove. It may also undo what another analyzer's fix relies on, so
// apply those of one analyzer, and analyse again.
//
// Test files and generated files get no diagnostics, nor does a line that has
// a //gctriage:ignore comment at its end or alone on the line above.
//
// The gctriage command is itself a vet tool:
//
//	go vet -vettool="$(command -v gctriage)" ./...
package analyzers

import (
	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/inspect"
)

// Suite returns the analyzers that are useful without a profile: all but
// [PointerHeavy].
func Suite() []*analysis.Analyzer {
	return []*analysis.Analyzer{
		RepeatedQuery, LoopInvariant, CaseFold, Rebuilt, LoopConcat, KnownSize,
		SprintfJoin, ByteCopy, SplitLoop, ScratchBuffer, PoolMisuse,
	}
}

// newAnalyzer makes an analyzer of a check. The indented lines of doc are the
// example that goes with its advice.
func newAnalyzer(name, doc string, check func(*pass), requires ...*analysis.Analyzer) *analysis.Analyzer {
	return &analysis.Analyzer{
		Name:     name,
		Doc:      doc,
		Requires: append([]*analysis.Analyzer{inspect.Analyzer, indexer}, requires...),
		Run: func(p *analysis.Pass) (any, error) {
			check(newPass(p))
			return nil, nil
		},
	}
}
