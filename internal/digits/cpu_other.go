//go:build !amd64

package digits

func bestInstructions() instructions { return portable }

func separateAVX2(*separated, []byte, *prefix, *[257]uint64) { panic("no AVX2") }
func separateAVX512(*separated, []byte, *prefix)             { panic("no AVX-512") }
func findAVX512([]uint32, []byte, byte, uint32) int          { panic("no AVX-512") }
func mergeAVX2(_, _, _ []byte, _, _ []uint32)                { panic("no AVX2") }
