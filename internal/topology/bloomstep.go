package topology

import (
	"errors"
	"io"
	"iter"
	"strconv"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/steps"
)

func bloomStep() Step {
	kept := []string{"members", "others"}
	return Step{Name: "bloom", Example: "{value: user, list: vips.txt}", ownInput: true,
		Doc: "Keeps the records whose value, or any element of it, is a line of the list. The filter is built once, and reaches the nodes through NATS.",
		Keys: []Key{
			{Name: "value", Required: true, Doc: "The value to look for."},
			{Name: "list", Required: true, Doc: "A text file with one key a line, relative to the job file."},
			{Name: "rate", Default: "0.001", Doc: "The share of other values that may pass."},
			{Name: "exact", Default: "false", form: aBoolean(), Doc: "Confirms each hit against the list itself, which every map task then holds."},
			{Name: "keep", Default: "members", form: oneOf(kept...), Doc: "`members`, or `others`, which is always exact."},
		},
		transform: func(l *loader, s stepValue, rows *layout) {
			value := l.expression(s.keys["value"], &scope{rows: rows})
			members := l.choice(s.keys["keep"], kept...) == "members"
			exact := l.boolean(s.keys["exact"]) || !members
			rate := 0.001
			if text, ok := l.scalar(s.keys["rate"]); ok {
				if rate, _ = strconv.ParseFloat(text, 64); !(rate >= 1e-12 && rate < 1) {
					l.fail(s.keys["rate"], "a rate is a number below 1 and at least 1e-12, such as 0.001")
					return
				}
			}
			stored, ok := l.asset(s.keys["list"], func(file io.Reader, path string) ([]byte, error) {
				return steps.BuildList(lines(file, path), rate, exact)
			})
			if ok {
				list, err := steps.OpenList(stored, exact)
				l.check(s.keys["list"], err)
				rows.chain.add(steps.Bloom(value, list, members))
			}
		}}
}

// lines ranges over the lines of a text file that are not empty. Each is valid until the next.
func lines(file io.Reader, path string) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		stopped := errors.New("no more lines are wanted")
		err := eachRecord(file, path, format.Text, &format.Options{}, nil, func(d *format.Decoder) error {
			if len(d.Raw()) > 0 && !yield(d.Raw(), nil) {
				return stopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, stopped) {
			yield(nil, err)
		}
	}
}
