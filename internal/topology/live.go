package topology

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/value"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/windows"
	"github.com/riffle/riffle/internal/wire"
)

var validSubject = regexp.MustCompile(`^(([^\s.*>]+|\*)\.)*([^\s.*>]+|\*|>)$`)

const maxSubjectBytes = 256

func (l *loader) live(keys map[string]*yaml.Node, payloads format.Name) plan.Live {
	live := plan.Live{Subjects: l.texts(keys["subjects"]), Stream: l.text(keys["stream"]), Delay: l.duration(keys["delay"], 5*time.Second)}
	for i, subject := range live.Subjects {
		at := items(keys["subjects"])[i]
		// A job that runs already reads the subject with those braces.
		if !l.plan.Deployed {
			l.readTokens(&live, i, at)
		}
		if payloads == format.Value && slices.Contains(live.TokensOf(i), value.Field) {
			l.fail(at, "the format `value` gives the payload as the field value, which this token would replace; give the token another name")
		}
		if !validSubject.MatchString(live.Subjects[i]) || len(subject) > maxSubjectBytes {
			l.fail(at, "%q is not a NATS subject, such as web.hits.>", subject)
		} else if i == plan.MaxLanes {
			l.fail(at, "an input can have at most %d subjects", plan.MaxLanes)
		}
	}
	if strings.ContainsAny(live.Stream, " \t\r\n.*>/\\") {
		l.fail(keys["stream"], "%q is not the name of a stream", live.Stream)
	}
	live.Idle = windows.Never
	if l.text(keys["idle"]) != "never" {
		live.Idle = l.duration(keys["idle"], 30*time.Second)
	}
	live.SkipsGaps = l.choice(keys["on_gap"], gapChoices()...) == "continue"
	return live
}

// readTokens puts a wildcard in place of each field of one of the subjects.
func (l *loader) readTokens(live *plan.Live, index int, at *yaml.Node) {
	filter, fields, err := wire.ParseInputSubject(live.Subjects[index])
	if !l.check(at, err) {
		// It has had its mistake.
		filter = "*"
	}
	live.Subjects[index] = filter
	if fields == nil {
		return
	}
	if live.Tokens == nil {
		live.Tokens = make([]wire.TokenFields, len(live.Subjects))
	}
	live.Tokens[index] = fields
}

// readStarts needs the inputs' zones.
func (l *loader) readStarts() {
	for i, n := range l.starts {
		in := &l.plan.Inputs[i]
		switch start := l.text(n); start {
		case "", "all":
		case "new":
			in.Live.StartNew = true
		default:
			options, _ := plan.TimeStyle{Zone: in.Times.Zone}.Options() // the zone has been checked
			at, err := options.Times.Parse(record.TextOf(start))
			if err != nil {
				l.fail(n, "start is `all`, `new` or a time such as 2026-03-01T10:00:00Z, and %q is none", start)
			}
			in.Live.StartAt = at
		}
	}
}
