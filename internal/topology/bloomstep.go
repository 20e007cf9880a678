package topology

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/steps"
)

func bloomStep() Step {
	return Step{Name: "bloom", Example: "{value: user, list: vips.txt}", ownInput: true,
		Doc: "Keeps the records whose value, or any element of it, is a line of the list. The filter is built once, and reaches the nodes through NATS.",
		Keys: []Key{
			{Name: "value", Required: true, Doc: "The value to look for."},
			{Name: "list", Required: true, Doc: "A text file with one key a line, relative to the job file."},
			{Name: "rate", Default: "0.001", Doc: "The share of other values that may pass."},
			{Name: "exact", Default: "false", Doc: "Confirms each hit against the list itself, which every map task then holds."},
			{Name: "keep", Default: "members", Doc: "`members`, or `others`, which is always exact."},
		},
		transform: func(l *loader, s stepValue, rows *layout) {
			value := l.expression(s.keys["value"], &scope{rows: rows})
			members := l.choice(s.keys["keep"], "members", "others") == "members"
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

// asset returns what build makes of the file that n names, or what it made of it at deployment.
func (l *loader) asset(n *yaml.Node, build func(file io.Reader, path string) ([]byte, error)) ([]byte, bool) {
	path, ok := l.scalar(n)
	if !ok {
		return nil, false
	}
	if i, built := l.assets[n]; built {
		return l.plan.Assets[i], true
	}
	var asset []byte
	var err error
	switch i := len(l.plan.Assets); {
	case l.files.Open != nil:
		var file io.ReadCloser
		if file, err = l.files.Open(path); err == nil {
			defer file.Close()
			asset, err = build(file, path)
		}
	case i < len(l.files.Assets):
		asset = l.files.Assets[i]
	default:
		err = errors.New("this file was not stored with the job")
	}
	if !l.check(n, err) {
		return nil, false
	}
	l.assets[n], l.plan.Assets = len(l.plan.Assets), append(l.plan.Assets, asset)
	return asset, true
}

// lines ranges over the lines of a text file that are not empty. Each is valid until the next.
func lines(file io.Reader, path string) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		options := &format.Options{Projection: &record.Projection{Whole: record.NoSlot}}
		splitter := format.NewSplitter(file, path, format.Text, options, format.Limits{ChunkBytes: 256 << 10, RecordBytes: format.MaxRecordBytes})
		defer splitter.Close()
		decoder := format.NewDecoder(options)
		var chunk format.Chunk
		for {
			var err error
			if chunk, err = splitter.Next(chunk.Data); err != nil {
				if !errors.Is(err, io.EOF) {
					yield(nil, err)
				}
				return
			}
			for decoder.Reset(chunk); decoder.Next(nil); {
				if err := decoder.Err(); err != nil {
					if !utf8.Valid(decoder.Raw()) {
						// The decoder's advice is input.encoding, which does not apply to a list.
						err = errors.New("the text is not valid UTF-8; save the list as that")
					}
					yield(nil, fmt.Errorf("%s:%d: %w", path, decoder.Line(), err))
					return
				}
				if len(decoder.Raw()) > 0 && !yield(decoder.Raw(), nil) {
					return
				}
			}
		}
	}
}
