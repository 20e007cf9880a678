package results

import "slices"

const (
	// listedItems is how many batches, or rejects of one kind, are held.
	listedItems   = 1000
	listPageItems = 10
)

// List is a page of the latest of something, the newest first.
type List[T any] struct {
	Items []T `json:"items"`
	Paging
	// Earlier is set if there are older ones than those that are held.
	Earlier bool `json:"earlier"`
}

// latest holds the last listedItems that it is given, oldest first.
type latest[T any] struct {
	items   []T
	earlier bool
}

func (l *latest[T]) push(item T) {
	l.items = append(l.items, item)
	if len(l.items) > listedItems {
		l.items, l.earlier = l.items[1:], true
	}
}

func (l *latest[T]) page(offset int) *List[T] {
	items, paging := append([]T{}, l.items...), newPaging(offset, listPageItems, len(l.items), len(l.items))
	slices.Reverse(items)
	return &List[T]{Items: pageOf(items, paging), Paging: paging, Earlier: l.earlier}
}

// ungrouped is the rest of a fold of results that each stand alone.
type ungrouped struct{}

func (ungrouped) settle()          {}
func (ungrouped) lacksStart() bool { return false }
