package format

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestTheUsualRowIsPlacedAsAnyOther(t *testing.T) {
	names := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c", "d", ""}), 0, 4)
	rapid.Check(t, func(t *rapid.T) {
		want := names.Draw(t, "columns")
		h := NewHeader(want)
		for _, row := range rapid.SliceOf(names).Draw(t, "rows") {
			h.BeginRow()
			empty := slices.Clone(want)
			for _, name := range row {
				if !slices.Contains(empty, name) {
					want, empty = append(want, name), append(empty, name)
				}
				column := slices.Index(empty, name)
				empty[column] = "filled"
				if got := h.Place(name); got != column || !slices.Equal(h.Names, want) {
					t.Fatalf("%q is in column %d of %q, want %d of %q", name, got, h.Names, column, want)
				}
			}
		}
	})
}
