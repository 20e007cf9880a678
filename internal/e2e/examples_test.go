//go:build unix

package e2e

import (
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"
)

var fullSize = flag.Bool("full", false, "run TestPatternsAtScale at the sizes that docs/patterns.md gives")

// example is a folder of examples/. A comment in its job.yaml has the command, and what that
// gives is in expected.EXT, or for `-o out/` in expected/.
type example struct {
	name, dir string
	// files are the command's arguments up to its first flag.
	files, flags []string
	// body is the job between its name and its tests.
	body string
}

var exampleJob = regexp.MustCompile(`(?s)\n#   riffle run job\.yaml ([^\n]+?) (-[^\n]+)\nname: (\S+)\n(.*)`)

func readText(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func readExamples(t *testing.T) (all []example) {
	jobs, _ := filepath.Glob("../../examples/*/job.yaml") // the pattern is sound
	for _, job := range jobs {
		m := exampleJob.FindStringSubmatch(readText(t, job))
		if m == nil {
			t.Fatalf("%s does not start as %s", job, exampleJob)
		}
		body, _, _ := strings.Cut(m[4], "tests:\n")
		all = append(all, example{name: m[3], dir: filepath.Dir(job), files: strings.Fields(m[1]), flags: strings.Fields(m[2]), body: body})
	}
	if all == nil {
		t.Fatal("there are no examples")
	}
	return all
}

// filesText returns the files that match, each below its name.
func filesText(t testing.TB, pattern string) (text string) {
	paths, _ := filepath.Glob(pattern) // a bad pattern matches nothing
	for _, path := range paths {
		text += "-- " + filepath.Base(path) + " --\n" + readText(t, path)
	}
	return text
}

func TestExamples(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.nodes(2)
	for _, e := range readExamples(t) {
		t.Run(e.name, func(t *testing.T) {
			b := *b
			b.t, b.dir = t, t.TempDir()
			b.check(os.CopyFS(b.dir, os.DirFS(e.dir)))
			want := filesText(t, filepath.Join(b.dir, "expected", "*"))
			if single, _ := filepath.Glob(filepath.Join(b.dir, "expected.*")); len(single) > 0 {
				want = readText(t, single[0])
			}
			if want == "" {
				t.Fatal("the example expects nothing")
			}
			gives := func(args ...string) {
				got := b.run("riffle", append(args, e.flags...)...) + filesText(t, filepath.Join(b.dir, "out", "*"))
				same(t, "riffle "+args[0], got, want)
				b.check(os.RemoveAll(filepath.Join(b.dir, "out")))
			}
			gives(append([]string{"run", "job.yaml"}, e.files...)...)
			b.fillBuckets(e.body)
			b.run("riffle", "deploy", "job.yaml")
			b.run("producer", append([]string{e.name, "--batch", "example"}, e.files...)...)
			gives("results", e.name, "--batch", "example")
			b.run("riffle", "remove", e.name, "--yes")
		})
	}
}

func TestPatternsAndRecipesShowOnlyExamplesAsTheyAre(t *testing.T) {
	page, examples := readText(t, "../../docs/patterns.md")+readText(t, "../../docs/recipes.md"), readExamples(t)
	for _, m := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(page, -1) {
		if !slices.ContainsFunc(examples, func(e example) bool { return e.body == m[1] }) {
			t.Errorf("no example has this job:\n%s", m[1])
		}
	}
	for _, e := range examples {
		if link := "(../examples/" + filepath.Base(e.dir) + ")"; !strings.Contains(page, link) {
			t.Errorf("neither page has the link %s", link)
		}
	}
	if alerts := readText(t, "../../examples/error-alert/expected.csv"); !strings.Contains(page, alerts) {
		t.Errorf("the recipe of the alert lacks its rows:\n%s", alerts)
	}
}

// scaled is a bed with two nodes of each kind, on which jobs run both ways.
type scaled struct{ *bed }

func sized(quick, full int) int {
	if *fullSize {
		return full
	}
	return quick
}

func linesOf(count int, line func(i int) string) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(line(i) + "\n")
	}
	return text.String()
}

