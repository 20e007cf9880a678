package expr

import (
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/record"
)

func TestATreeNeedsNoParser(t *testing.T) {
	s := sampleRecord(t)
	doubled := Call("map", Field("xs"), Binary("*", &Node{Op: OpElement}, Binary("+", Field("n"), Literal(record.Int(1)))))
	eval, err := s.compileTree(doubled, Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got := eval(s.env()).String(); got != "[8,16,24]" || doubled.String() != "map(xs, # * (n + 1))" {
		t.Errorf("%s gives %s", doubled, got)
	}
	_, err = s.compileTree(Call("extract", Field("s"), Field("user", "name")), Options{})
	if err == nil || !strings.HasSuffix(err.Error(), "user.name is not") {
		t.Errorf("the error is %v", err)
	}
}

func TestResolvingLeavesTheTreeAsItWas(t *testing.T) {
	tree, _ := Parse("n > 1 ? user.name : sum(price)")
	resolved, err := Resolve(tree, sampleRecord(t), Options{})
	if err != nil || tree.String() != "(n > 1) ? user.name : sum(price)" || resolved.String() != "($0 > 1) ? $19.name : $1" {
		t.Errorf("%s became %s, with the error %v", tree, resolved, err)
	}
}

func TestNodesThatMakeNoTreeAreRefused(t *testing.T) {
	for _, nodes := range [][]flatNode{nil, {{}, {}}, {{Op: OpBinary, Args: 2}}, {{}, {Op: OpBinary, Args: 1}}, {{Op: 200}}, {{Op: OpList, Args: -1}}} {
		if tree, err := unflatten(nodes); err == nil {
			t.Errorf("%v make %s", nodes, tree)
		}
	}
}

func TestTreesThatDifferPrintApart(t *testing.T) {
	printed := map[string]bool{}
	for _, tree := range []*Node{Field("a.b"), Field("a", "b"), Field("a + b"), Binary("+", Field("a"), Field("b")), Field("1"), Literal(record.Int(1)),
		Field("null"), Literal(record.NullValue()), Field("$0"), Slot(0), Slot(0, "a.b"), Slot(0, "a", "b")} {
		if printed[tree.String()] {
			t.Errorf("two trees print as %s", tree)
		}
		printed[tree.String()] = true
	}
}
