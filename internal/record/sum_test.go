package record

import (
	"math/big"
	"testing"

	"pgregory.net/rapid"
)

// sumInGroups adds some terms itself, and merges the sums of random groups of the rest.
func sumInGroups(t *rapid.T, terms []Value, add func(*Sum, Value)) *Sum {
	var total Sum
	for len(terms) > 0 {
		n := rapid.IntRange(0, len(terms)-1).Draw(t, "group")
		if n == 0 {
			add(&total, terms[0])
			terms = terms[1:]
			continue
		}
		if rest := total.Merge(append(sumInGroups(t, terms[:n], add).Append(nil), "rest"...)); string(rest) != "rest" {
			t.Fatalf("Merge left %q", rest)
		}
		terms = terms[n:]
	}
	return &total
}

func TestSumIsExactInAnyOrderAndGrouping(t *testing.T) {
	lists := rapid.SliceOfN(numbers(), 2, 12)
	checkProperty(t, func(t *rapid.T) {
		terms := lists.Draw(t, "terms")
		count := big.NewRat(int64(len(terms)), 1)
		total, spread := new(big.Rat), new(big.Rat)
		for _, v := range terms {
			total.Add(total, exactly(v))
		}
		mean := new(big.Rat).Quo(total, count)
		for _, v := range terms {
			d := new(big.Rat).Sub(exactly(v), mean)
			spread.Add(spread, d.Mul(d, d))
		}

		sum := sumInGroups(t, rapid.Permutation(terms).Draw(t, "order"), (*Sum).Add)
		got, err := sum.Value()
		checkResult(t, total, got, err)
		got, err = sum.Mean(int64(len(terms)))
		checkResult(t, mean, got, err)
		got, err = Variance(sum, sumInGroups(t, terms, (*Sum).AddSquare), int64(len(terms)))
		checkResult(t, spread.Quo(spread, big.NewRat(int64(len(terms)-1), 1)), got, err)
	})
}

func TestSumOutgrows128Bits(t *testing.T) {
	var squares Sum
	for range 9 {
		squares.AddSquare(mustNumber("-9223372036854775808"))
	}
	for range 9 {
		squares.Add(mustNumber("-85070591730234615865843651857942052864"))
	}
	squares.Add(mustNumber("0.1"))
	if got, err := squares.Value(); err != nil || printed(got) != "0.1" {
		t.Errorf("got %v, %v; want 0.1", got, err)
	}
}

func TestDeviation(t *testing.T) {
	for want, terms := range map[string][]string{
		"2.138089935299395": {"2", "4", "4", "4", "5", "5", "7", "9"},
		"0.1":               {"1000000000000.1", "1000000000000.2", "1000000000000.3"},
		"0":                 {"7", "7.0"},
	} {
		var sum, squares Sum
		for _, s := range terms {
			sum.Add(mustNumber(s))
			squares.AddSquare(mustNumber(s))
		}
		if got, err := Deviation(&sum, &squares, int64(len(terms))); err != nil || printed(got) != want {
			t.Errorf("%v: got %v, %v; want %s", terms, got, err, want)
		}
	}
}

func TestInterpolate(t *testing.T) {
	if got, err := Interpolate(mustNumber("0.1"), mustNumber("0.4"), big.NewRat(2, 3)); err != nil || printed(got) != "0.3" {
		t.Errorf("got %v, %v; want 0.3", got, err)
	}
}