// scatter is a permutation of the numbers below count.
func scatter(i, count int) int { return i * 7919 % count }

// both returns the results of a job, which must be the same in one process and on the nodes, and
// the bytes that the nodes' tasks sent each other.
func (s scaled) both(job, records string) (results string, shuffled int64) {
	s.t.Helper()
	s.write("in.jsonl", records)
	s.deploy("large", job)
	var bytes atomic.Int64
	// Small frames travel inside their commits.
	for _, subject := range []string{"_riffle.*.frames.>", "_riffle.*.commit.0.*"} {
		tap, err := s.nc.Subscribe(subject, func(m *nats.Msg) { bytes.Add(int64(len(m.Data))) })
		s.check(err)
		s.check(tap.SetPendingLimits(-1, -1))
		defer func() { _ = tap.Unsubscribe() }()
	}
	s.check(s.nc.Flush())
	s.run("producer", "large", "in.jsonl", "--batch", "large")
	results = s.run("riffle", "results", "large", "--batch", "large")
	s.run("riffle", "remove", "large", "--yes")
	same(s.t, "riffle run", s.run("riffle", "run", "large.yaml", "in.jsonl", "--memory", "64MiB"), results)
	return results, bytes.Load()
}

func TestPatternsAtScale(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.nodes(2)
	for _, c := range []struct {
		name string
		test func(scaled)
	}{
		{"index", scaled.index}, {"bloom", scaled.bloom}, {"top", scaled.top}, {"distinct", scaled.distinct},
		{"sort", scaled.sort}, {"shuffle", scaled.shuffle}, {"sketches", scaled.sketches},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := *b
			b.t = t
			c.test(scaled{&b})
		})
	}
}

func (s scaled) index() {
	count := sized(170_000, 2_000_000)
	got, _ := s.both("steps: [{explode: {term: terms}}, {aggregate: {by: term, values: {ids: set(id)}}}]",
		linesOf(count, func(i int) string { return fmt.Sprintf(`{"id":%d,"terms":["the"]}`, scatter(i, count)) }))
	want := `{"term":"the","ids":[` + strings.Join(strings.Fields(linesOf(count, strconv.Itoa)), ",") + "]}\n"
	same(s.t, "the index", got, want)
	if len(got) <= 1<<20 {
		s.t.Errorf("a row of %d bytes fits one message", len(got))
	}
}

func (s scaled) bloom() {
	// Even the smaller filter is larger than a message.
	keys, strangers := sized(600_000, 10_000_000), sized(150_000, 2_000_000)
	members := sized(20_000, keys)
	key := func(i int) string { return "k" + strconv.Itoa(i) }
	s.write("keys.txt", linesOf(keys, key))
	got, _ := s.both(fmt.Sprintf(`steps:
  - bloom: {value: key, list: keys.txt, rate: 0.001}
  - aggregate: {values: {members: count_if(n < %d), strangers: count_if(n >= %[1]d)}}`, keys),
		linesOf(members+strangers, func(i int) string { return fmt.Sprintf(`{"key":"%s","n":%d}`, key(keys-members+i), keys-members+i) }))
	var found, passed int
	_, err := fmt.Sscanf(got, `{"members":%d,"strangers":%d}`, &found, &passed)
	s.check(err)
	s.t.Logf("with %d keys, %d of %d members and %d of %d others pass", keys, found, members, passed, strangers)
	if rate := float64(passed) / float64(strangers); found != members || rate < 0.0007 || rate > 0.0013 {
		s.t.Errorf("%d members are missed, and others pass at the rate %v", members-found, rate)
	}
}

func scoreLine(i int) string { return `{"score":` + strconv.Itoa(i) + `}` }

func (s scaled) top() {
	count := sized(120_000, 4_000_000)
	records := linesOf(count, func(i int) string { return scoreLine(scatter(i, count)) })
	for _, n := range []int{10, 100_000} {
		got, shuffled := s.both(fmt.Sprintf("steps: {top: {n: %d, order: score desc}}", n), records)
		same(s.t, "the top", got, linesOf(n, func(i int) string { return scoreLine(count - 1 - i) }))
		s.t.Logf("the top %d of %d records (%d bytes) shuffles %d bytes", n, count, len(records), shuffled)
		if n == 10 && shuffled > int64(len(records)/20) {
			s.t.Errorf("%d bytes are shuffled for the top %d", shuffled, n)
		}
	}
}

