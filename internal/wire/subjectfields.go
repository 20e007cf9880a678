package wire

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// TokenFields has for each token of a subject the name of the field that it gives, or "". It is nil if none gives one.
type TokenFields []string

// ParseInputSubject reads a subject such as `api.{region}.>`. It returns that with a wildcard for each field.
func ParseInputSubject(text string) (filter string, fields TokenFields, err error) {
	if !strings.ContainsAny(text, "{}") {
		return text, nil, nil
	}
	tokens := strings.Split(text, ".")
	fields = make(TokenFields, len(tokens))
	for i, token := range tokens {
		if !strings.ContainsAny(token, "{}") {
			continue
		}
		name := strings.TrimSuffix(strings.TrimPrefix(token, "{"), "}")
		switch {
		case len(name) != len(token)-len("{}") || strings.ContainsAny(name, "{}"):
			return "", nil, errors.New("a field in a subject is one whole token, as in api.{region}.hits; `*` matches a token that has braces of its own")
		case name == "" || strings.ContainsAny(name, "*>") || strings.ContainsFunc(name, unicode.IsSpace):
			return "", nil, fmt.Errorf("%s names no field; write a name with no spaces or wildcards, as in {region}", token)
		case slices.Contains(fields, name):
			return "", nil, fmt.Errorf("the subject has the field %q twice", name)
		}
		tokens[i], fields[i] = "*", name
	}
	return strings.Join(tokens, "."), fields, nil
}

// In is the inverse of ParseInputSubject.
func (f TokenFields) In(filter string) string {
	tokens := strings.Split(filter, ".")
	for i, name := range f[:min(len(f), len(tokens))] {
		if name != "" {
			tokens[i] = "{" + name + "}"
		}
	}
	return strings.Join(tokens, ".")
}

// Names returns the fields in their order.
func (f TokenFields) Names() []string {
	return slices.DeleteFunc(slices.Clone(f), func(name string) bool { return name == "" })
}

// AsWritten returns the job's subject with its fields, or "" if that takes all of the stream.
func (s *Source) AsWritten() string {
	if s.AsAsked() == ">" {
		return ""
	}
	return s.AskedTokens.In(s.AsAsked())
}
