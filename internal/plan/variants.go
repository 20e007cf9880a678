package plan

// A rewrite that changes what a step stores gives its Combine nodes a kind of their own. An earlier release would
// pass over new arguments and misread the state, but it refuses a kind that it does not know.
const (
	kindHashJoin  = "hash join"
	kindShortSort = "short sort"
)

// Step returns the name of the step that builds the node.
func (n *Node) Step() string {
	switch n.Kind {
	case kindHashJoin:
		return KindJoin
	case kindShortSort:
		return KindSort
	}
	return n.Kind
}
