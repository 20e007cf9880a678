package events

import (
	"bufio"
	"fmt"
	"io"
)

// A table is flat records, as a line for fmt in each format.
type table struct{ header, csv, json string }

// write calls values for each record's operands.
func (t table) write(w io.Writer, format Format, count int, values func(i int) []any) error {
	out, line := bufio.NewWriterSize(w, 1<<20), t.json
	if format == CSV {
		line = t.csv
		if _, err := out.WriteString(t.header); err != nil {
			return err
		}
	}
	for i := range count {
		if _, err := fmt.Fprintf(out, line, values(i)...); err != nil {
			return err
		}
	}
	return out.Flush()
}
