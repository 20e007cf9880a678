package times

import (
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/record"
)

func TestStamps(t *testing.T) {
	for _, c := range []struct{ format, cells, date, unix string }{
		{"", "202603140830 n/a 202603150000", "%Y%m%d%H%M", "unix_ms"},
		{"", "202603140830.0", "%Y%m%d%H%M", "unix_ms"},
		{"", "2026031423 2026031424", "%Y%m%d%H", "unix"},
		{"", "260314083000", "%y%m%d%H%M%S", "unix_ms"},
		{"", "20260314083000", "%Y%m%d%H%M%S", ""},
		{"unix", "202603140830", "%Y%m%d%H%M", "unix_ms"},
		{"%F", "202603140830", "%Y%m%d%H%M", "unix_ms"},
		{"", "202603140830 202603140860", "", ""},
		{"", "1703141530", "", ""},
		{"", "1773520200000", "", ""},
		{"", "2026-03-14", "", ""},
		{"unix_ms", "202603140830", "", ""},
		{"%Y%m%d%H%M", "202603140830", "", ""},
	} {
		stamps := Stamps{Parser: mustParser(t, c.format, "")}
		for cell := range strings.FieldsSeq(c.cells) {
			stamps.Add(record.Cell(cell, '.'))
		}
		if got, ok := stamps.Doubt(); ok != (c.date != "") || got.Date != c.date || got.Unix != c.unix {
			t.Errorf("%s with the format %q gives %v, %v", c.cells, c.format, got, ok)
		}
	}
}
