package extension

import (
	"fmt"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
)

// Site is an extension where a job uses it.
type Site struct {
	*Extension
	// Input gives the list of the values that it takes, or null for a call that is not to be made.
	Input expr.Eval
	Times expr.TimeReader
}

// CheckArity returns an error unless a call can have so many arguments.
func (e *Extension) CheckArity(args int) error {
	switch len(e.Takes) {
	case args:
		return nil
	case 1:
		return fmt.Errorf("%s takes 1 argument, not %d", e.Name, args)
	}
	return fmt.Errorf("%s takes %d arguments, not %d", e.Name, len(e.Takes), args)
}

// Function implements expr.Extensions.
func (s Set) Function(name string, o expr.Options) (func([]expr.Eval) (expr.Eval, error), bool) {
	e := s.Find(name)
	if e == nil || e.Kind != Function {
		return nil, e != nil && e.Kind == Aggregate
	}
	return func(args []expr.Eval) (expr.Eval, error) {
		return e.CalledWith(args, o.TimeReader()).Eval, e.CheckArity(len(args))
	}, true
}

// CalledWith returns a call of a function or an aggregate. It is not made if an argument is null
// whose Go type could not show that.
func (e *Extension) CalledWith(args []expr.Eval, times expr.TimeReader) *Site {
	list := expr.List(args)
	return &Site{e, func(env *expr.Env) record.Value {
		all := list(env)
		for i, rest := 0, all.Str(); rest != ""; i++ {
			var arg record.Value
			arg, rest = record.Decode(rest)
			if arg.IsNull() && !e.Takes[i].Optional {
				return record.NullValue()
			}
		}
		return all
	}, times}
}

// With returns the extension's input for some encoded values.
func (s *Site) With(values string) Input { return Input{values, s.Times} }

// Fail rejects the record in env, in the extension's name.
func (s *Site) Fail(env *expr.Env, err error) record.Value {
	return env.Fail(fmt.Errorf("%s: %w", s.Name, err))
}

// Checked is Input, and rejects a record that the extension could not take later, in another task.
func (s *Site) Checked(env *expr.Env) record.Value {
	in := s.Input(env)
	if !in.IsNull() {
		if err := s.Check(s.With(in.Str())); err != nil {
			return s.Fail(env, err)
		}
	}
	return in
}

// Eval is the value of a function's call.
func (s *Site) Eval(env *expr.Env) record.Value {
	in := s.Input(env)
	if in.IsNull() {
		return in
	}
	encoded, err := s.Call(nil, s.With(in.Str()))
	if err != nil {
		return s.Fail(env, err)
	}
	v, _ := record.Decode(record.Borrow(encoded))
	return v
}
