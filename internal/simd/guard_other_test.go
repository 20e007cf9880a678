//go:build !linux

package simd

import "testing"

func guarded(_ *testing.T, text string) string { return text }
