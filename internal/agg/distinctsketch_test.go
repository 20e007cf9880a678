package agg

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/axiomhq/hyperloglog"

	"github.com/riffle/riffle/internal/state"
)

// drawHash has long runs of zeros far more often than a hash does, as they make keys and ranks of their own.
func drawHash(random *rand.Rand) uint64 {
	hash := random.Uint64()
	if random.IntN(20) == 0 {
		hash &^= (1<<(64-registerBits) - 1) &^ (1<<random.IntN(64-registerBits) - 1)
	}
	return hash
}

func TestASketchIsTheLibrarysHoweverItIsSplit(t *testing.T) {
	for seed, count := range []int{0, 1, 31, 33, 300, 5000, 30_000, 33_000, 34_000, 35_000, 36_000, 38_000, 200_000} {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		// The last part is the library's, as in a partial that a release has stored.
		want, stored, parts := hyperloglog.New16(), hyperloglog.New16(), new(approxDistinct)
		for range 3 {
			parts.Grow()
		}
		for range count {
			hash := drawHash(random)
			want.InsertHash(hash)
			for range 1 + random.IntN(2) {
				if part := random.IntN(seed%4 + 1); part == len(parts.At) {
					stored.InsertHash(hash)
				} else {
					parts.add(&parts.At[part], sparseKeyOf(hash))
				}
			}
		}
		encoded, err := stored.MarshalBinary()
		mustSketch(err)
		partials, merged := state.AppendSized(nil, encoded), new(approxDistinct)
		for part := range parts.At {
			partials = parts.Append(partials, part)
		}
		for merged.Grow(); len(partials) > 0; {
			partials = merged.Merge(0, partials)
		}
		// Only after an estimate are the library's bytes those of its values alone.
		want.Estimate()
		encoded, err = want.MarshalBinary()
		mustSketch(err)
		if got := merged.encode(&merged.At[0]); !slices.Equal(got, encoded) {
			t.Errorf("%d values make a sketch of %d bytes that is not the library's, of %d", count, len(got), len(encoded))
		}
		if got, want := merged.ExtraBytes, merged.At[0].bytes(); got != want || got > 2*registers {
			t.Errorf("%d values are said to take %d bytes, and take %d", count, got, want)
		}
	}
}
