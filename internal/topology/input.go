package topology

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/formats"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/times"
	"github.com/riffle/riffle/internal/wire"
)

// InputKeys returns the keys of `input`.
func InputKeys() []Key {
	var names []string
	for _, d := range formats.Inputs() {
		names = append(names, string(d.Name))
	}
	return []Key{
		{Name: "format", form: oneOf(names...), Doc: "The records' format. By default a file's extension says, and messages and standard input are `jsonl`."},
		{Name: "time", form: either(aValue(), mappingOf(TimeKeys())), Doc: "The event time: a field or an expression, or `{field, format, zone, since}`. Without it, live records take the time at which the server stored them."},
		{Name: "columns", form: listOf(aValue()), Doc: "Names for a table with no header."},
		{Name: "separator", Doc: "The character between a table's cells. By default it is found from the header."},
		{Name: "escape", Doc: "The character that stands before a quote within a cell, such as `'\\'`. By default such a quote is doubled."},
		{Name: "decimal", Doc: "The decimal mark in cells: `.` or `,`."},
		{Name: "encoding", Default: "utf-8", Doc: "The text encoding, where no byte-order mark names it."},
		{Name: "comment", Doc: "Lines that start with this are skipped."},
		{Name: "nulls", form: listOf(aValue()), Doc: "Cells that mean null, such as `[NA, N/A]`."},
		{Name: "pattern", Doc: "A regular expression whose named groups are the fields of a line of text."},
		{Name: "first_line", Doc: "A regular expression for the first line of each record of text. A line that it does not match continues the record before."},
		{Name: "proto", form: either(aValue(), mappingOf(ProtoKeys())), Doc: "The definitions for the format `protobuf`: a `.proto` file, or `{file, message, imports}`."},
		{Name: "types", form: namesWith(oneOf(typeNames()...)), Doc: "Fields with their kinds, `text`, `number`, `bool` or `time`, in place of inference."},
		{Name: "key", form: fields(), Doc: "Makes the input [a table](updates.md#inputs-that-are-tables): a record replaces the earlier one with the same values of these fields."},
		{Name: "deleted", Doc: "A condition. A record for which it holds removes the one with its `key`."},
		{Name: "kv", Doc: "A NATS KV bucket of JSON objects, which is read as such a table. Each record has its key in the field `_key`."},
		{Name: "subjects", form: listOf(aValue()), Doc: "[Subjects](subjects.md) with live records, one lane each. A token such as `{region}` matches any, and is a field of the records."},
		{Name: "stream", Doc: "The stream that holds the live records, where the subjects do not find it."},
		{Name: "start", Default: "all", Doc: "Where a new job begins in that stream: `all`, `new` or a time."},
		{Name: "on_gap", Default: "stop", form: oneOf(gapChoices()...), Doc: "What the job does where that stream has dropped unread messages: `stop`, or `continue` and count the gaps."},
		{Name: "delay", Default: "5s", Doc: "How far out of order live records may be."},
		{Name: "idle", Default: "30s", Doc: "How long a silent lane holds windows open, or `never`."},
	}
}

func namedInputKeys() []Key {
	return append(InputKeys(), Key{Name: "steps", form: stepList(inputStep), Doc: "Steps for this input alone, ahead of the job's."})
}

func gapChoices() []string { return []string{"stop", "continue"} }

func typeNames() []string { return []string{"text", "number", "bool", "time"} }

// TimeKeys returns the keys of `input.time`.
func TimeKeys() []Key {
	return []Key{
		{Name: "field", Doc: "The field or expression that has the time. Without it, `zone` and `since` still hold for the rest of the job."},
		{Name: "format", Doc: "A strftime format, or `unix`, `unix_ms`, `unix_us` or `unix_ns`. By default, any spelling that has one reading."},
		{Name: "zone", Default: "UTC", Doc: "The zone of times that carry none, of the time functions and of windows. If only a window names one, that is the default."},
		{Name: "since", Doc: "A date at or before the first record, such as `2025-11-01`. A time with no year, as in syslog, lies in the twelve months from then."},
	}
}

// inputs reads `input` or `inputs`, and returns the last of each one's own steps.
func (l *loader) inputs(single, several *yaml.Node) (last []int) {
	named := l.pairs(several, "{posts: {}, comments: {}}")
	if single != nil && several != nil {
		l.fail(several, "a job has `input` or `inputs`, not both")
	}
	if len(named) == 0 {
		return []int{l.input("", l.settings(single, "input", InputKeys()))}
	}
	if len(named) > maxInputs {
		l.fail(several, "a job can have at most %d inputs", maxInputs)
		named = named[:maxInputs]
	}
	for _, p := range named {
		if !wire.ValidName(p.name) {
			l.fail(p.key, "an input's name is %s, and %q is not", wire.NameRule, p.name)
		}
		keys := l.settings(p.value, "an input", namedInputKeys())
		own := l.input(p.name, keys)
		for _, step := range l.steps(keys["steps"], false) {
			step.Inputs, step.Name = []int{own}, p.name
			own = l.plan.Add(step)
		}
		last = append(last, own)
	}
	return last
}

