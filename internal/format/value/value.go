// Package value is the format value: a message's bare payload, or a line of a file, as one cell.
package value

import (
	"io"
	"strings"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

// Field is the name of a record's only field.
const Field = "value"

// Format describes value.
func Format() format.Description {
	return format.Description{
		Name: format.Value, Doc: "A message's whole payload, such as `21.5`, or each line of a file, as the field `value`.",
		Split:        split,
		JudgeMessage: judgeMessage,
		BareMessages: true,
		NewReader:    newReader,
	}
}

// judgeMessage leaves to the splitter what may have to be unpacked or transcoded.
func judgeMessage(data []byte, o *format.Options) (format.Name, bool) {
	text := record.Borrow(data)
	return format.Value, text == "" || o.Encoding == "" && format.IsValidText(text, "") && !strings.HasPrefix(text, "\uFEFF")
}

func split(s *format.Source) (format.Cutter, error) {
	if !s.IsMessage() {
		return s.Lines(), s.Mismatch([]string{Field}, format.FromFormat)
	}
	var done bool
	return func([]byte) (format.Chunk, error) {
		if done {
			return format.Chunk{}, io.EOF
		}
		done = true
		return s.Bare()
	}, nil
}

type reader struct {
	format.BareScanner
	*format.Columns
}

func newReader(o *format.Options) format.Reader {
	return &reader{format.BareScanner{Scanner: &format.LineScanner{Comment: o.Comment}}, format.BindColumns([]string{Field}, o, nil)}
}

func (r *reader) Decode(text string, row []record.Value) error {
	text = strings.Trim(text, " \t\r\n")
	return r.Fill(text, []format.Span{format.SpanOf(0, len(text))}, row)
}
