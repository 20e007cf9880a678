package jobtest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/hint"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
)

const (
	maxShownRows = 10
	// maxSkippedRows is how far past a difference the rows are searched for two that agree again.
	maxSkippedRows = 40
	maxShownRunes  = 300
)

// differences says how got departs from want, at a path that is empty for a whole row. Numbers are
// compared by value, and of an object only the fields that want names.
func differences(path string, got, want record.Value) (found []string) {
	switch kind := want.Kind(); {
	case got.Kind() != kind:
	case kind == record.Object:
		for name, wanted := range want.Fields() {
			field, at := got.Field(name), strings.TrimPrefix(path+"."+name, ".")
			if field.Missing() && !wanted.IsNull() {
				found = append(found, fmt.Sprintf("%s is missing, want %s%s", at, shown(wanted), hint.DidYouMean(name, fieldNames(got))))
			} else {
				found = append(found, differences(at, field, wanted)...)
			}
		}
		return found
	case kind == record.List:
		if elements, wanted := slices.Collect(got.Elements()), slices.Collect(want.Elements()); len(elements) == len(wanted) {
			for i := range wanted {
				found = append(found, differences(fmt.Sprintf("%s[%d]", path, i), elements[i], wanted[i])...)
			}
			return found
		}
	case kind == record.Number && record.CompareNumbers(got, want) == 0 || record.Compare(got, want) == 0:
		return nil
	}
	return []string{fmt.Sprintf("%s is %s, want %s", path, shown(got), shown(want))}
}

func fieldNames(object record.Value) (names []string) {
	for name := range object.Fields() {
		names = append(names, name)
	}
	return names
}

func shown(v record.Value) string { return shorten(v.String(), maxShownRunes) }

func shorten(s string, runes int) string {
	if start := fmt.Sprintf("%.*s", runes, s); start != s {
		return start + "…"
	}
	return s
}

// rowDifferences lines the rows up with those wanted, so that one too many or too few is one difference.
func rowDifferences(got []record.Value, want []plan.Wanted) (found []string) {
	var g, w, rows int
	note := func(lines ...string) {
		rows++
		if rows <= maxShownRows {
			found = append(found, lines...)
		} else if rows == maxShownRows+1 {
			found = append(found, "and more rows differ")
		}
	}
	for ; rows <= maxShownRows && (g < len(got) || w < len(want)); g, w = g+1, w+1 {
		surplus, lacking := nextAgreement(got[min(g, len(got)):], want[min(w, len(want)):])
		for ; surplus > 0 && lacking > 0; surplus, lacking, g, w = surplus-1, lacking-1, g+1, w+1 {
			if all := differences("", got[g], want[w].Row); all != nil {
				note(fmt.Sprintf("row %d differs from line %d: %s", g+1, want[w].Line, strings.Join(all, "; ")), "  the row is "+shown(got[g]))
			}
		}
		for ; surplus > 0; surplus, g = surplus-1, g+1 {
			note(fmt.Sprintf("row %d is not wanted here: %s", g+1, shown(got[g])))
		}
		for ; lacking > 0; lacking, w = lacking-1, w+1 {
			note(fmt.Sprintf("line %d has no row here: %s", want[w].Line, shown(want[w].Row)))
		}
	}
	return found
}

// nextAgreement returns how many rows of each come before the nearest two that agree, or else all.
func nextAgreement(got []record.Value, want []plan.Wanted) (surplus, lacking int) {
	for skipped := range maxSkippedRows {
		for g := max(skipped-len(want)+1, 0); g <= skipped && g < len(got); g++ {
			if differences("", got[g], want[skipped-g].Row) == nil {
				return g, skipped - g
			}
		}
	}
	return len(got), len(want)
}
