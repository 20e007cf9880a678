package text

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/formattest"
	"github.com/riffle/riffle/internal/record"
)

var numbered = regexp.MustCompile(`^\d`)

func TestFirstLine(t *testing.T) {
	o, line := format.Options{FirstLine: numbered, Comment: "#"}, []string{"line"}
	harness.Tell(t, format.Text, []formattest.Story{
		{Name: "empty", Options: o},
		{Name: "line ends", Options: o, Fields: line, In: "1 a\r\n at b\r at c\n2 d\r\n3 e\n at f",
			Want: []string{`1 "1 a\n at b\n at c"`, `4 "2 d"`, `5 "3 e\n at f"`}},
		{Name: "blank lines and comments", Options: o, Fields: line, In: "\n# x\n1 a\n\n# y\n b\n \n# z\n2 c #\n\n",
			Want: []string{`3 "1 a\n\n b"`, `9 "2 c #"`}},
		{Name: "lines before the first", Options: o, Fields: line, In: " at x\n at y\n1 a\n", Want: []string{"1 ! …input.first_line…", `3 "1 a"`}},
		{Name: "a line is matched whole", Options: format.Options{FirstLine: regexp.MustCompile(`^\d+$`)}, Fields: line, In: "1\r\n22 a\r\n3",
			Want: []string{`1 "1\n22 a"`, `3 "3"`}},
		{Name: "bad bytes", Options: o, Fields: line, In: "1\n \xff\n2\n", Want: []string{"1 ! …input.encoding…", `3 "2"`}},
		{Name: "too large", Options: o, Fields: line, RecordBytes: 8, In: "1 a\n bcd\n2 a\n bcde\n f\n3 abcdefghij\n k\n4\n 5 abcdefghij\n6\n",
			Want: []string{`1 "1 a\n bcd"`, "3 ! …limit of 8 bytes", "6 ! …limit of 8 bytes", "8 ! …limit of 8 bytes", `10 "6"`}},
	})
}

func TestPatternsOverSeveralLines(t *testing.T) {
	const whole = `"main" "no\n at [x] y"`
	var stories []formattest.Story
	for pattern, want := range map[string]string{
		`^\d \[(?P<a>.*)\] (?P<b>.*)`:           whole,
		`^\d \[(?P<a>.*)\] (?P<b>\S.+)$`:        whole,
		`(?m)^\d \[(?P<a>.*)\] (?P<b>.*?)\s*\z`: whole,
		`^\d \[(?P<a>\w+)\](?: (?P<b>.*))?`:     whole,
		`(?s)^\d \[(?P<a>\w+)\] (?P<b>.*)`:      whole,
		`\] (?P<a>.*)\n(?P<b>.*)`:               `"no" " at [x] y"`,
		`\[(?P<a>\w+)\] (?P<b>[^\n]*)`:          `"main" "no"`,
		`^\d \[(?P<a>.*)\] (?P<b>\w+)$`:         "! …input.pattern…(?s)…",
	} {
		stories = append(stories, formattest.Story{Name: pattern, Options: format.Options{FirstLine: numbered, Pattern: regexp.MustCompile(pattern)},
			Fields: []string{"a", "b"}, In: "1 [main] no\r\n at [x] y\r\n", Want: []string{"1 " + want}})
	}
	harness.Tell(t, format.Text, stories)
}

func TestFirstLineAgreesWithOneLoop(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		end := rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "end")
		lines := append([]string{"0"}, rapid.SliceOf(rapid.SampledFrom([]string{"1", "2 failed", " at a", "b", "", "#3"})).Draw(t, "lines")...)
		var records []string
		var starts []int
		for i, line := range lines {
			if numbered.MatchString(line) {
				records, starts = append(records, line), append(starts, i+1)
			} else if line != "#3" {
				records[len(records)-1] += "\n" + line
			}
		}
		var want []string
		for i, text := range records {
			want = append(want, fmt.Sprint(starts[i], " ", record.TextOf(strings.TrimRight(text, "\n"))))
		}
		o := &format.Options{FirstLine: numbered, Comment: "#", Projection: formattest.Needing("line")}
		s := harness.NewSplitter(strings.NewReader(strings.Join(lines, end)), "in", format.Text, o, format.Limits{ChunkBytes: rapid.IntRange(1, 50).Draw(t, "size")})
		if rapid.Bool().Draw(t, "eager") {
			s.Eager()
		}
		if got := harness.DescribeAll(o, s); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestMessagesAndCutsKeepRecordsWhole(t *testing.T) {
	o := &format.Options{FirstLine: numbered, Projection: formattest.Needing("line")}
	var got []string
	for chunk, err := range harness.SplitMessage([]byte("1\n a\n\n2\n b"), "in", format.Text, o) {
		if err != nil {
			t.Fatal(err)
		}
		d, row := harness.NewDecoder(o), formattest.RowFor(o.Projection)
		for d.Reset(chunk); d.Next(row); {
			var before format.Chunk
			before, chunk = d.Cut(chunk)
			got = append(got, harness.DescribeChunk(o, before)...)
		}
		got = append(got, harness.DescribeChunk(o, chunk)...)
	}
	if want := []string{`1 "1\n a"`, `4 "2\n b"`}; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func FuzzFirstLine(f *testing.F) {
	f.Add("x\n1 a\r\n b\r\n\r\n#c\r2\n"+strings.Repeat(" long\r\n", 20)+"3\n"+strings.Repeat("4", 120)+"\n5", uint8(6))
	f.Fuzz(func(t *testing.T, data string, chunkBytes uint8) {
		for _, first := range []*regexp.Regexp{numbered, regexp.MustCompile(`^\d*$`)} {
			harness.CheckChunking(t, data, format.Text, &format.Options{FirstLine: first, Comment: "#", Projection: formattest.Needing("line")}, chunkBytes)
		}
	})
}
