package expr

import (
	"regexp"
)

// Extensions is the functions that a program adds. They hide those of this package, so that a function
// which a later release adds changes no job.
type Extensions interface {
	// Function reports whether the program has the name. build is nil if calls of it are the Scope's.
	Function(name string, o Options) (build func(args []Eval) (Eval, error), own bool)
}

func (c *compiler) callExtension(n *Node) (_ Eval, own bool) {
	if c.options.Extensions == nil {
		return nil, false
	}
	build, own := c.options.Extensions.Function(n.Name, c.options)
	switch {
	case !own:
		return nil, false
	case build == nil:
		return c.callScope(n), true
	}
	eval, err := build(evals(c.compileAll(n.Args)))
	if err != nil {
		c.report(n, err)
	}
	return eval, true
}

var plainName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]*$`)

// CanName reports whether a program's own function can have this name.
func CanName(name string) bool {
	if !plainName.MatchString(name) || takesPredicate(name) {
		return false
	}
	call, err := Parse(name + `("x")`)
	return err == nil && call.Op == OpCall
}
