package digits

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasPOPCNT

// separateAVX2 appends whole vectors of text within the capacities of s. It reads one byte before text, and three after it.
//
//go:noescape
func separateAVX2(s *separated, text []byte, kept *prefix, shuffles *[257]uint64)

// mergeAVX2 is mergePortable for buffers with slack.
//
//go:noescape
func mergeAVX2(text, template, numbers []byte, placeholders, terminators []uint32)
