package digits

import "golang.org/x/sys/cpu"

func bestInstructions() instructions {
	switch x := &cpu.X86; {
	case !x.HasAVX2 || !x.HasPOPCNT:
		return portable
	case x.HasAVX512 && x.HasAVX512BW && x.HasAVX512VBMI2:
		return avx512
	}
	return avx2
}

// separateAVX2 appends whole vectors of text within the capacities of s. It reads one byte before text, and three after it.
//
//go:noescape
func separateAVX2(s *separated, text []byte, kept *prefix, shuffles *[257]uint64)

// separateAVX512 is separateAVX2 for its wider vectors.
//
//go:noescape
func separateAVX512(s *separated, text []byte, kept *prefix)

// findAVX512 stores where a byte is in whole vectors of a text that starts at base, and returns how often.
// It may write as many positions as the text has bytes.
//
//go:noescape
func findAVX512(positions []uint32, text []byte, sought byte, base uint32) int

// mergeAVX2 is mergePortable for buffers with slack.
//
//go:noescape
func mergeAVX2(text, template, numbers []byte, placeholders, terminators []uint32)
