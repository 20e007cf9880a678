package expr

import (
	"regexp"
	"slices"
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

// String returns the tree on one line, so that trees which differ do there too. A slot is $ and its number.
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
		if !plainPart.MatchString(n.Path[0]) || slices.Contains([]string{"true", "false", "null"}, n.Path[0]) {
			return "field(" + strconv.Quote(n.Path[0]) + ")" + members(n.Path[1:])
		}
		return n.Path[0] + members(n.Path[1:])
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
		return "$" + strconv.Itoa(int(n.Slot)) + members(n.Path)
	}
	names := map[Op]string{OpCall: n.Name, OpFirst: "first_present", OpUnless: "unless_present", OpOrdered: "ordered", OpJustBefore: "just_before",
		OpOrderKey: "order_key", OpDeclared: "as_" + record.Kind(n.Index%int(record.Object+1)).String(), OpOrigin: "origin"}
	return names[n.Op] + "(" + all + ")"
}

// plainPart matches the parts of a path that cannot be taken for anything else.
var plainPart = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)

func members(path []string) string {
	var text strings.Builder
	for _, name := range path {
		if plainPart.MatchString(name) {
			text.WriteString("." + name)
		} else {
			text.WriteString("[" + strconv.Quote(name) + "]")
		}
	}
	return text.String()
}
