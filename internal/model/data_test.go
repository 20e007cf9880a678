package model

import (
	"strings"
	"time"

	"pgregory.net/rapid"
)

// file is an input's bytes, with the records that they are meant to hold.
type file struct {
	name, text string
	records    []written
}

type written struct {
	text   string
	line   int
	bad    bool
	fields []field
	// keyAsText is the field k under `types: {k: text}`, unless that is null.
	keyAsText value
	// time is the event time, null if there is none, or text that spells none.
	time value
}

// The fields of a record: a key with few values, mostly numbers, anything, and a list.
var inputFields = []string{"ts", "k", "n", "x", "tags"}

func each[T any](to func(string) T, all ...string) (values []T) {
	for _, s := range all {
		values = append(values, to(s))
	}
	return values
}

func drawNumber(t *rapid.T) value {
	if !oneIn(t, 3, "odd number") {
		return intOf(rapid.IntRange(-2, 9).Draw(t, "number"))
	}
	return spelled(pick(t, "number", "0.1", "0.2", "7.0", "007", "1.10", "1.1", "-0.5", ".5", "1e3", "1000", "-0", "2.50", "0.000001",
		"9007199254740993", "9223372036854775807", "-9223372036854775808", "123456789.123456789", "18446744073709551616"))
}

// drawSpelled returns text that spells something else, with many that tie and many that bytes would misplace.
func drawSpelled(t *rapid.T) value {
	return textOf(pick(t, "spelled", "7", "007", "7.0", "10", "$7", "$1,240.00", "-$2", "$1K", "8%", "TRUE", "true", "False",
		"2026-03-28", "28 Mar 2026", "03/29/2026", "2 Apr 2026", "2026-03-27T23:30:00-05:00", "2026-03", "03/04/2026", "3/14/26"))
}

func drawScalar(t *rapid.T) value {
	switch pick(t, "kind", text, number, number, text, boolean, null) {
	case text:
		if oneIn(t, 2, "spelled") {
			return drawSpelled(t)
		}
		return textOf(pick(t, "text", "a", "b", "ab", "B", "é", "a b", "a,b", `q"r`, "two\nlines", "null", "", "a\x00", "a\x01b", "NA", "n/a", "-"))
	case number:
		return drawNumber(t)
	case boolean:
		return boolOf(rapid.Bool().Draw(t, "bool"))
	}
	return value{}
}

func drawList(t *rapid.T) value {
	return listOf(rapid.SliceOfN(rapid.Custom(drawScalar), 0, 3).Draw(t, "list")...)
}

func drawField(t *rapid.T, name string) value {
	switch odd := oneIn(t, 8, "odd value"); {
	case odd && name == "x":
		return pick(t, "nested", drawList(t), objectOf([]field{{"y", drawNumber(t)}}))
	case odd || name == "x":
		return drawScalar(t)
	case name == "k":
		return pick(t, "key", append(each(textOf, "a", "b", "7", "7.0"), each(spelled, "7", "007", "7.0", "7.00", "10")...)...)
	case name == "n":
		return drawNumber(t)
	}
	return drawList(t)
}

// drawTime returns a time within minutes of origin, as it is written and as it is meant.
func drawTime(t *rapid.T, origin time.Time) (asWritten, meant value) {
	at := origin.Add(time.Duration(below(t, 31, "time")-15) * 10 * time.Second)
	at = at.Add(pick(t, "jitter", 0, 0, -time.Nanosecond, 1500*time.Millisecond))
	switch pick(t, "spelling", "utc", "utc", "utc", "offset", "unix", "utc", "none", "utc") {
	case "offset":
		return textOf(at.In(time.FixedZone("", -5*3600)).Format(time.RFC3339Nano)), timeOf(at)
	case "unix":
		if at.Year() > 2000 {
			return intOf(int(at.UnixMilli())), timeOf(at.Truncate(time.Millisecond))
		}
	case "none":
		none := pick(t, "no time", value{}, textOf("soon"))
		return none, none
	}
	return textOf(at.Format(time.RFC3339Nano)), timeOf(at)
}

