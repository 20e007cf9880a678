package extension

import (
	"bytes"
	"encoding"
	"fmt"
)

// Accumulator is the state of a user's aggregate. A is its own type.
type Accumulator[A, In, Out any] interface {
	Add(In) error
	Merge(A)
	Result() (Out, error)
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// Partial is an aggregate's state for one group. After an error it is of no more use.
type Partial interface {
	Add(in Input) error
	// Merge adds what Encode returned, and does not keep it.
	Merge(encoded []byte) error
	Encode() ([]byte, error)
	// Result returns the encoding of the result.
	Result() ([]byte, error)
}

type aggregate[A Accumulator[A, In, Out], In, Out any] struct {
	fresh   func() A
	decoder decoder[In]
	give    encoder[Out]
}

// NewAggregate wraps an aggregate.
func NewAggregate[A Accumulator[A, In, Out], In, Out any](name string, fresh func() A) *Extension {
	e := declare(Aggregate, name, fresh != nil)
	a := &aggregate[A, In, Out]{fresh, takeArguments[In](e), giveValues[Out](e)}
	e.NewPartial = func() Partial { return a.newPartial() }
	e.Check = func(in Input) error { return a.newPartial().Add(in) }
	return e
}

func (a *aggregate[A, In, Out]) newPartial() *partial[A, In, Out] {
	return &partial[A, In, Out]{aggregate: a}
}

// partial has no state until it is added to or merged with, so that users' code never meets an empty one.
type partial[A Accumulator[A, In, Out], In, Out any] struct {
	*aggregate[A, In, Out]
	state   A
	started bool
}

func (p *partial[A, In, Out]) Add(in Input) error { return p.decoder.with(in, p.add) }

func (p *partial[A, In, Out]) add(value In) error {
	if !p.started {
		p.state, p.started = p.fresh(), true
	}
	return p.state.Add(value)
}

func (p *partial[A, In, Out]) Merge(encoded []byte) error {
	return guard(func() error {
		other := p.fresh()
		if err := other.UnmarshalBinary(bytes.Clone(encoded)); err != nil {
			return fmt.Errorf("UnmarshalBinary: %w", err)
		}
		if p.started {
			p.state.Merge(other)
		} else {
			p.state, p.started = other, true
		}
		return nil
	})
}

func (p *partial[A, In, Out]) Encode() (encoded []byte, err error) {
	err = guard(func() (err error) {
		if encoded, err = p.state.MarshalBinary(); err != nil {
			return fmt.Errorf("MarshalBinary: %w", err)
		}
		return nil
	})
	return encoded, err
}

func (p *partial[A, In, Out]) Result() (encoded []byte, err error) {
	err = guard(func() error {
		out, err := p.state.Result()
		if err == nil {
			encoded, err = p.give(nil, out)
		}
		return err
	})
	return encoded, err
}
