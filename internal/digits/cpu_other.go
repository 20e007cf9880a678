//go:build !amd64

package digits

const hasAVX2 = false

func separateAVX2(*separated, []byte, *prefix, *[257]uint64) { panic("no AVX2") }
func mergeAVX2(_, _, _ []byte, _, _ []uint32)                { panic("no AVX2") }
