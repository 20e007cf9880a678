package input

import "github.com/riffle/riffle/internal/format"

// checkFirstTimes is given a file's first chunk.
func (f *File) checkFirstTimes(format.Chunk) error { return nil }