// asJSON returns what v is once it has been written as JSON.
func asJSON(v value) value {
	if v.kind == number && !jsonNumberSpelling.MatchString(v.spelling) {
		return textOf(v.spelling)
	}
	v.typed = v.kind == number && v.spelling != v.unspelled().spelling
	for i := range v.fields {
		v.fields[i].value = asJSON(v.fields[i].value)
	}
	return v
}

func (w *written) writeJSON(t *rapid.T, fields []field) {
	for _, f := range fields {
		if f.kind != null || rapid.Bool().Draw(t, "write null") {
			w.fields = append(w.fields, field{f.name, asJSON(f.value)})
		}
	}
	w.keyAsText = textOf(objectOf(w.fields).get("k").spelling)
	if last := len(w.fields) - 1; last > 0 && oneIn(t, 10, "reorder") {
		w.fields[0], w.fields[last] = w.fields[last], w.fields[0]
	}
	w.text = objectOf(w.fields).json()
	if w.bad {
		w.text = pick(t, "damage", w.text[:len(w.text)-1], w.text+"x", "12", `{"k":"`+"\xff"+`"}`, `{"unread":01}`)
	}
}

func (w *written) writeCSV(t *rapid.T, fields []field) {
	var cells []string
	for _, f := range fields {
		cell := f.spelling
		if f.name == "ts" && f.kind == null {
			// A row of empty cells would be no record.
			cell, w.time = "never", textOf("never")
		}
		switch cell = strings.NewReplacer("\x00", "", "\x01", "").Replace(cell); {
		case cell == "":
			f.value = value{}
		case numberSpelling.MatchString(cell):
			f.value = spelled(cell)
		case textOf(cell).spelledBool().kind == boolean:
			f.value = textOf(cell).spelledBool()
		default:
			f.value = textOf(cell)
		}
		if f.name == "k" {
			w.keyAsText = textOf(cell)
		}
		if strings.ContainsAny(cell, ",\"\n") {
			cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		}
		cells, w.fields = append(cells, cell), append(w.fields, f)
	}
	w.text = strings.Join(cells, ",")
	if w.bad {
		w.text = pick(t, "damage", w.text+",extra", "\xff"+w.text)
	} else if oneIn(t, 3, "short row") {
		w.text = strings.TrimRight(w.text, ",")
	}
}

// add writes a record on the file's next line.
func (f *file) add(w written, lineEnd string) {
	w.line = 1 + strings.Count(f.text, "\n")
	f.text, f.records = f.text+w.text+lineEnd, append(f.records, w)
}

func drawFile(t *rapid.T, name string, origin time.Time) file {
	f, write := file{name: name + ".jsonl"}, (*written).writeJSON
	if oneIn(t, 3, "csv") {
		f, write = file{name: name + ".csv", text: strings.Join(inputFields, ",") + "\n"}, (*written).writeCSV
	}
	least := pick(t, "least records", 0, 10, 20, 40, 80)
	drawn := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) (w written) {
		fields := make([]field, len(inputFields))
		for i, name := range inputFields {
			fields[i].name = name
			if name == "ts" {
				fields[i].value, w.time = drawTime(t, origin)
			} else {
				fields[i].value = drawField(t, name)
			}
		}
		w.bad = oneIn(t, 12, "bad")
		write(&w, t, fields)
		return w
	}), least, 150).Draw(t, "records")
	lineEnd := pick(t, "line end", "\n", "\r\n")
	for i, w := range drawn {
		if i > 0 && oneIn(t, 8, "repeat") {
			w = f.records[i/2]
		}
		f.add(w, lineEnd+pick(t, "blank line", "", "", "", "", lineEnd, ""))
	}
	return f
}
