package topology

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
)

// TestKeys returns the keys of one test.
func TestKeys() []Key {
	return []Key{
		{Name: "name", Doc: "What the test shows."},
		{Name: "records", form: anything(), Doc: "The records: mappings, or lines of text in the input's format. With several inputs, their names with such lists."},
		{Name: "file", form: listOf(either(aValue(), namesWith(listOf(aValue())))),
			Doc: "Files or folders of records, relative to the job file. With several inputs, their names with such paths."},
		{Name: "messages", form: listOf(mappingOf(MessageKeys())), Doc: "Messages on the job's `subjects`, each `{subject, headers, data}`."},
		{Name: "live", Default: "false", form: aBoolean(), Doc: "Sends the records in order through one lane, with watermarks, and then a marker. Otherwise they are one batch."},
		{Name: "want", form: listOf(namesWith(anything())), Doc: "The rows, in order. Only the fields named are compared."},
		{Name: "summary", form: mappingOf(summaryKeys()), Doc: "What the summary holds: any of `read`, `rejected`, `late`, `results` and `counters`."},
	}
}

// MessageKeys returns the keys of one of a test's messages.
func MessageKeys() []Key {
	return []Key{
		{Name: "subject", Doc: "Where it is published. Each input whose `subjects` match reads it."},
		{Name: "headers", form: namesWith(aValue()), Doc: "Its headers, with their text."},
		{Name: "data", form: anything(), Doc: "Its payload: text in the input's format, or a mapping for one record in any format."},
	}
}

func summaryKeys() []Key {
	return []Key{
		{Name: "read", form: anInteger(), Doc: "How many records were read, the rejected and the late included."},
		{Name: "rejected", form: anInteger(), Doc: "How many records and rows were rejected."},
		{Name: "late", form: anInteger(), Doc: "How many live records came after their window had closed."},
		{Name: "results", form: anInteger(), Doc: "How many rows there are."},
		{Name: "counters", form: namesWith(anything()), Doc: "Counters with their counts."},
	}
}

// tests reads the tests, and opens none of their files.
func (l *loader) tests(n *yaml.Node) {
	if isNothing(n) {
		return
	}
	for i, item := range items(n) {
		before := len(l.mistakes)
		keys := l.settings(item, "a test", TestKeys())
		switch {
		case len(l.mistakes) > before:
		case keys["records"] == nil && keys["file"] == nil && keys["messages"] == nil:
			l.fail(item, "a test needs `records`, `file` or `messages`; for no records, write `records: []`")
		case keys["want"] == nil && keys["summary"] == nil:
			l.fail(item, "a test needs `want`, `summary` or both; for no rows, write `want: []`")
		}
		test := plan.Test{Name: l.text(keys["name"]), Line: item.Line, Live: l.boolean(keys["live"])}
		test.Summary, test.Counters = l.wantedSummary(keys["summary"])
		if test.Name == "" {
			test.Name = fmt.Sprintf("test %d", i+1)
		}
		l.eachSample(keys["file"], "file", func(in int, n *yaml.Node) {
			if path, ok := l.scalar(n); ok && path == "" {
				l.fail(n, "expected the path of a file")
			} else {
				test.Samples = append(test.Samples, plan.Sample{Input: in, File: path})
			}
		})
		l.eachSample(keys["records"], "records", func(in int, n *yaml.Node) { test.Samples = l.appendRecord(test.Samples, in, n) })
		for _, n := range items(keys["messages"]) {
			test.Messages = append(test.Messages, l.message(n))
		}
		if keys["want"] != nil {
			test.Want = []plan.Wanted{}
		}
		for _, row := range items(keys["want"]) {
			if row.Kind != yaml.MappingNode {
				l.fail(row, "a row is fields with their values, such as {url: /a, hits: 2}")
			}
			test.Want = append(test.Want, plan.Wanted{Row: l.datum(row), Line: row.Line})
		}
		l.plan.Tests = append(l.plan.Tests, test)
	}
}

// eachSample calls take with each item of a list, or of each list in mappings from inputs' names to lists.
func (l *loader) eachSample(n *yaml.Node, key string, take func(int, *yaml.Node)) {
	names := plan.InputNames(l.plan.Inputs)
	for _, item := range items(n) {
		// The name of a job's only input may be left out, and a record may have a field of that name.
		namesTheInput := item.Kind == yaml.MappingNode && len(item.Content) == 2 && slices.Contains(names, item.Content[0].Value) &&
			(key == "file" || item.Content[1].Kind == yaml.SequenceNode || item.Content[1].Style&yaml.LiteralStyle != 0)
		if len(names) < 2 && !namesTheInput {
			take(0, item)
			continue
		}
		if item.Kind != yaml.MappingNode {
			l.fail(item, "the job has several inputs, so say whose this is, as in `%s: {%s: ...}`", key, names[0])
			continue
		}
		for _, p := range l.pairs(item, "") {
			i := slices.Index(names, p.name)
			if i < 0 {
				l.failUnknown(p.key, "input", p.name, "in `"+key+"`", names)
				break
			}
			for _, one := range items(p.value) {
				take(i, one)
			}
		}
	}
}

