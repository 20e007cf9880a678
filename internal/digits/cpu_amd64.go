package digits

import "golang.org/x/sys/cpu"

// Fast reports whether this processor encodes faster than with S2 alone.
func Fast() bool { return cpu.X86.HasAVX2 && cpu.X86.HasPOPCNT }

// separateAVX2 appends within the capacities of template and numbers, and returns their new lengths.
// It reads the bytes before and after text. follows says that the one before is in a number.
//
//go:noescape
func separateAVX2(template, numbers, text []byte, follows bool, shuffles *[257]uint64) (templateBytes, numberBytes int)

// mergeAVX2 is mergePortable for buffers with slack.
//
//go:noescape
func mergeAVX2(text, template, numbers []byte, placeholders, terminators []uint32)
