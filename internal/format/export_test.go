package format

const (
	RefusalBytes      = refusalBytes
	MaxLabelBytes     = maxLabelBytes
	DefaultChunkBytes = defaultChunkBytes
)

// ReadError returns what the source has ended with, if the splitter has come that far.
func (s *Splitter) ReadError() error { return s.source.in.err }
