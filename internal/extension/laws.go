package extension

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/riffle/riffle/internal/record"
)

// trials is how many orders, and how many groupings, CheckLaws tries.
const trials = 200

// Rand is a source of random choices.
type Rand interface {
	IntN(n int) int
	Perm(n int) []int
}

// CheckLaws reports whether an aggregate's result over some values, or over the first few of them,
// depends on their order or on how they were grouped into partials.
func CheckLaws[A Accumulator[A, In, Out], In, Out any](fresh func() A, values []In, random Rand) error {
	e := declare(Aggregate, "", fresh != nil)
	a := &aggregate[A, In, Out]{fresh, takeArguments[In](e), giveValues[Out](e)}
	if e.mistake != nil {
		return e.mistake
	}
	if len(values) < 2 {
		return errors.New("it takes at least two values to check an aggregate")
	}
	for trial := range 2 * trials {
		// Few values come first, as a failure is then easy to read.
		n := min(2+trial%trials/8, len(values))
		if trial%trials >= trials/2 {
			n = len(values)
		}
		inOrder := grouping{values: make([]int, n)}
		for i := range n {
			inOrder.values[i] = i
		}
		other := grouping{values: random.Perm(n)}
		if trial >= trials {
			other = split(other.values, random)
		}
		want, err := a.resultOf(inOrder, values)
		if err != nil {
			return err
		}
		if got, err := a.resultOf(other, values); err != nil {
			return err
		} else if !bytes.Equal(got, want) {
			return fmt.Errorf("%s gives %s, but %s gives %s", spell(inOrder, values), describe(want), spell(other, values), describe(got))
		}
	}
	return nil
}

// grouping is the indexes of some values to add, or else the parts to encode and merge.
type grouping struct {
	values []int
	parts  []grouping
}

func split(values []int, random Rand) (g grouping) {
	for len(values) > 0 {
		n := 1 + random.IntN(len(values))
		part := grouping{values: values[:n]}
		if random.IntN(3) == 0 {
			part = split(part.values, random)
		}
		g.parts, values = append(g.parts, part), values[n:]
	}
	return g
}

func (a *aggregate[A, In, Out]) resultOf(g grouping, values []In) (result []byte, err error) {
	p, err := a.gather(g, values)
	if err == nil {
		result, err = p.Result()
	}
	if err != nil {
		return nil, fmt.Errorf("%s fails: %w", spell(g, values), err)
	}
	return result, nil
}

func (a *aggregate[A, In, Out]) gather(g grouping, values []In) (*partial[A, In, Out], error) {
	p := a.newPartial()
	for _, i := range g.values {
		if err := guard(func() error { return p.add(values[i]) }); err != nil {
			return nil, err
		}
	}
	for _, part := range g.parts {
		other, err := a.gather(part, values)
		if err != nil {
			return nil, err
		}
		encoded, err := other.Encode()
		if err == nil {
			err = p.Merge(encoded)
		}
		if err != nil {
			return nil, err
		}
	}
	return p, nil
}

// spell writes a grouping as in merge(add(1, 2), add(3)).
func spell[In any](g grouping, values []In) string {
	name, args := "add", []string(nil)
	for _, i := range g.values {
		args = append(args, fmt.Sprint(values[i]))
	}
	for _, part := range g.parts {
		name, args = "merge", append(args, spell(part, values))
	}
	return name + "(" + strings.Join(args, ", ") + ")"
}

func describe(encoded []byte) string {
	v, _ := record.Decode(string(encoded))
	return v.String()
}