// appendRecord adds one item of `records`. Lines that follow each other are one text, as a table needs.
func (l *loader) appendRecord(samples []plan.Sample, in int, n *yaml.Node) []plan.Sample {
	switch n.Kind {
	case yaml.MappingNode:
		return append(samples, plan.Sample{Input: in, Text: record.AppendJSON(nil, l.datum(n)), IsJSON: true, Line: n.Line})
	case yaml.SequenceNode:
		l.fail(n, "a record is fields with their values, such as {url: /a}, or a line of text; quote it if it is a line")
		return samples
	}
	text, line := strings.TrimSuffix(n.Value, "\n")+"\n", n.Line
	if last := len(samples) - 1; last >= 0 && samples[last].Input == in && samples[last].Text != nil && !samples[last].IsJSON {
		samples[last].Text = append(samples[last].Text, text...)
		return samples
	}
	if n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		line++
	}
	return append(samples, plan.Sample{Input: in, Text: []byte(text), Line: line})
}

func (l *loader) message(n *yaml.Node) plan.Message {
	before := len(l.mistakes)
	keys := l.settings(n, "a message", MessageKeys())
	m := plan.Message{Subject: l.text(keys["subject"]), Headers: map[string][]string{}, Line: n.Line}
	if len(l.mistakes) == before && (!validSubject.MatchString(m.Subject) || strings.ContainsAny(m.Subject, "*>")) {
		l.fail(cmp.Or(keys["subject"], n), "a message needs a subject with no wildcards, as in {subject: api.eu.cart, data: {ms: 12}}")
	}
	for _, p := range l.pairs(keys["headers"], "{Trace-Id: abc}") {
		m.Headers[p.name] = []string{l.text(p.value)}
	}
	switch data := keys["data"]; {
	case data == nil:
	case data.Kind == yaml.ScalarNode:
		m.Data = []byte(data.Value)
	default:
		m.Data, m.IsJSON = record.AppendJSON(nil, l.datum(data)), true
	}
	return m
}

func (l *loader) wantedSummary(n *yaml.Node) (_ record.Value, counters []plan.Arg) {
	if n == nil {
		return record.Value{}, nil
	}
	var fields []byte
	given := l.settings(n, "a summary", summaryKeys())
	for _, key := range summaryKeys() {
		value := given[key.Name]
		if value == nil {
			continue
		}
		v := l.datum(value)
		fields = record.AppendField(fields, key.Name, v)
		if key.Name == "counters" {
			for _, p := range l.pairs(value, "{errors: 2}") {
				counters = append(counters, plan.Arg{Text: p.name, At: pos(p.key)})
			}
		} else if v.Kind() != record.Number || v.Sign() < 0 {
			l.fail(value, "expected a count, such as 0")
		}
	}
	return record.ObjectOf(string(fields)), counters
}

// datum reads users' data. An unquoted scalar is null, a bool or a number if JSON would read it as
// one, so that 007, no and 2026-03-01 stay as they are written.
func (l *loader) datum(n *yaml.Node) record.Value {
	var members []byte
	switch {
	case n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			members = record.Append(members, l.datum(item))
		}
		return record.ListOf(string(members))
	case n.Kind == yaml.MappingNode:
		for _, p := range l.pairs(n, "") {
			if isPlain(p.key) && p.name == "<<" {
				l.fail(p.key, "`<<` merges nothing here; write the fields out")
			} else if rest, found := strings.CutPrefix(l.textFrom(p.key), p.name); found && isEmpty(p.value) && !strings.HasPrefix(strings.TrimSpace(rest), ":") {
				l.fail(p.key, "%q has no value; if a comma has cut it off from the text before, quote that text", p.name)
			}
			members = record.AppendField(members, p.name, l.datum(p.value))
		}
		return record.ObjectOf(string(members))
	case isNothing(n):
		return record.NullValue()
	case isPlain(n) && (n.Value == "true" || n.Value == "false"):
		return record.BoolOf(n.Value == "true")
	}
	if number, ok := record.ParseNumber(n.Value, '.'); ok && isPlain(n) && record.IsJSONNumber(n.Value) {
		return number
	}
	return record.TextOf(n.Value)
}
