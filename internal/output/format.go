package output

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/hint"
)

// Format is a way to write rows, named as `--format` names it.
type Format string

// The formats.
const (
	Table Format = "table"
	JSONL Format = "jsonl"
	JSON  Format = "json"
	CSV   Format = "csv"
	TSV   Format = "tsv"
	XML   Format = "xml"
)

// FormatNames lists the formats, for help and completion.
func FormatNames() []string {
	return []string{string(Table), string(JSONL), string(JSON), string(CSV), string(TSV), string(XML)}
}

// ParseFormat returns the format that s names, in any letter case.
func ParseFormat(s string) (Format, error) {
	name, names := strings.ToLower(s), FormatNames()
	switch {
	case name == "ndjson":
		return JSONL, nil
	case slices.Contains(names, name):
		return Format(name), nil
	}
	return "", fmt.Errorf("unknown output format %q (the formats are %s)%s",
		s, strings.Join(names, ", "), hint.DidYouMean(name, names))
}

// ByExtension returns the format that a file's extension stands for, if it stands for one.
func ByExtension(path string) (Format, bool) {
	format, err := ParseFormat(strings.TrimPrefix(filepath.Ext(path), "."))
	return format, err == nil
}

func (f Format) extension() string {
	switch f {
	case "":
		return JSONL.extension()
	case Table:
		return ".txt"
	default:
		return "." + string(f)
	}
}