// input adds an input, and returns the step that reads it.
func (l *loader) input(name string, keys map[string]*yaml.Node) int {
	in := l.formatOptions(keys)
	in.Name, in.Live = name, l.live(keys, in.Format)
	timeKeys := map[string]*yaml.Node{"field": keys["time"]}
	if n := keys["time"]; n != nil && n.Kind == yaml.MappingNode {
		before := len(l.mistakes)
		timeKeys = l.settings(n, "time", TimeKeys())
		if len(l.mistakes) == before && timeKeys["field"] == nil && timeKeys["format"] != nil {
			l.fail(n, `a format needs "field": the field or expression that has the time`)
		}
	}
	in.Times = l.timeStyle(timeKeys)
	args := plan.Args{"input": {Number: int64(len(l.plan.Inputs))}}
	if field := timeKeys["field"]; field != nil {
		args["time"] = plan.Arg{Exprs: []plan.Expr{l.expression(field)}}
	}
	l.plan.Inputs, l.starts = append(l.plan.Inputs, in), append(l.starts, keys["start"])
	return l.table(l.plan.Add(plan.Step{Kind: plan.KindRead, Name: name, Args: args}), keys)
}

// timeStyle leaves out what is wrong, so that expressions can still be checked.
func (l *loader) timeStyle(keys map[string]*yaml.Node) (style plan.TimeStyle) {
	zone, layout := l.text(keys["zone"]), l.text(keys["format"])
	if _, err := times.LoadZone(zone); l.check(keys["zone"], err) {
		style.Zone = zone
	}
	if _, err := times.NewParser(layout, nil); l.check(keys["format"], err) {
		style.Format = layout
	}
	if since, given := l.scalar(keys["since"]); given {
		if _, err := times.ParseSince(since, nil); l.check(keys["since"], err) {
			style.Since = since
		}
	}
	return style
}

func (l *loader) formatOptions(keys map[string]*yaml.Node) plan.Input {
	o := plan.Input{
		Columns:   l.texts(keys["columns"]),
		Encoding:  l.text(keys["encoding"]),
		Comment:   l.text(keys["comment"]),
		Nulls:     l.texts(keys["nulls"]),
		Separator: l.separator(keys["separator"]),
		Escape:    l.escape(keys["escape"]),
		Pattern:   l.pattern(keys["pattern"]),
	}
	if firstLine := l.regexp(keys["first_line"]); firstLine != nil {
		o.FirstLine = firstLine.String()
	}
	o.Format = l.format(keys, o)
	l.proto(&o, keys)
	for i, name := range o.Columns {
		if slices.Index(o.Columns, name) != i {
			l.fail(items(keys["columns"])[i], "the column %q is given twice", name)
		}
	}
	if o.Encoding != "" {
		l.check(keys["encoding"], format.CheckEncoding(o.Encoding))
	}
	if mark, ok := l.scalar(keys["decimal"]); ok {
		if o.Decimal = map[string]byte{".": '.', "point": '.', ",": ',', "comma": ','}[mark]; o.Decimal == 0 {
			l.fail(keys["decimal"], `the decimal mark is "." or ",", not %q`, mark)
		}
	}
	kinds := map[string]record.Kind{"text": record.Text, "number": record.Number, "bool": record.Bool, "time": record.Time}
	for _, p := range l.pairs(keys["types"], "{zip: text}") {
		if o.Types == nil {
			o.Types, o.TypesAt = map[string]record.Kind{}, map[string]plan.Pos{}
		}
		o.Types[p.name], o.TypesAt[p.name] = kinds[l.choice(p.value, typeNames()...)], pos(p.key)
	}
	return o
}

func (l *loader) format(keys map[string]*yaml.Node, in plan.Input) (name format.Name) {
	if s, ok := l.scalar(keys["format"]); ok {
		var err error
		name, err = formats.ParseName(s)
		l.check(keys["format"], err)
	}
	switch {
	case in.Pattern == "" && in.FirstLine == "":
		return name
	case name == "" || name == format.Text:
	case in.Pattern != "":
		l.fail(keys["pattern"], "a pattern cuts lines of text, so the format cannot be %s", name)
	default:
		l.fail(keys["first_line"], "first_line joins lines of text, so the format cannot be %s", name)
	}
	return format.Text
}

func (l *loader) separator(n *yaml.Node) rune {
	s, ok := l.scalar(n)
	if s == "tab" || s == `\t` {
		return '\t'
	}
	r, size := utf8.DecodeRuneInString(s)
	if ok && (s == "" || size != len(s) || strings.ContainsAny(s, "\"\r\n")) {
		l.fail(n, "a separator is one character, in quotes, or `tab`; it cannot be a quote or a line end")
	}
	if !ok {
		return 0
	}
	return r
}

func (l *loader) escape(n *yaml.Node) byte {
	s, ok := l.scalar(n)
	switch {
	case !ok || s == `"`:
	case len(s) == 1 && '!' <= s[0] && s[0] <= '~':
		return s[0]
	default:
		l.fail(n, `an escape is one ASCII character, in single quotes, such as '\'`)
	}
	return 0
}

// regexp returns nil if there is none, or it is wrong.
func (l *loader) regexp(n *yaml.Node) *regexp.Regexp {
	s, ok := l.scalar(n)
	if !ok {
		return nil
	}
	if comment := l.commentAfter(n); comment != "" && (!strings.HasPrefix(comment, "# ") || strings.Contains(comment, "(?")) {
		l.fail(n, "YAML reads ` #` as the start of a comment; put the pattern in single quotes")
		return nil
	}
	compiled, err := regexp.Compile(s)
	l.check(n, err)
	return compiled
}

func (l *loader) pattern(n *yaml.Node) string {
	pattern := l.regexp(n)
	if pattern == nil {
		return ""
	}
	if strings.Join(pattern.SubexpNames(), "") == "" {
		l.fail(n, "the pattern has no named group, so records would have no fields; write one as (?P<name>...)")
	}
	return pattern.String()
}
