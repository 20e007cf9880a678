package expr

import (
	"strconv"
	"strings"

	"github.com/riffle/riffle/internal/record"
)

// Written returns the expression as its author wrote it or, if that is not known, as String does.
func (n *Node) Written() string {
	if n.Source != "" {
		return n.Source
	}
	return n.String()
}

// String returns the tree on one line. A slot is $ and its number.
func (n *Node) String() string {
	args := make([]string, len(n.Args))
	for i, arg := range n.Args {
		args[i] = arg.String()
		if (arg.Op == OpBinary || arg.Op == OpConditional || arg.Op == OpUnary) && n.Op >= OpUnary && n.Op <= OpSlice {
			args[i] = "(" + args[i] + ")"
		}
	}
	all := strings.Join(args, ", ")
	switch n.Op {
	case OpLiteral:
		return string(record.AppendJSON(nil, n.Value))
	case OpField:
		return strings.Join(n.Path, ".")
	case OpElement:
		return "#"
	case OpPosition:
		return "#index"
	case OpUnary:
		return n.Name + " " + all
	case OpBinary:
		return strings.Join(args, " "+n.Name+" ")
	case OpConditional:
		return args[0] + " ? " + args[1] + " : " + args[2]
	case OpIndex, OpSlice:
		return args[0] + "[" + strings.Join(args[1:], ":") + "]"
	case OpList:
		return "[" + all + "]"
	case OpObject:
		return "{" + all + "}"
	case OpSlot:
		return strings.Join(append([]string{"$" + strconv.Itoa(int(n.Slot))}, n.Path...), ".")
	}
	names := map[Op]string{OpCall: n.Name, OpFirst: "first_present", OpUnless: "unless_present", OpCompared: "compared", OpJustBefore: "just_before"}
	return names[n.Op] + "(" + all + ")"
}
