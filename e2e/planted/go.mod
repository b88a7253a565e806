module github.com/gctriage/gctriage/e2e/planted

// The oldest release that gctriage heap reads.
go 1.19
