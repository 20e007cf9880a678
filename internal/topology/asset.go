package topology

import (
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/formats"
	"github.com/riffle/riffle/internal/record"
)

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

// eachRecord decodes each record of an asset's file into row, and calls take. It stops at the first error.
func eachRecord(file io.Reader, path string, name format.Name, options *format.Options, row []record.Value, take func(*format.Decoder) error) error {
	splitter := formats.NewSplitter(file, path, name, options, format.Limits{})
	defer splitter.Close()
	decoder := formats.NewDecoder(options)
	var chunk format.Chunk
	for {
		var err error
		if chunk, err = splitter.Next(chunk.Data); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for decoder.Reset(chunk); decoder.Next(row); {
			if err = decoder.Err(); err == nil {
				err = take(decoder)
			} else if name != format.Msgpack && !utf8.Valid(decoder.Raw()) {
				// The decoder's advice is input.encoding, which does not apply here.
				err = errors.New("the text is not valid UTF-8; save the file as that")
			}
			if err != nil {
				return fmt.Errorf("%s:%d: %w", path, decoder.Line(), err)
			}
		}
	}
}
