package wire_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

func TestOutputsGoOnOrEndAtAReplace(t *testing.T) {
	table, rows, subject := wire.Sink{Bucket: "b", Table: true}, wire.Sink{Bucket: "b", Key: []string{"id"}}, wire.Sink{Subject: "s"}
	var d *wire.Deployment
	for i, step := range []struct {
		updates bool
		sinks   []wire.Sink
		want    string
	}{
		{false, []wire.Sink{rows}, "trims; a-kv from 0"},
		{true, []wire.Sink{table, subject}, "trims; table from 10; b-kv from 10; b-subject from 10"},
		{true, []wire.Sink{table}, "trims; table from 10; b-kv from 10; b-subject from 10 to 20"},
		{false, []wire.Sink{subject}, "trims; d-subject from 30; b-kv from 10 to 30; b-subject from 10 to 20"},
		{false, nil, "; d-subject from 30 to 40; b-kv from 10 to 30; b-subject from 10 to 20"},
		{true, []wire.Sink{table}, "trims; table from 50; f-kv from 50; d-subject from 30 to 40; b-subject from 10 to 20"},
	} {
		next := &wire.Deployment{ID: string(rune('a' + i))}
		next.SetOutputs(step.updates, 0, step.sinks...)
		if d != nil {
			next.InheritOutputs(d, d.Sinks())
		}
		next.Published, d = wire.Sequence(10*i), next
		var got string
		if d.TrimsResults() {
			got = "trims"
		}
		if d.Outputs.Updates {
			got += fmt.Sprint("; table from ", d.TableStart())
		}
		for _, s := range d.Sinks() {
			got += fmt.Sprint("; ", s.ID, " from ", s.After)
			if s.Ended {
				got += fmt.Sprint(" to ", s.Through)
			}
		}
		if got != step.want || d.Outputs.Series != "a" {
			t.Errorf("deployment %s is of the series %s, and has %q, want %q", d.ID, d.Outputs.Series, got, step.want)
		}
	}
}

func TestWhatANewerRiffleWroteOfATableIsRefused(t *testing.T) {
	state := new(wire.SinkState).Encode(wire.Version)
	state[0]++
	_, ofState := wire.DecodeSinkState(state)
	_, _, ofPart := wire.DecodeSnapshotPart([]byte{byte(wire.Version) + 1, 0})
	_, _, ofChange := wire.ParseChange(map[string][]string{wire.OpHeader: {"merge"}})
	for _, err := range []error{ofState, ofPart, ofChange} {
		if !errors.Is(err, wire.ErrNewer) {
			t.Errorf("got the error %v", err)
		}
	}
}

func TestASubjectIsFilledOrRefused(t *testing.T) {
	values := []record.Value{record.TextOf("a.b >"), {}}
	for text, want := range map[string]string{
		"alerts":           "alerts",
		"to.{a.b}.x.{c d}": "to.a%2Eb%20%3E.x.%null",
		"":                 "an empty token",
		"a..b":             "an empty token",
		"a.{b}.":           "an empty token",
		"a.x{b}":           "a whole token",
		"a.{b}x":           "a whole token",
		"a.{}":             "a whole token",
		"a.{b":             "a whole token",
		"a.*":              "wildcard",
		"a b":              "no spaces",
		"{a}.b":            "by its first token",
		"riffle.j.in":      "belong to Riffle",
		"$KV.b.{key}":      "belong to Riffle",
	} {
		if template, err := wire.ParseSubjectTemplate(text); err != nil && !strings.Contains(err.Error(), want) || err == nil && template.Fill(values) != want {
			t.Errorf("%q gives %+v, with the error %v, want %s", text, template, err, want)
		}
	}
}

func FuzzSubjectTemplate(f *testing.F) {
	f.Add("alerts.{service}.{level}", "a b")
	f.Add("a.{x}.{x}.{x}.{x}.{x}.{x}.{x}.{x}", strings.Repeat(".", 149))
	f.Add("a.{x}", strings.Repeat("é", 5000))
	f.Fuzz(func(t *testing.T, text, value string) {
		template, err := wire.ParseSubjectTemplate(text)
		if err != nil {
			return
		}
		values := make([]record.Value, len(template.Fields))
		for i := range values {
			values[i] = record.TextOf(value)
		}
		subject := template.Fill(values)
		if len(subject) > 3000 || strings.ContainsAny(subject, "*>") || strings.ContainsFunc(subject, unicode.IsSpace) || strings.Contains("."+subject+".", "..") ||
			strings.Count(subject, ".") != strings.Count(template.Filter(), ".") {
			t.Errorf("%q gives %q", text, subject)
		}
	})
}

func FuzzParseChange(f *testing.F) {
	f.Add("a.b", "put", "7", "true", "AP8")
	f.Add("a", "delete", "1", "", "")
	f.Fuzz(func(t *testing.T, key, op, update, last, order string) {
		header := map[string][]string{wire.KeyHeader: {key}, wire.OpHeader: {op}, wire.UpdateHeader: {update}, wire.LastHeader: {last}, wire.OrderHeader: {order}}
		change, isChange, err := wire.ParseChange(header)
		if !isChange || err != nil {
			return
		}
		change.EachHeader(func(name, value string) { header[name][0] = value })
		if again, _, err := wire.ParseChange(header); err != nil || fmt.Sprint(again) != fmt.Sprint(change) {
			t.Errorf("%+v is read again as %+v, with the error %v", change, again, err)
		}
	})
}

func FuzzParseStamp(f *testing.F) {
	f.Add("job/abc/12/0")
	f.Fuzz(func(t *testing.T, text string) {
		if stamp := wire.ParseStamp(text); stamp != (wire.Stamp{}) && wire.ParseStamp(stamp.String()) != stamp {
			t.Errorf("%q gives %v, which is not read again", text, stamp)
		}
	})
}

func FuzzSinkState(f *testing.F) {
	f.Add((&wire.SinkState{Position: 3, Targets: []wire.SinkTarget{{Stream: "s", Last: 2}}, Cause: "x"}).Encode(wire.Version))
	f.Fuzz(func(t *testing.T, data []byte) {
		if state, err := wire.DecodeSinkState(data); err == nil {
			if again, err := wire.DecodeSinkState(state.Encode(wire.Version)); err != nil || fmt.Sprint(again) != fmt.Sprint(state) {
				t.Errorf("%+v is read again as %+v, with the error %v", state, again, err)
			}
		}
	})
}

func FuzzCutTableRow(f *testing.F) {
	f.Add((&wire.TableRow{Output: "all", Key: "k", Order: []byte{1}, Row: []byte("{}")}).Append(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		if row, _, ok := wire.CutTableRow(data); ok {
			if _, again, err := wire.DecodeSnapshotPart(row.Append(wire.BeginSnapshotPart(nil, wire.Version, 1))); err != nil || !reflect.DeepEqual(again, []wire.TableRow{row}) {
				t.Errorf("%+v is read again as %+v, with the error %v", row, again, err)
			}
		}
	})
}
