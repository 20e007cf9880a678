package starter

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/riffle/riffle/internal/expr"
)

const wordCount = `steps:
  - explode: {word: words(lower(line))}
  - aggregate:
      by: [word]
      values:
        uses: count()
  - top: {n: 10, order: uses desc}
tests:
  - name: counts words, whatever their case
    records:
      - {line: The cat saw the dog}
    want:
      - {word: the, uses: 2}
      - {word: cat, uses: 1}
      - {word: dog, uses: 1}
      - {word: saw, uses: 1}
`

// Job returns the text of the job file.
func (s *Sample) Job() string {
	var b strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&b, format+"\n", args...) }
	line("# Run this job with `riffle run JOB FILE`, and its test with `riffle test JOB`.\n#")
	line("# The fields, as expressions write them:")
	for _, f := range s.fields {
		line("#   %-6s  %s", f.describe(), f.expression())
	}
	time := s.fullest((*field).isTime)
	// An input's time is that of the whole document.
	if s.plain || s.lists != nil {
		time = nil
	}
	// A run refuses to guess the mark of a number that the job uses.
	namesMark := s.decimal != 0 && slices.ContainsFunc(s.fields, func(f *field) bool { return f.doubtful })
	if s.format != "" || time != nil || namesMark {
		line("input:")
	}
	if s.format != "" {
		line("  format: %s", s.format)
	}
	if s.columns != nil {
		line("  columns: [%s]", strings.Join(s.columns, ", "))
	}
	if namesMark {
		line(`  decimal: "%c"    # check this: in some numbers the mark may also group thousands`, s.decimal)
	}
	if time != nil {
		line("  time: %s", time.inYAML())
	}
	if s.plain {
		return b.String() + wordCount
	}

	t := tally{group: s.group(), amount: s.amount()}
	line("steps:")
	if time != nil {
		line("  # - window: 1h    # results for each hour; the test's records then need times")
	}
	for i, path := range s.lists {
		if i > 0 {
			path = slices.Concat([]string{element}, path)
		}
		line("  - explode: {%s: %s}", element, scalar(expression(path)))
	}
	t.writeSteps(line)
	t.writeTest(line, s.lists)
	return b.String()
}

// tally is the steps that count records by a group, and sum up an amount. Either may be nil.
type tally struct{ group, amount *field }

// column returns a name for a value that is not the group's.
func (t tally) column(name string) string {
	if t.group != nil && t.group.name() == name {
		return "all_" + name
	}
	return name
}

func (t tally) writeSteps(line func(string, ...any)) {
	line("  - aggregate:")
	switch {
	case t.group == nil:
	case t.group.wrapped:
		line("      by: {%s: %s}", scalar(t.group.name()), t.group.inYAML())
	default:
		line("      by: [%s]", t.group.inYAML())
	}
	line("      values:\n        %s: count()", t.column("records"))
	if t.amount != nil {
		line("        %s: %s", t.column("total"), scalar("sum("+t.amount.expression()+")"))
	}
	if t.group != nil {
		line("  - top: {n: 10, order: %s desc}", t.column("records"))
	}
}

func (t tally) writeTest(line func(string, ...any), lists [][]string) {
	line("tests:\n  - name: counts the records\n    records:")
	var records []string
	for _, amount := range []string{"1", "2"} {
		var entries []entry
		if t.group != nil {
			entries = append(entries, entry{t.group.path, "a"})
		}
		if t.amount != nil {
			entries = append(entries, entry{t.amount.path, amount})
		}
		records = append(records, mapping(entries))
	}
	for _, path := range slices.Backward(lists) {
		records = []string{mapping([]entry{{path, "[" + strings.Join(records, ", ") + "]"}})}
	}
	for _, text := range records {
		line("      - %s", text)
	}
	row := []entry{{[]string{t.column("records")}, "2"}}
	if t.group != nil {
		row = slices.Insert(row, 0, entry{[]string{t.group.name()}, "a"})
	}
	if t.amount != nil {
		row = append(row, entry{[]string{t.column("total")}, "3"})
	}
	line("    want:\n      - %s", mapping(row))
}

// entry is a value at a path.
type entry struct {
	path  []string
	value string
}

// mapping writes entries as YAML, nested as their paths are.
func mapping(entries []entry) string {
	var names, pairs []string
	for _, e := range entries {
		if slices.Contains(names, e.path[0]) {
			continue
		}
		if len(e.path) > 1 {
			var inner []entry
			for _, other := range entries {
				if other.path[0] == e.path[0] && len(other.path) > 1 {
					inner = append(inner, entry{other.path[1:], other.value})
				}
			}
			e.value = mapping(inner)
		}
		names, pairs = append(names, e.path[0]), append(pairs, scalar(e.path[0])+": "+e.value)
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

var (
	identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	// safeInYAML is a path, or a call with one.
	safeInYAML = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.]*(\([A-Za-z0-9_.]+\))?$`)
)

// isBare reports whether an expression can name a path without `field`.
func isBare(path []string) bool {
	if slices.ContainsFunc(path, func(name string) bool { return !identifier.MatchString(name) }) {
		return false
	}
	parsed, err := expr.Parse(strings.Join(path, "."))
	if err != nil {
		return false
	}

	return slices.Equal(parsed.Path, path)
}

// expression has only printable characters, so it can stand in a comment.
func expression(path []string) string {
	last := len(path) - 1
	switch {
	case isBare(path):
		return strings.Join(path, ".")
	case last == 0:
		return "field(" + strconv.Quote(path[0]) + ")"
	}
	return expression(path[:last]) + "[" + strconv.Quote(path[last]) + "]"
}

func (f *field) expression() string {
	if f.wrapped {
		return expression(slices.Concat([]string{element}, f.path))
	}
	return expression(f.path)
}

func (f *field) inYAML() string { return scalar(f.expression()) }

// scalar writes text so that YAML reads it back, in a flow too. YAML has all of Go's escapes.
func scalar(s string) string {
	switch {
	case safeInYAML.MatchString(s):
		return s
	case strings.IndexFunc(s, func(r rune) bool { return !strconv.IsPrint(r) }) < 0:
		return "'" + strings.ReplaceAll(s, "'", "''") + "'"
	}
	return strconv.Quote(s)
}
