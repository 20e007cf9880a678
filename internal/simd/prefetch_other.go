//go:build !amd64

package simd

// Prefetch does nothing on this processor.
func Prefetch(*byte, int) {}
