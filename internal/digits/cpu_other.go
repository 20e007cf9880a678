//go:build !amd64

package digits

// Fast reports whether this processor encodes faster than with S2 alone.
func Fast() bool { return false }

func separateAVX2(_, _, _ []byte, _ bool, _ *[257]uint64) (_, _ int) { panic("no AVX2") }
func mergeAVX2(_, _, _ []byte, _, _ []uint32)                        { panic("no AVX2") }