func (s scaled) distinct() {
	const values = 1000
	count := sized(200_000, 4_000_000)
	records := linesOf(count, func(i int) string { return scoreLine(i % values) })
	got, shuffled := s.both("steps: {distinct: score}", records)
	same(s.t, "the distinct values", got, linesOf(values, scoreLine))
	s.t.Logf("%d values in %d records (%d bytes) shuffle %d bytes", values, count, len(records), shuffled)
	if shuffled > int64(len(records)/10) {
		s.t.Errorf("%d bytes are shuffled for %d values", shuffled, values)
	}
}

// sort has one key in nine records of ten.
func (s scaled) sort() {
	count := sized(50_000, 3_000_000)
	line := func(i int) string { return fmt.Sprintf(`{"key":%d,"n":%d}`, max(i, count/10*9), i) }
	got, _ := s.both("steps: {sort: key}", linesOf(count, func(i int) string { return line(scatter(i, count)) }))
	same(s.t, "the sorted records", got, linesOf(count, line))
}

// shuffle deals ten values, each in a tenth of the input, and counts each in each tenth of the output.
func (s scaled) shuffle() {
	// limit is what the chi-square of a uniform shuffle, with 81 degrees of freedom, exceeds once in a thousand times.
	const parts, limit = 10, 126.1
	count := sized(20_000, 1_000_000)
	records := linesOf(count, func(i int) string { return scoreLine(i * parts / count) })
	got, _ := s.both("steps: {shuffle: {seed: 1}}", records)
	rows := slices.Collect(strings.Lines(got))
	same(s.t, "the records sorted again", strings.Join(slices.Sorted(slices.Values(rows)), ""), records)
	expected, chiSquare := float64(count)/parts/parts, 0.0
	for part := range slices.Chunk(rows, count/parts) {
		for value := range parts {
			chiSquare += math.Pow(float64(strings.Count(strings.Join(part, ""), scoreLine(value)))-expected, 2) / expected
		}
	}
	s.t.Logf("the chi-square of %d records is %.1f", count, chiSquare)
	if chiSquare > limit {
		s.t.Errorf("that is more than %v", limit)
	}
}

// sketches has groups of rising size, from 101 distinct values on. The numbers of each span ten powers of ten.
func (s scaled) sketches() {
	var records strings.Builder
	groups := 0
	for size := 100.0; size <= float64(sized(20_000, 1_000_000)); size *= float64(sized(200, 115)) / 100 {
		groups++
		// So the exact quantiles are values, and lie between none.
		count := int(size)/100*100 + 1
		records.WriteString(linesOf(count, func(i int) string {
			return fmt.Sprintf(`{"g":%d,"id":"%d-%d","v":%.5g}`, groups, groups, i, math.Pow(10, 10*float64(i)/float64(count)))
		}))
	}
	got, _ := s.both(`steps:
  - aggregate:
      by: g
      values:
        ids: abs(approx_count_distinct(id) / count() - 1)
        p50: abs(approx_quantile(v, 0.5) / median(v) - 1)
        p99: abs(approx_quantile(v, 0.99) / quantile(v, 0.99) - 1)
  - aggregate: {values: {groups: count(), ids: max(ids), p50: max(p50), p99: max(p99)}}`, records.String())
	var counted int
	var ids, p50, p99 float64
	_, err := fmt.Sscanf(got, `{"groups":%d,"ids":%g,"p50":%g,"p99":%g}`, &counted, &ids, &p50, &p99)
	s.check(err)
	s.t.Logf("the worst errors in %d groups are %.2f%% for a count, and %.2f%% for a quantile", counted, 100*ids, 100*max(p50, p99))
	if counted != groups || ids > 0.02 || max(p50, p99) > 0.01 {
		s.t.Errorf("want %d groups within 2%% and 1%%", groups)
	}
}
