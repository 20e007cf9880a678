package output

import (
	"github.com/riffle/riffle/internal/formats"
)

// FormatNames lists the output formats.
func FormatNames() []string { return formats.OutputNames() }
