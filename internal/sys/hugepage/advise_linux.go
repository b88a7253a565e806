package hugepage

import "syscall"

// advise may fail: small pages are only slower.
func advise(memory []byte) { _ = syscall.Madvise(memory, syscall.MADV_HUGEPAGE) }
