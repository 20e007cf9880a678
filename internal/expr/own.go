package expr

import (
	"regexp"

	"github.com/riffle/riffle/internal/record"
)

// Own is the functions that a program adds. They hide those of this package, so that a function
// which a later release adds changes no job.
type Own interface {
	// Function reports whether the program has the name. build is nil if calls of it are the Scope's.
	Function(name string, o Options) (build func(args []Eval) (Eval, error), own bool)
}

func (c *compiler) callOwn(n *Node) (_ Eval, own bool) {
	if c.options.Own == nil {
		return nil, false
	}
	build, own := c.options.Own.Function(n.Name, c.options)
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

// List returns the list of some values, or null after any failure.
func List(elements []Eval) Eval {
	return func(e *Env) record.Value { return e.collect(record.List, elements) }
}

// TimeReader returns the time that a value is or spells.
type TimeReader func(record.Value) (record.Instant, error)

// TimeReader returns the way in which the time functions read their argument.
func (o Options) TimeReader() TimeReader {
	r := newTimeReader(o)
	return func(v record.Value) (record.Instant, error) {
		if t, ok := r.try(v); ok {
			return t, nil
		}
		return 0, r.why(v)
	}
}
