//go:build !amd64

package simd

const hasAVX2 = false

func classifyAVX2([]Classes, string, *[4]byte)                          { panic("no AVX2") }
func positionsAVX2([]uint32, []uint64, uint32, *[256][8]uint8) int      { panic("no AVX2") }
func countLineEndsAVX2(string) int                                      { panic("no AVX2") }
func isTextAVX2(string) bool                                            { panic("no AVX2") }
func parseDecimalsAVX2([]Decimal, string, []Span, byte, *decimalTables) { panic("no AVX2") }
func matchAVX2(*Matcher, string, int)                                   { panic("no AVX2") }
