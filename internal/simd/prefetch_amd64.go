package simd

// Prefetch starts to bring some bytes into the processor's cache, and does not wait. They need not exist.
//
//go:noescape
func Prefetch(first *byte, bytes int)
