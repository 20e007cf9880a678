package steps

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/resolve"
)

func bloomStep() Kind {
	return Kind{
		Signature: plan.Signature{Name: "bloom", Example: "{value: user, list: vips.txt}", OwnInput: true,
			Doc: "Keeps the records whose value, or any element of it, is a line of the list. The filter is built once, and reaches the nodes through NATS.",
			Keys: []plan.Param{
				{Name: "value", Required: true, Type: plan.Expression, Doc: "The value to look for."},
				{Name: "list", Required: true, Doc: "A text file with one key a line, relative to the job file."},
				{Name: "rate", Default: "0.001", Doc: "The share of other values that may pass."},
				{Name: "exact", Default: "false", Type: plan.Bool, Doc: "Confirms each hit against the list itself, which every map task then holds."},
				{Name: "keep", Default: "members", Type: plan.Choice, Words: []string{"members", "others"}, Doc: "`members`, or `others`, which is always exact."},
			}},
		ResolveMap: resolveBloom,
		InPlace:    always,
		Drops:      true,
		BuildMap: func(b *Builder) ops.Step {
			list, err := ops.OpenList(b.Asset("list"), b.Args["exact"].Flag)
			b.Check(err)
			return ops.Bloom(b.Eval("value"), list, b.Args["members"].Flag)
		},
	}
}

func resolveBloom(s *resolve.Step, rows *resolve.Rows) {
	value := rows.One(s.Args["value"])
	members := s.Args["keep"].Text != "others"
	exact := s.Args["exact"].Flag || !members
	rate := 0.001
	if text, ok := s.Args.Text("rate"); ok {
		if rate, _ = strconv.ParseFloat(text, 64); !(rate >= 1e-12 && rate < 1) {
			s.Fail(s.Args["rate"].At, "a rate is a number below 1 and at least 1e-12, such as 0.001")
			return
		}
	}
	list, _, _ := s.Asset("list", fmt.Sprint(s.Kind, rate, exact), func(file io.Reader, path string) ([]byte, error) {
		return ops.BuildList(lines(file, path), rate, exact)
	})
	rows.Add(s.Kind, plan.Args{"value": plan.Values(value), "list": list, "exact": {Flag: exact}, "members": {Flag: members}})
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
