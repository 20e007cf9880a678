package wire

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"github.com/riffle/riffle/internal/record"
)

// Limits that keep a subject within a line of the NATS protocol.
const (
	maxTemplateBytes  = 256
	maxTemplateFields = 8
)

// Neither marker can begin a percent-escape.
const (
	nullToken = "%null"
	longToken = "%long"
)

// SubjectTemplate is a subject in which some tokens stand for the fields of a row, such as `alerts.{service}`.
type SubjectTemplate struct {
	// tokens has "" for each of Fields.
	tokens []string
	Fields []string
}

// ParseSubjectTemplate says what is wrong with one that could give a subject that is invalid, or not users' own.
func ParseSubjectTemplate(text string) (*SubjectTemplate, error) {
	if len(text) > maxTemplateBytes {
		return nil, fmt.Errorf("the subject is longer than the limit of %d bytes", maxTemplateBytes)
	}
	t := new(SubjectTemplate)
	for rest, more := text, true; more; {
		var token string
		if inner, isField := strings.CutPrefix(rest, "{"); isField {
			field, after, closed := strings.Cut(inner, "}")
			rest, more = strings.CutPrefix(after, ".")
			if !closed || field == "" || after != "" && !more {
				return nil, errFieldToken
			}
			t.Fields = append(t.Fields, field)
		} else {
			token, rest, more = strings.Cut(rest, ".")
			if err := checkToken(token); err != nil {
				return nil, err
			}
		}
		t.tokens = append(t.tokens, token)
	}
	switch first := t.tokens[0]; {
	case len(t.Fields) > maxTemplateFields:
		return nil, fmt.Errorf("the subject has more fields than the limit of %d", maxTemplateFields)
	case first == "":
		return nil, errors.New("a row could choose any subject by its first token; start with a name of your own, as in alerts.{service}")
	case first[0] == '$' || slices.Contains([]string{"riffle", "_riffle", "_INBOX"}, first):
		return nil, fmt.Errorf("subjects that start with %s belong to Riffle or to NATS; start with a name of your own", first)
	}
	return t, nil
}

var errFieldToken = errors.New("a field in a subject is a whole token, as in alerts.{service}.high")

func checkToken(token string) error {
	switch {
	case token == "":
		return errors.New("the subject has an empty token")
	case strings.ContainsAny(token, "{}"):
		return errFieldToken
	case strings.ContainsAny(token, "*>"):
		return errors.New("nothing can be published to a wildcard; {name} puts in a field of the row")
	case !utf8.ValidString(token) || strings.ContainsFunc(token, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }):
		return errors.New("a subject has no spaces or control characters")
	}
	return nil
}

// Filter returns the subject with a wildcard for each field.
func (t *SubjectTemplate) Filter() string {
	return t.join(func(int) string { return "*" })
}

// Fill returns the subject of a row that has the given values for Fields.
func (t *SubjectTemplate) Fill(values []record.Value) string {
	return t.join(func(field int) string {
		if values[field].IsNull() {
			return nullToken
		}
		text := record.AppendText(nil, values[field].AsKey())
		if token := Escape(string(text)); len(token) <= maxEscapedBytes {
			return token
		}
		return fmt.Sprintf("%s%016x", longToken, xxhash.Sum64(text))
	})
}

func (t *SubjectTemplate) join(fill func(field int) string) string {
	tokens, field := slices.Clone(t.tokens), 0
	for i := range tokens {
		if tokens[i] == "" {
			tokens[i] = fill(field)
			field++
		}
	}
	return strings.Join(tokens, ".")
}
