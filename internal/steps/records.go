package steps

import (
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/formats"
	"github.com/riffle/riffle/internal/record"
)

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
			} else if !formats.IsBinary(name) && !utf8.Valid(decoder.Raw()) {
				// The decoder's advice is input.encoding, which does not apply here.
				err = errors.New("the text is not valid UTF-8; save the file as that")
			}
			if err != nil {
				return fmt.Errorf("%s:%d: %w", path, decoder.Line(), err)
			}
		}
	}
}
