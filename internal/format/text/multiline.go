package text

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

var (
	errHeadless     = errors.New("the line does not match input.first_line, and has no record before it to continue")
	errNoMatchLines = errors.New("the record's lines do not match input.pattern, in which `.` takes a line end only after (?s), or in a last `.*`")
)

// multilineReader joins the lines of a record, and has them decoded as one.
type multilineReader struct {
	format.MultilineScanner
	fields format.Reader
	joined []byte
}

func newMultilineReader(o *format.Options) format.Reader {
	single := *o
	single.FirstLine = nil
	if o.Pattern != nil {
		single.Pattern = withOpenEnd(o.Pattern)
	}
	return &multilineReader{MultilineScanner: format.MultilineScanner{Options: o}, fields: newReader(&single)}
}

func (r *multilineReader) Names() []string { return r.fields.Names() }

func (r *multilineReader) Decode(text string, row []record.Value) error {
	if r.Headless {
		return errHeadless
	}
	text = r.Join(text, &r.joined)
	err := r.fields.Decode(text, row)
	if errors.Is(err, errNoMatch) && strings.Contains(text, "\n") {
		return errNoMatchLines
	}
	return err
}

// withOpenEnd returns a pattern whose last `.*` or `.+` takes the rest of the record, and not only of its
// line. The other dots keep to their lines, or `\[.*\]` would run on to a bracket in a stack trace.
func withOpenEnd(pattern *regexp.Regexp) *regexp.Regexp {
	tree, err := syntax.Parse(pattern.String(), syntax.Perl)
	if err != nil {
		panic(err)
	}
	openEnd(tree)
	opened, err := regexp.Compile(tree.String())
	if err != nil {
		// Printing adds groups, which can take a pattern past the limit on nesting.
		return pattern
	}
	return opened
}

func openEnd(re *syntax.Regexp) {
	switch re.Op {
	case syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
		if re.Sub[0].Op == syntax.OpAnyCharNotNL && (re.Op != syntax.OpRepeat || re.Max < 0) {
			re.Sub[0] = &syntax.Regexp{Op: syntax.OpAnyChar}
		}
	case syntax.OpCapture, syntax.OpQuest, syntax.OpAlternate:
		for _, sub := range re.Sub {
			openEnd(sub)
		}
	case syntax.OpConcat:
		for _, sub := range slices.Backward(re.Sub) {
			if !isPadding(sub) {
				openEnd(sub)
				return
			}
		}
	}
}

// isPadding reports whether re is `$`, or optional space such as `\s*` or `\r?`.
func isPadding(re *syntax.Regexp) bool {
	if re.Op == syntax.OpStar || re.Op == syntax.OpQuest {
		runes := re.Sub[0].Rune
		return len(runes) > 0 && !slices.ContainsFunc(runes, func(r rune) bool { return !unicode.IsSpace(r) })
	}
	return re.Op == syntax.OpEndText || re.Op == syntax.OpEndLine
}
