package extension

import (
	"cmp"
	"errors"
	"iter"
)

var errReturned = errors.New("riffle: a step's values and its emit are of use only until it returns")

func declare(kind Kind, name string, hasCode bool) *Extension {
	e := &Extension{Declaration: Declaration{Kind: kind, Name: name}}
	if !hasCode {
		e.mistake = errors.New("its function is nil")
	}
	return e
}

// NewFunction wraps an expression function.
func NewFunction[In, Out any](name string, f func(In) (Out, error)) *Extension {
	e := declare(Function, name, f != nil)
	decoder, give := takeArguments[In](e), giveValues[Out](e)
	e.Call = func(dst []byte, in Input) ([]byte, error) {
		err := decoder.with(in, func(args In) error {
			out, err := f(args)
			if err == nil {
				dst, err = give(dst, out)
			}
			return err
		})
		return dst, err
	}
	return e
}

// NewMap wraps a map step.
func NewMap[In, Out any](name string, f func(In, func(Out)) error) *Extension {
	e := declare(Map, name, f != nil)
	decoder, give := takeRecords[In](e), giveRows[Out](e)
	e.Map = func(in Input, emit func([]byte) error) error {
		return decoder.with(in, func(record In) error {
			s := &step[Out]{give: give, send: emit}
			defer s.end()
			return s.outcome(f(record, s.emit))
		})
	}
	return e
}

// NewReducer wraps a reducer of whole groups.
func NewReducer[In, Out any](name string, f func(iter.Seq[In], func(Out)) error) *Extension {
	e := declare(Reducer, name, f != nil)
	decoder, give := takeRecords[In](e), giveRows[Out](e)
	e.Check = func(in Input) error { return decoder.with(in, func(In) error { return nil }) }
	e.Reduce = func(group func(func(Input) bool), emit func([]byte) error) error {
		s := &step[Out]{give: give, send: emit}
		defer s.end()
		values := func(yield func(In) bool) {
			s.checkRunning()
			for in := range group {
				value, err := decoder.take(in)
				s.err = cmp.Or(s.err, err)
				if err != nil || !yield(value) {
					return
				}
				s.checkRunning()
			}
		}
		return guard(func() error { return s.outcome(f(values, s.emit)) })
	}
	return e
}

// with runs users' code on the converted input.
func (t decoder[In]) with(in Input, use func(In) error) error {
	return guard(func() error {
		value, err := t.take(in)
		if err != nil {
			return err
		}
		return use(value)
	})
}

// step is one call of a map step or a reducer.
type step[Out any] struct {
	give encoder[Out]
	send func(row []byte) error
	row  []byte
	// err is the first that the call could not be told of.
	err   error
	ended bool
}

func (s *step[Out]) emit(out Out) {
	s.checkRunning()
	if s.err != nil {
		return
	}
	s.row, s.err = s.give(s.row[:0], out)
	if s.err == nil {
		s.err = s.send(s.row)
	}
}

func (s *step[Out]) outcome(returned error) error { return cmp.Or(s.err, returned) }

func (s *step[Out]) end() { s.ended = true }

func (s *step[Out]) checkRunning() {
	if s.ended {
		panic(errReturned)
	}
}
