package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Pos is a place in a job's source, counted from 1.
type Pos struct{ Line, Column int }

// Mistake is one thing wrong with a job.
type Mistake struct {
	File string
	Pos
	Message string
}

// Mistakes is the error for a job that does not load. It has one mistake a line, in the file's order.
type Mistakes []Mistake

func (m Mistakes) Error() string {
	lines := make([]string, len(m))
	for i, mistake := range m {
		lines[i] = fmt.Sprintf("%s:%d:%d: %s", mistake.File, mistake.Line, mistake.Column, mistake.Message)
	}
	return strings.Join(lines, "\n")
}

// Sorted returns the mistakes in order, without the repeats that come of checking a step once for each input.
func (m Mistakes) Sorted() Mistakes {
	slices.SortFunc(m, func(a, b Mistake) int {
		return cmp.Or(a.Line-b.Line, a.Column-b.Column, strings.Compare(a.Message, b.Message))
	})
	return slices.Compact(m)
}
