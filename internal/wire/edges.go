package wire

import "slices"

// Edges has for the lanes, and for each stage of partitions, the stages that read its rows. Those
// have higher numbers, and the highest is the publisher's.
type Edges [][]int

// Has reports whether one stage sends rows to another.
func (e Edges) Has(from, to int) bool { return from < len(e) && slices.Contains(e[from], to) }

// Fit reports whether the edges are those of a job with so many stages of partitions, in which every stage sends and is sent rows.
func (e Edges) Fit(stages int) bool {
	fed := map[int]bool{}
	for from, readers := range e {
		if len(readers) == 0 || slices.Min(readers) <= from || slices.Max(readers) > len(e) {
			return false
		}
		for _, to := range readers {
			fed[to] = true
		}
	}
	return len(e) == stages+1 && len(fed) == len(e)
}
