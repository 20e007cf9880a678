package ops_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

// estimate returns the fields `got` and `all` of a job's one row.
func estimate(t *testing.T, row string) (got float64, all []float64) {
	var fields struct {
		Got float64
		All []float64
	}
	must(t, json.Unmarshal([]byte(row), &fields))
	return fields.Got, fields.All
}

func scattered() setup {
	return setup{senders: 3, partitions: 2, blockBytes: 4096, flushes: 5000, saves: 50_000, seed: 1}
}

func TestApproxCountDistinct(t *testing.T) {
	const job = "steps: {aggregate: {values: {got: approx_count_distinct(v)}}}"
	// A sketch changes its form at about 35,000 values.
	for _, count := range []int{1, 50, 3000, 30_000, 45_000, 170_000} {
		line := func(i int) string { return `{"v":"user` + strconv.Itoa(i%count) + `"}` }
		whole := run(t, job, plainSetup(), count, line)
		sameRows(t, job, run(t, job, scattered(), count+count/4, line).rows, whole.rows)
		got, _ := estimate(t, whole.rows[0])
		t.Logf("%d values: %+.2f%%, %d bytes", count, 100*(got/float64(count)-1), whole.flushedBytes)
		if math.Abs(got/float64(count)-1) > 0.02 || whole.flushedBytes > 68<<10 {
			t.Errorf("%d values are estimated as %v, from %d bytes", count, got, whole.flushedBytes)
		}
	}
}

// A sketch turns dense at a moment that depends on how its values came, and the two forms estimate differently.
func TestApproxCountDistinctIsOneAnswerWhereSketchesTurnDense(t *testing.T) {
	const job = "steps: {aggregate: {values: {got: approx_count_distinct(v)}}}"
	line := func(i int) string { return `{"v":` + strconv.Itoa(i) + `}` }
	for count := 32_000; count <= 37_000; count += 1000 {
		s := scattered()
		s.flushes = 300
		sameRows(t, job, run(t, job, s, count, line).rows, run(t, job, plainSetup(), count, line).rows)
	}
}

func TestApproxQuantile(t *testing.T) {
	for name, draw := range map[string]func(*rand.Rand) float64{
		"uniform":     func(r *rand.Rand) float64 { return 1000 * r.Float64() },
		"long tail":   func(r *rand.Rand) float64 { return math.Exp(4 * r.NormFloat64()) },
		"negative":    func(r *rand.Rand) float64 { return -r.ExpFloat64() },
		"across zero": func(r *rand.Rand) float64 { return r.NormFloat64() },
		"few":         func(r *rand.Rand) float64 { return float64(r.IntN(4)) },
		"vast":        func(r *rand.Rand) float64 { return math.Pow(10, 600*r.Float64()-300) },
	} {
		line := func(i int) string { return fmt.Sprintf(`{"v":%.6g}`, draw(rand.New(rand.NewPCG(uint64(i), 1)))) }
		for _, q := range []float64{0, 0.01, 0.5, 0.9, 0.999, 1} {
			job := fmt.Sprintf(`steps: {aggregate: {values: {got: "approx_quantile(v, %v)", all: list(v)}}}`, q)
			for _, count := range []int{1, 2, 7, 1500} {
				s := scattered()
				s.flushes = 30
				rows := run(t, job, plainSetup(), count, line).rows
				sameRows(t, job, run(t, job, s, count, line).rows, rows)
				got, sorted := estimate(t, rows[0])
				// Of two ranks that are as near, it is the lower.
				if want := sorted[int(math.Ceil(q*float64(count-1)-0.5))]; math.Abs(got-want) > 0.01*math.Abs(want) {
					t.Errorf("%s, %d values: quantile %v is estimated as %v, and is %v", name, count, q, got, want)
				}
			}
		}
	}
}

func TestApproxQuantileDoesNotGrowWithTheRecords(t *testing.T) {
	size := func(count int) int {
		return run(t, `steps: {aggregate: {values: {p: "approx_quantile(v, 0.5)"}}}`, plainSetup(), count,
			func(i int) string { return `{"v":` + strconv.Itoa(i*7919%1_000_003) + `}` }).flushedBytes
	}
	few, many := size(20_000), size(200_000)
	t.Logf("%d bytes, and %d for ten times the records", few, many)
	if many > 2*few || many > 4<<10 {
		t.Errorf("the partial has %d bytes, and %d for ten times the records", few, many)
	}
}
