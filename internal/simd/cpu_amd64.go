package simd

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT

//go:noescape
func classifyAVX2(classes []Classes, text string, sought *[4]byte)

//go:noescape
func positionsAVX2(dst []uint32, sets []uint64, base uint32, ofByte *[256][8]uint8) int

//go:noescape
func countLineEndsAVX2(text string) int

//go:noescape
func isTextAVX2(text string) bool

//go:noescape
func parseDecimalsAVX2(dst []Decimal, text string, spans []Span, mark byte, tables *decimalTables)

//go:noescape
func matchAVX2(m *Matcher, text string, limit int)
