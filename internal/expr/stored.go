package expr

import (
	"errors"
	"slices"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/riffle/riffle/internal/record"
)

// flatNode is a node without its arguments, which come just before it in a list. That form is stored,
// since a tree may be deeper than any decoder should go.
type flatNode struct {
	Op    Op          `msgpack:"op"`
	Name  string      `msgpack:"name"`
	Path  []string    `msgpack:"path"`
	Value []byte      `msgpack:"value"`
	Slot  record.Slot `msgpack:"slot"`
	Index int         `msgpack:"index"`
	Args  int         `msgpack:"args"`
}

var errNoTree = errors.New("the nodes make no expression")

// EncodeMsgpack writes the tree without what only messages need.
func (n *Node) EncodeMsgpack(e *msgpack.Encoder) error { return e.Encode(n.appendFlat(nil)) }

// DecodeMsgpack is the inverse of EncodeMsgpack.
func (n *Node) DecodeMsgpack(d *msgpack.Decoder) error {
	var nodes []flatNode
	if err := d.Decode(&nodes); err != nil {
		return err
	}
	root, err := unflatten(nodes)
	if err == nil {
		*n = *root
	}
	return err
}

// appendFlat appends the nodes of a tree, the root last.
func (n *Node) appendFlat(dst []flatNode) []flatNode {
	for _, arg := range n.Args {
		dst = arg.appendFlat(dst)
	}
	flat := flatNode{Op: n.Op, Name: n.Name, Path: n.Path, Slot: n.Slot, Index: n.Index, Args: len(n.Args)}
	if n.Op == OpLiteral {
		flat.Value = record.Append(nil, n.Value)
	}
	return append(dst, flat)
}

func unflatten(nodes []flatNode) (*Node, error) {
	var stack []*Node
	for _, flat := range nodes {
		if flat.Args > len(stack) || !flat.Op.takes(flat.Args) {
			return nil, errNoTree
		}
		below := len(stack) - flat.Args
		n := &Node{Op: flat.Op, Name: flat.Name, Path: flat.Path, Slot: flat.Slot, Index: flat.Index, Args: slices.Clone(stack[below:])}
		n.Value, _ = record.Decode(string(flat.Value))
		stack = append(stack[:below], n)
	}
	if len(stack) != 1 {
		return nil, errNoTree
	}
	return stack[0], nil
}

func (op Op) takes(args int) bool {
	switch op {
	case OpLiteral, OpField, OpElement, OpPosition, OpSlot:
		return args == 0
	case OpUnary, OpOrdered, OpJustBefore, OpOrderKey, OpDeclared, OpOrigin:
		return args == 1
	case OpBinary, OpIndex, OpUnless:
		return args == 2
	case OpConditional, OpSlice:
		return args == 3
	case OpList, OpCall:
		return args >= 0
	case OpObject:
		return args >= 0 && args%2 == 0
	case OpFirst:
		return args > 0
	}
	return false
}
